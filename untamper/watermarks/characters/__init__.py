"""A watermark that a key writes into finished text, as look-alike and invisible characters. It needs no model."""

from untamper.watermarks.characters.channel import POLICIES, TRACKS, Channel
from untamper.watermarks.characters.detection import Detection
from untamper.watermarks.characters.mark import CharacterMark
from untamper.watermarks.keys import Key

__all__ = ["POLICIES", "TRACKS", "Channel", "CharacterMark", "Detection", "Key"]
