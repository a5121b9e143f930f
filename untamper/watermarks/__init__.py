"""Marks text as it is generated, and reads the mark with the key. Importing this loads no torch."""

from untamper.watermarks.base import Watermark
from untamper.watermarks.evidence import Evidence
from untamper.watermarks.keys import Key, find_key, key_in_environment
from untamper.watermarks.registry import WATERMARKS, load_watermark

__all__ = ["WATERMARKS", "Evidence", "Key", "Watermark", "find_key", "key_in_environment", "load_watermark"]
