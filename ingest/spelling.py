"""Telling when two names are the same to a reader."""

import re
import unicodedata

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\x9b\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


def plain_spelling(name: str) -> str:
    """What is left of a name without its letter case, spacing and invisible marks."""
    return as_seen(name).casefold()


def as_seen(name: str) -> str:
    """Names that look the same come out the same."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", name)).split())
