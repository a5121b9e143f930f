"""Writes words in a whole fancy alphabet, as the text generators on the web do."""

from collections.abc import Iterable
from random import Random
from string import ascii_lowercase, ascii_uppercase

from untamper.attacks.base import KeyAttack, pick_kind


def _alphabet(signs: Iterable[str], keeps_capitals: bool = False) -> dict[str, str]:
    """`signs` stand for a to z. Most alphabets have one case, which serves for both."""
    small = dict(zip(ascii_lowercase, signs, strict=True))
    return small if keeps_capitals else small | dict(zip(ascii_uppercase, small.values(), strict=True))


def _from(first: str) -> list[str]:
    return [chr(ord(first) + place) for place in range(len(ascii_lowercase))]


_ALPHABETS = {
    "small-capitals": _alphabet("ᴀʙᴄᴅᴇғɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ", keeps_capitals=True),
    "parenthesized": _alphabet(_from("⒜")),
    "superscript": _alphabet("ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖᑫʳˢᵗᵘᵛʷˣʸᶻ"),
    "currency": _alphabet("₳฿₵ĐɆ₣₲ⱧłJ₭Ⱡ₥₦Ø₱QⱤ₴₮ɄV₩ӾɎⱫ"),
    "cjk": _alphabet("卂乃匚ᗪ乇千Ꮆ卄丨ﾌҜㄥ爪几ㄖ卩Ɋ尺丂ㄒㄩᐯ山乂ㄚ乙"),
    "syllabics": _alphabet("ᗩᗷᑕᗪEᖴGᕼIᒍKᒪᗰᑎOᑭᑫᖇᔕTᑌᐯᗯ᙭Yᘔ"),
    "phonetic": _alphabet("ąɓƈɖɛʄɠɧıʝƙƖɱŋơ℘զɽʂɬųʋῳҳყʑ"),
    "greek-cyrillic": _alphabet("αв¢∂єƒgнιјкℓмησρqяѕтυνωχуz"),
    "squared": _alphabet(_from("🄰")),
    "negative-circled": _alphabet(_from("🅐")),
    # Two regional indicators side by side would be drawn as a flag, so a zero-width space follows each.
    "regional": _alphabet(sign + "\u200b" for sign in _from("🇦")),
}
_KINDS = {"": list(_ALPHABETS.values())} | {kind: [alphabet] for kind, alphabet in _ALPHABETS.items()}


class Fancy(KeyAttack):
    def __init__(self, kind: str = "") -> None:
        self._alphabets = pick_kind("fancy", kind, _KINDS)

    def key(self, text: str, rng: Random) -> dict[str, str]:
        return rng.choice(self._alphabets)
