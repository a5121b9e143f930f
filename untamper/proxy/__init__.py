"""The proxy that cleans requests on their way to a detector, as a server and as ASGI middleware."""

from untamper.proxy.asgi import UntamperMiddleware

__all__ = ["UntamperMiddleware"]
