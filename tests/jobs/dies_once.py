"""A defense that changes nothing, notes its Ray node, and kills the worker that gets the third batch."""

import os
import signal
import sys
from pathlib import Path

from untamper.defenses.base import NO_REPAIR, Defense


class DiesOnce(Defense):
    uses_model = True  # The bench sends only such a defense to the cluster.

    def repair_many(self, texts, language):
        if (ray := sys.modules.get("ray")) and ray.is_initialized() and ray.get_runtime_context().get_task_id():
            log = Path(os.environ["UNTAMPER_TEST_CALLS"])
            with log.open("a") as calls:
                calls.write(ray.get_runtime_context().get_node_id() + "\n")
            if len(log.read_text().split()) >= 3 and not log.with_suffix(".died").exists():
                log.with_suffix(".died").touch()
                os.kill(os.getpid(), signal.SIGKILL)
        return [NO_REPAIR] * len(texts)
