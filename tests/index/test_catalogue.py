import tempfile

from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.cluster.jobs import Leaf
from samehand.index.catalogue import Catalogue
from samehand.index.store import Store
from samehand.index.tabular import columns
from samehand.index.upkeep import keep_up
from samehand.ingest.outcomes import REMOVED, Outcome
from samehand.ingest.sources import SourceFile

PAGES = {"x": 1, "y": 2, "z": 3}
EVENTS = st.one_of(
    st.tuples(st.just("see"), st.sampled_from("ab"), st.sampled_from("xyz"), st.integers(1, 3)),
    st.tuples(st.just("remove"), st.sampled_from(["x-1", "z-2"])),
    st.tuples(st.sampled_from(["refresh", "compact"])),
)


@settings(max_examples=40)
@given(st.lists(EVENTS, max_size=12))
def test_any_history_reads_as_a_plain_dictionary_would(events):
    with tempfile.TemporaryDirectory() as folder:
        store, shown, removed = Store(folder), {}, set()
        follower = Catalogue(Store(folder))
        for kind, *details in events:
            if kind == "see":
                source, digest, page = details
                leaf = Leaf(SourceFile(source), digest, PAGES[digest], min(page, PAGES[digest]))
                Catalogue(store).record([leaf.seen(Outcome("indexed"))])
                kept = {seen for seen in shown.get(source, ()) if seen.startswith(digest)}
                shown[source] = kept | {leaf.id}
            elif kind == "remove":
                Catalogue(store).mark(details, REMOVED)
                removed.update(details)
            elif kind == "compact":
                keep_up(store, Catalogue(store), thorough=True)
            else:
                follower.refresh()
        expected = sorted((source, page) for source in shown for page in shown[source] - removed)
        for catalogue in (follower.refresh(), Catalogue(store)):
            assert sorted(columns(catalogue.having("indexed"), "source", "id")) == expected
