"""Detectors of machine-written text. A higher score always means machine. Importing this loads no torch."""

from untamper.detectors.base import Detector, DetectorSettings
from untamper.detectors.panel import Panel
from untamper.detectors.registry import DETECTORS, load_detector
from untamper.detectors.zero_shot import ZeroShot

__all__ = ["DETECTORS", "Detector", "DetectorSettings", "Panel", "ZeroShot", "load_detector"]
