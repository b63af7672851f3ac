"""The searcher for an archive's latest state."""

from ..index.indexes import Indexes
from ..index.saved import Site
from ..index.store import Store
from ..ingest.errors import SamehandError
from .hits import METRICS, Metric
from .search import Searcher


class Searchers:
    """One object is for one thread."""

    def __init__(self, store: Store, site: Site | None = None) -> None:
        self.indexes, self._archive = Indexes(store, site), store.folder
        self._latest: dict[Metric, Searcher] = {}

    def current(self, metric: Metric, may_build: bool = True) -> Searcher:
        if metric not in METRICS:
            raise SamehandError(f"there is no metric {metric!r}. Choose {' or '.join(METRICS)}.")
        state = self.indexes.current(metric, may_build)
        if metric not in self._latest or self._latest[metric].state is not state:
            self._latest[metric] = Searcher(self._archive, state, metric)
        return self._latest[metric]
