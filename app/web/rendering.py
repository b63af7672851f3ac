"""Filling the templates of reports."""

import re
from pathlib import Path

import jinja2

from .pictures import embedded
from .wording import short_name

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader([Path(__file__).with_name(x) for x in ("templates", "static")]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ON_DOCUMENT = re.compile(r"(?is)^(\s*document\s*!?=\s*)(.*)")


def rendered(template: str, **content: object) -> str:
    """Bytes of a file's name that are no UTF-8 are spelt out."""
    page = _TEMPLATES.get_template(template).render(content)
    return page.encode(errors="backslashreplace").decode()


def _condition(text: str) -> str:
    return _ON_DOCUMENT.sub(lambda found: found[1] + short_name(found[2]), text)


_TEMPLATES.filters.update(embedded=embedded, short=short_name, condition=_condition)
