"""An evaluation as one HTML file that needs nothing else."""

import io

from PIL import Image

from . import evaluation_plots as plots
from . import evaluation_tables as tables
from .ingest.arrays import Grey
from .query.evaluation import Evaluation
from .query.stored import StoredPages
from .query.strips import draw_strip
from .web.rendering import rendered
from .web.wording import short_name

_MISSES_SHOWN = 12


def render(result: Evaluation, stored: StoredPages) -> str:
    misses = result.misses[:_MISSES_SHOWN]
    shown = {page.id for m in misses for page in (m.query, m.first_hit, m.first_right)}
    return rendered(
        "evaluation.html",
        result=result,
        name=short_name(result.labels),
        tables=tables,
        plots=plots,
        misses=misses,
        strips={page: _png(draw_strip(contours)) for page, contours in stored.ink(shown)},
    )


def _png(strip: Grey) -> bytes:
    picture = io.BytesIO()
    Image.fromarray(strip > 0).save(picture, "PNG", optimize=True)
    return picture.getvalue()
