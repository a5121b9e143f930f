"""Runs a Ray cluster of two nodes on loopback, prints its address, and stops it when standard input ends."""

import sys

from ray._private.node import Node
from ray.cluster_utils import Cluster

if __name__ == "__main__":
    # That server asks the clouds' metadata addresses where it is, even with usage statistics turned off.
    assert hasattr(Node, "start_api_server")
    Node.start_api_server = lambda *_, **__: None
    cluster = Cluster()
    for _ in range(2):
        cluster.add_node(num_cpus=1, num_gpus=0, node_ip_address="127.0.0.1", object_store_memory=100 << 20)
    print("address", cluster.address, flush=True)
    sys.stdin.read()
    cluster.shutdown()
