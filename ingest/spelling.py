"""Telling when two names are the same to a reader."""

import re
import unicodedata

_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\x9b\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]"
)
# Word processors put these in as one types.
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013", "''\"\"---")


def plain_spelling(name: str) -> str:
    """What is left of a name without its letter case, spacing, typography and invisible marks."""
    return as_seen(name).casefold().translate(_AS_TYPED)


def as_seen(name: str) -> str:
    """Names that look the same come out the same."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", name)).split())
