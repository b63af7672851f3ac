"""Addresses as manifests and people write them, and as they may be shown and stored."""

import hashlib
import re
from contextlib import suppress
from urllib.parse import urljoin

_SCHEME = re.compile(r"^(s3|https?)://", re.IGNORECASE)
_LOGIN = re.compile(r"^(\s*\w+://)(?:[^/:\[]*:(?!\d+/).*|[^/?#]*)@")
_SECRET = re.compile(
    r"(?i)([?&;][\w.-]*(?:api.?key|wskey|credential|password|secret|token)=)[^&#]*"
)
_SECRET_OR_NAME = re.compile(r"(?i)([?&;](?:auth|key|sig|(?:x-\w+-)?signature)=)([^&#]{20,})")


def plain_scheme(url: str) -> str:
    """In lower case, by which an address is told from a path."""
    return _SCHEME.sub(lambda found: found[0].lower(), url)


def resolve(base: str, reference: str) -> str:
    """A malformed reference is left as it is, to be refused when it is fetched."""
    with suppress(ValueError):
        reference = urljoin(base, reference.strip())
    return plain_scheme(reference)


def without_credentials(url: str) -> str:
    """A long "key" or "signature" may be an item's name, so those stay distinct."""
    url = _SECRET.sub(r"\1...", _LOGIN.sub(r"\1", url))
    return _SECRET_OR_NAME.sub(lambda found: f"{found[1]}...{_fingerprint(found[2])}", url)


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
