"""Each detector service's wire format, as data, for the proxy and for `http:` detectors."""

from untamper.services.catalog import load_service, service_at, service_from_table, service_names
from untamper.services.description import Result, Route, Scoring, Service, Spans
from untamper.services.selector import Selector

__all__ = [
    "Result",
    "Route",
    "Scoring",
    "Selector",
    "Service",
    "Spans",
    "load_service",
    "service_at",
    "service_from_table",
    "service_names",
]
