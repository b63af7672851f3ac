"""Building an index beside the one in use: its form by size, and its effort by measured recall."""

import logging
import uuid
from dataclasses import replace

import numpy as np

from .cache import Cache, delete
from .codes import Quantiser
from .directory import Directory
from .forms import Form, Sketched
from .kinds import Kind
from .label import Label
from .nearest import FEW_ROWS, Index
from .row_files import Shapes, shapes_of
from .saved import Saved, Site, arrays_of
from .selection import Selection
from .store import Store

EXACT_PAGES = 8192
"""Up to so many pages are kept whole. Sketches are learnt from as many."""

_PAGES_FOR_CODES = 4096
_PROBES = 64
_RECALL = 0.998
_CANDIDATES = [int(1200 * 2 ** (step / 2)) for step in range(13)]

_log = logging.getLogger("samehand")


def is_due(
    saved: Saved | None, directory: Directory, model: str | None, overdue: bool = False
) -> bool:
    """An index that is only outgrown still serves, until it is `overdue`."""
    pages = directory.live.count
    if not (saved and saved.serves(directory, model)):
        return pages > 0
    if saved.is_cramped(pages) and not overdue:
        return True
    if not (saved.kind.sketched and pages):
        return False
    room = 2 * saved.label.built_for if saved.label.sketched else EXACT_PAGES
    return pages > room * (1 + overdue) or (saved.label.sketched and pages < EXACT_PAGES // 2)


def build(store: Store, site: Site, kind: Kind, overdue: bool = False, wait: bool = True) -> None:
    """If that is still due once no one else is building it."""
    with site.cache.lock(f"building-{kind.name}", wait) as held:
        if held:
            store.consistently(lambda: _build(store, site, kind, overdue))


def _build(store: Store, site: Site, kind: Kind, overdue: bool) -> None:
    directory, cache = Directory.current(store, Cache(store.folder)), site.cache
    model = kind.model(store)
    with cache.lock(kind.name):
        old = site.find(kind)
        _delete_all_but(cache, kind, old)
    if not is_due(old, directory, model, overdue):
        return
    pages = directory.live.count
    sketched = kind.sketched if pages > EXACT_PAGES else None
    if sketched:
        _log.warning("building the %s index of %s pages.", kind.name, f"{pages:,}")
    form, shapes = _learn(sketched or kind.whole, kind, store, directory)
    name = f"{kind.name}-{uuid.uuid4().hex}"
    label = Label(name, directory.filed.token, model, shapes, pages, bool(sketched))
    saved = site.saved(kind, label)
    try:
        saved.begin(form.learnt)
        saved.extend(directory, store)
    except BaseException:
        delete(saved.folder)
        raise
    if sketched:
        candidates, recall = _effort(saved.index(saved.label.rows), directory.live, sketched.DEPTH)
        saved.label = replace(saved.label, candidates=candidates, recall=recall)
    with cache.lock(kind.name):
        saved.publish()
        _delete_all_but(cache, kind, saved)


def _learn(
    chosen: type[Form], kind: Kind, store: Store, directory: Directory
) -> tuple[Form, Shapes]:
    count = EXACT_PAGES + _PAGES_FOR_CODES if issubclass(chosen, Sketched) else 1
    drawn = directory.drawn(count)
    read = {
        i: row for ids, rows in kind.read(store, drawn) for i, row in zip(ids, rows, strict=True)
    }
    sample = np.array([read.pop(reading) for reading in drawn])
    form = chosen(learnt := dict(chosen.learn(sample[:EXACT_PAGES])))
    if isinstance(form, Sketched):
        # Pages that the components were fitted to are not typical, and made the codes half as good.
        sketches = form.sketches(form.keep(sample[-_PAGES_FOR_CODES:]))
        learnt["centroids"] = Quantiser.learn(sketches, form.WIDTH)
    return form, shapes_of(arrays_of(form, drawn[:1], sample[:1]))


def _effort(index: Index, live: Selection, depth: int) -> tuple[int, float]:
    """The fewest candidates among which stored pages find their nearest, and the share found."""
    if live.count <= FEW_ROWS:
        # No page is passed over.
        return _CANDIDATES[0], 1.0
    probes = [index.stored([row]) for row in np.random.default_rng(0).choice(live.rows, _PROBES)]
    # Each finds itself too, which does not count.
    exact = [rows[1:] for rows, _ in index.exactly_nearest(probes, depth + 1, live.rows)]
    for candidates in _CANDIDATES:
        found = replace(index, candidates=candidates).nearest(probes, depth + 1, live)
        recall = np.mean([np.isin(a, b) for a, (b, _) in zip(exact, found, strict=True)])
        if recall >= _RECALL:
            break
    return candidates, float(recall)


def _delete_all_but(cache: Cache, kind: Kind, kept: Saved | None) -> None:
    for folder in cache.folder.glob(f"{kind.name}-*"):
        if not (kept and folder == kept.folder):
            delete(folder)
