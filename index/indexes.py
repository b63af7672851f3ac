"""Following an archive with its directory and indexes, one whole state at a time."""

from dataclasses import dataclass, replace
from functools import partial

from ..ingest.errors import DamagedArchive, NoPages, NotReady
from .building import build, is_due
from .cache import SPREAD, Cache
from .directory import Directory, continues, files_in
from .filing import discard
from .kinds import KINDS, Kind
from .label import Label, disown
from .nearest import Index
from .saved import Saved, Site
from .selection import Selection
from .store import Store


@dataclass(frozen=True)
class State:
    """It never changes, and threads may share it."""

    directory: Directory
    live: Selection
    """The pages that the indexes have."""
    layouts: Index
    index: Index
    label: Label
    cache: Cache
    """Where the label is."""

    def later(self) -> State | None:
        """Without the pages that have gone since, if any have: their rows may be erased by now."""
        if not (later := self.directory.later()):
            return None
        return replace(
            self, directory=later, live=Selection(later.live.flags[: len(self.live.flags)])
        )


class Indexes:
    """One object is for one thread."""

    def __init__(self, store: Store, site: Site | None = None) -> None:
        self._store, self._pages_cache = store, Cache(store.folder)
        self.site = site or Site(self._pages_cache)
        self._cache = self.site.cache
        self._directory: Directory | None = None
        self._saved: dict[str, Saved | None] = {}
        self._opened: dict[str, tuple[tuple[object, ...], Index]] = {}
        self._states: dict[str, State] = {}

    def directory(self) -> Directory:
        catch_up = partial(Directory.current, self._store, self._pages_cache, self._directory)
        self._directory = self._store.consistently(catch_up)
        return self._directory

    def current(self, metric: str, may_build: bool = True) -> State:
        """The same object for as long as nothing has changed.

        Unless it `may_build`, the index of a retired model goes on serving, without new pages.
        """
        return self._store.consistently(lambda: self._current(metric, may_build))

    def due(self) -> list[str]:
        """The kinds that should be built."""
        directory = self.directory()
        return [
            name
            for name, kind in KINDS.items()
            if is_due(self._find(kind), directory, kind.model(self._store))
        ]

    def extend(self, kind: Kind, patient: bool) -> None:
        directory = self.directory()
        with self._cache.lock(kind.name):
            self._extended(kind, directory, patient)

    def _current(self, metric: str, may_build: bool) -> State:
        directory, before = self.directory(), self._states.get(metric)
        if not directory.live.count:
            raise NoPages(
                f"{self._store.folder} has no indexed pages yet. Ingest some scans first."
            )
        layouts, index = (self._open(KINDS[k], directory, may_build) for k in ("layouts", metric))
        if not (layouts and index):
            if may_build:
                raise DamagedArchive.at(self._cache.folder, "it changed while it was being built")
            if not (before and self._may_go_on(before, directory)):
                raise NotReady("the search index is being built. Try again shortly.")
            if before.directory.filed.token != directory.filed.token:
                return before
            live = Selection(directory.live.flags[: len(before.live.flags)])
            return replace(before, directory=directory, live=live)
        if not before or before.index is not index or before.layouts is not layouts:
            saved = self._saved[metric]
            assert saved
            self._states[metric] = State(
                directory, directory.live, layouts, index, saved.label, self._cache
            )
        return self._states[metric]

    def _may_go_on(self, before: State, directory: Directory) -> bool:
        """A directory that has been replaced learns of no more removals."""
        return before.directory.filed.token == directory.filed.token or (
            continues(self._store, before.directory.filed)
            and before.directory.counts(0)["removed"] == directory.counts(0)["removed"]
        )

    def _open(self, kind: Kind, directory: Directory, may_build: bool) -> Index | None:
        model = kind.model(self._store)
        known, index = self._opened.get(kind.name, ((), None))
        if known == self._standing(kind, directory, model):
            return index
        if may_build and is_due(self._find(kind), directory, model, overdue=True):
            build(self._store, self.site, kind, overdue=True)
        with self._cache.lock(kind.name):
            if not (saved := self._extended(kind, directory, may_build)):
                return None
            index = saved.index(directory.filed.rows)
            # A copy that was made during an ingestion lacks the end of some file.
            if not index.holds(directory.latest()):
                raise disown(self._cache, kind.name)
            self._opened[kind.name] = self._standing(kind, directory, saved.label.model), index
        return index

    def _extended(self, kind: Kind, directory: Directory, patient: bool) -> Saved | None:
        """None if it has to be built first, or other machines are still adding to it."""
        saved, model = self._find(kind), kind.model(self._store)
        if not (saved and saved.label.token == directory.filed.token):
            return None
        if is_due(saved, directory, model, overdue=True):
            return None
        before = saved.label
        if not saved.extend(directory, self._store, patient):
            return None
        if saved.label != before:
            saved.publish()
        return saved

    def _find(self, kind: Kind) -> Saved | None:
        self._saved[kind.name] = self.site.find(kind, self._saved.get(kind.name))
        return self._saved[kind.name]

    def _standing(self, kind: Kind, directory: Directory, model: str | None) -> tuple[object, ...]:
        """All that an index depends on. Another process may have built a new one."""
        return directory, model, self._cache.stamp(f"{kind.name}.json")


def keep_cache_up(
    store: Store, anew: bool = False, wait: bool = True, on_cluster: bool = False
) -> None:
    """After a change, so that no search waits for it.

    An archive on S3 or on a cluster is indexed only where it is searched: it may not fit here.
    """
    cache = Cache(store.folder)
    elsewhere = on_cluster or store.folder.on_s3 or cache.part(SPREAD).folder.exists()
    if anew and cache.folder.exists():
        with cache.lock("pages"):
            discard(cache)
    if cache.stamp("layouts.json") or not elsewhere:
        update_cache(store, wait)
    elif files_in(cache):
        Indexes(store).directory()


def update_cache(store: Store, wait: bool = True, site: Site | None = None) -> None:
    """Unless it may `wait`, it passes over an index that others are building or filling."""
    indexes = Indexes(store, site)
    for name in indexes.due():
        build(store, indexes.site, KINDS[name], wait=wait)
    for kind in KINDS.values():
        store.consistently(partial(indexes.extend, kind, wait))
