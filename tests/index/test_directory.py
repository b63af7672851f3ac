import tempfile
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

import rows
import samehand
from samehand.index import backlog
from samehand.index.cache import Cache
from samehand.index.catalogue import Catalogue, ending, record
from samehand.index.directory import Directory
from samehand.index.lookups import FiledCatalogue, FiledMetadata
from samehand.index.metadata import Metadata
from samehand.index.naming import pages_named
from samehand.index.refit import draw_order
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
    SEEN.map(lambda row: row | {"document": "book", "link": "canvas"}),
    st.builds(ending, SOURCES),
    st.fixed_dictionaries({"id": IDS, "result": st.sampled_from(["removed", "failed"])}),
    st.tuples(IDS, st.sampled_from(["writer", "document"]), st.sampled_from(["", "Anna", "bea"])),
)


@settings(max_examples=15)
@given(st.lists(st.tuples(EVENTS, st.booleans()), min_size=6, max_size=14))
def test_it_follows_any_history_to_what_the_whole_journal_says(steps):
    with tempfile.TemporaryDirectory() as folder, patch.object(backlog, "_LOT", 2):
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
            assert directory.counts(4000) == Catalogue(store).counts(4000)
            for row, entry in entries.items():
                assert numbered.setdefault(row, entry["reading"]) == entry["reading"]
            annas = [row for row, e in entries.items() if e["metadata"].get("writer") == "Anna"]
            assert sorted(directory.having("writer", ["anna"])) == sorted(annas)
        looks_up_what_is_loaded(store, directory)


def looks_up_what_is_loaded(store, directory):
    def same(first, second):
        return sorted(map(str, first.to_pylist())) == sorted(map(str, second.to_pylist()))

    filed, loaded, ids = FiledCatalogue(store), Catalogue(store), ["x-1", "y-2", "z-1"]
    asked = {
        "id": ids,
        "source": "ab",
        "digest": "xz",
        "document": ["a", "book"],
        "link": ["canvas"],
    }
    for name, values in asked.items():
        assert same(filed.where(**{name: [*values]}), loaded.where(**{name: [*values]}))
    for result in ("skipped", "failed", "removed"):
        assert same(filed.having(result), loaded.having(result))
    assert same(filed.marks, loaded.marks.select(filed.marks.column_names))
    assert filed.documents_among(["a", "book"]) == loaded.documents_among(["a", "book"])
    readings = [*ids, *(f"{page}-regions" for page in ids)]
    assert filed.outcomes()(readings).keys() == loaded.outcomes()(readings).keys()
    first = (sorted(each.sample(1), key=draw_order)[:1] for each in (filed, loaded))
    assert next(first) == next(first)
    assert FiledMetadata(store, directory).of(ids) == Metadata(store).of(ids)


def test_pages_are_named_without_reading_the_archive_s_sightings(tmp_path):
    (store := Store(tmp_path / "archive")).create()
    (real := tmp_path / "real").mkdir()
    (link := tmp_path / "link").symlink_to(real)
    sources = [real / "a.png", real / "box/b.png", link / "box/c.png", tmp_path / "really/d.png"]
    record(store, [rows.sighting(str(source), source.stem) for source in sources])
    catalogue = FiledCatalogue(store)
    store.sources.shards()[0].place.delete()
    meant = {
        "d-1": "d",
        link / "a.png": "a",
        real / "box/c.png": "c",
        link / "box": "bc",
        real: "abc",
    }
    for name, pages in meant.items():
        assert sorted(pages_named(catalogue, [name], None)["digest"].to_pylist()) == [*pages]


def test_it_forgets_the_sightings_of_a_shard_that_was_set_aside(tmp_path):
    (store := Store(tmp_path)).create()
    for name in "ab":
        record(store, [rows.sighting(name, name)])
    catalogue = FiledCatalogue(store)
    store.sources.replace(
        [s for s in store.sources.shards() if s.read()["id"][0].as_py() == "a-1"], []
    )
    assert catalogue.refresh().at(["a", "b"])["source"].to_pylist() == ["b"]


def test_merged_shards_bring_back_no_old_event(tmp_path):
    (store := Store(tmp_path)).create()
    for digest in "xyz":
        record(store, [rows.sighting("a", digest)])
    before = Directory.current(store, Cache(store.folder))
    keep_up(store, samehand.open(tmp_path)._catalogue(), thorough=True)
    after = Directory.current(store, Cache(store.folder), before)
    assert after is not before and after.entries([0, 1]) == {0: after.find("z-1")[1]}
