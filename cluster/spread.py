"""A site that keeps the rows of indexes in partitions on a cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from ..index.cache import SPREAD, Cache
from ..index.directory import Directory
from ..index.indexes import Indexes
from ..index.kinds import KINDS, Kind
from ..index.label import Label
from ..index.nearest import Index
from ..index.saved import Saved, Site
from ..index.store import Store
from ..ingest.errors import SamehandError
from ..ingest.places import Place
from .connection import connected
from .crew import Crew
from .keeper import Keeper
from .needs import Needs
from .roster import Roster
from .seating import Seating
from .spread_index import SpreadIndex
from .stripes import Stripes

PARTITION_PAGES = 2_000_000
MOST_PARTITIONS = 1024
_WIDENING = 16


@contextmanager
def spread_site(
    store: Store, address: str, partitions: int | None, replicas: int | None
) -> Iterator[SpreadSite]:
    if partitions and partitions > MOST_PARTITIONS:
        raise SamehandError(f"an index may have {MOST_PARTITIONS:,} partitions at most.")
    with connected(address):
        nodes = (roster := Roster(Needs.to_read(store))).fit
        if len(nodes) < (replicas or 1):
            raise SamehandError(
                f"each replica needs a node of its own that offers cores, and the cluster has "
                f"{len(nodes)}. Add nodes{', or choose fewer --replicas' * bool(nodes)}."
            )
        # Reading the catalogue for the first time takes much memory, which goes with the child.
        with closing(Crew(may_start_ray=False)) as crew:
            (pages,) = crew.map([partial(_count_pages, store.folder)])
            crew.workers.close()
        # A power of two seldom changes, and so a restart finds its files.
        partitions = partitions or 2 ** (max(pages - 1, 0) // PARTITION_PAGES).bit_length()
        cache = Cache(store.folder).part(SPREAD)

        def published() -> list[str]:
            return [label.name for kind in KINDS if (label := Label.read(cache, kind))]

        seating = Seating(store.folder, roster, partitions, replicas or min(len(nodes), 2))
        with closing(Keeper(seating, published)) as keeper:
            yield SpreadSite(cache, keeper)


def _count_pages(archive: Place) -> int:
    return Indexes(Store(archive)).directory().live.count


class SpreadSite(Site):
    """Labels, and what the index has learnt, stay on this machine. So all partitions share them."""

    def __init__(self, cache: Cache, keeper: Keeper) -> None:
        super().__init__(cache)
        self._keeper = keeper

    def saved(self, kind: Kind, label: Label) -> Saved:
        return _SavedElsewhere(self.cache, kind, label, self._keeper)


class _SavedElsewhere(Saved):
    def __init__(self, cache: Cache, kind: Kind, label: Label, keeper: Keeper) -> None:
        super().__init__(cache, kind, label)
        self._keeper = keeper

    def extend(self, directory: Directory, store: Store, patient: bool = True) -> bool:
        self._goal = self._keeper.aim(self.label, self.form.learnt, directory)
        if patient:
            self._keeper.fill(self._goal, directory)
        if done := patient or self._keeper.catches_up(self._goal, directory):
            self._reach(directory.filed.rows, directory.filed.gone)
        return done

    def is_cramped(self, pages: int) -> bool:
        """Narrow stripes make every partition read every shard."""
        now, then = (
            Stripes.for_pages(n, len(self._keeper.partitions))
            for n in (pages, self.label.built_for)
        )
        return now.width >= _WIDENING * then.width

    def index(self, rows: int) -> Index:
        return SpreadIndex(self.form, self._keeper, self._goal, rows, candidates=self.candidates)
