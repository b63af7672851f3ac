"""An evaluation as one HTML file that needs nothing else."""

import base64
import io
from pathlib import Path

import jinja2
from PIL import Image

from . import evaluation_tables as tables
from . import plots
from .ingest.arrays import Grey
from .query.evaluation import Evaluation
from .query.stored import StoredPages
from .query.strips import draw_strip

_MISSES_SHOWN = 12


def render(result: Evaluation, stored: StoredPages) -> str:
    misses = result.misses[:_MISSES_SHOWN]
    shown = {page.id for m in misses for page in (m.query, m.first_hit, m.first_right)}
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["embedded"] = _embedded
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        result=result,
        name=Path(*Path(result.labels).parts[-2:]),
        tables=tables,
        plots=plots,
        misses=misses,
        strips={page: _png(draw_strip(contours)) for page, contours in stored.ink(shown)},
    )


def _png(strip: Grey) -> bytes:
    picture = io.BytesIO()
    Image.fromarray(strip > 0).save(picture, "PNG", optimize=True)
    return picture.getvalue()


def _embedded(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
