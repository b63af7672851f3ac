import tempfile

from hypothesis import given, settings
from hypothesis import strategies as st

import rows
import samehand
from samehand.index.cache import Cache
from samehand.index.catalogue import ending, record
from samehand.index.directory import Directory
from samehand.index.metadata import Metadata
from samehand.index.store import Store
from samehand.index.upkeep import keep_up
from samehand.query.listing import by_document

SOURCES, DIGESTS, PAGES = st.sampled_from("abc"), st.sampled_from("xyz"), st.integers(1, 2)
IDS = st.builds("{}-{}".format, DIGESTS, PAGES)
SEEN = st.builds(
    rows.sighting,
    SOURCES,
    DIGESTS,
    PAGES,
    result=st.sampled_from(["indexed"] * 4 + ["skipped", "failed"]),
    ink=st.sampled_from([10, 9000]),
)
EVENTS = st.one_of(
    SEEN,
    SEEN,
    SEEN.map(lambda row: row | {"reading": row["id"] + "-regions"}),
    st.builds(rows.sighting, SOURCES, st.none(), result=st.just("failed")),
    st.builds(ending, SOURCES),
    st.fixed_dictionaries({"id": IDS, "result": st.sampled_from(["removed", "failed"])}),
    st.tuples(IDS, st.sampled_from(["writer", "document"]), st.sampled_from(["", "Anna", "bea"])),
)


@settings(max_examples=30)
@given(st.lists(st.tuples(EVENTS, st.booleans()), min_size=6, max_size=14))
def test_it_follows_any_history_to_what_the_whole_journal_says(steps):
    with tempfile.TemporaryDirectory() as folder:
        (store := Store(folder)).create()
        archive, directory, numbered = samehand.open(folder), None, {}
        for event, looked_at in [*steps, (ending("never seen"), True)]:
            if isinstance(event, tuple):
                Metadata(store).attach({event[0]: {event[1]: event[2]}})
            else:
                record(store, [event])
            if not looked_at:
                continue
            directory = Directory.current(store, Cache(store.folder), directory)
            entries = directory.entries(range(directory.filed.rows))
            assert by_document(entries.values()) == archive.pages()
            assert sorted(entries) == list(directory.live.rows)
            assert directory.counts(4000).items() <= vars(archive.status()).items()
            for row, entry in entries.items():
                assert numbered.setdefault(row, entry["reading"]) == entry["reading"]
            annas = [row for row, e in entries.items() if e["metadata"].get("writer") == "Anna"]
            assert sorted(directory.having("writer", ["anna"])) == sorted(annas)


def test_merged_shards_bring_back_no_old_event(tmp_path):
    (store := Store(tmp_path)).create()
    for digest in "xyz":
        record(store, [rows.sighting("a", digest)])
    before = Directory.current(store, Cache(store.folder))
    keep_up(store, samehand.open(tmp_path)._catalogue(), thorough=True)
    after = Directory.current(store, Cache(store.folder), before)
    assert after is not before and after.entries([0, 1]) == {0: after.find("z-1")[1]}
