"""The known writers and the documents of an archive, looked up in its directory."""

from collections.abc import Iterator, Sequence

from ..index.directory import AMONG, IN_DOCUMENT, Directory, Entry
from ..index.labelling import WRITER
from ..ingest.errors import NotFound, SamehandError
from ..ingest.spelling import plain_spelling
from .listing import natural, record_of
from .verdicts import Document, Writer

type Tally = tuple[str, int, int]
"""A value, how many pages have it, and the row of one."""


def tallies(directory: Directory, column: str, fewest: int = 1) -> list[Tally]:
    """In natural order."""
    question = """SELECT value, count(*), min(row) FROM facets WHERE name = ?
        GROUP BY value HAVING count(*) >= ?"""
    return sorted(directory.ask(question, column, fewest), key=lambda tally: natural(tally[0]))


def containing(found: Sequence[Tally], text: str) -> Sequence[Tally]:
    wanted = plain_spelling(text)
    return [tally for tally in found if wanted in tally[0].casefold()] if wanted else found


def writers_of(directory: Directory, found: Sequence[Tally]) -> list[Writer]:
    entries = directory.entries([row for *_, row in found])
    examples = ((record_of(entries[row]), count) for _, count, row in found if row in entries)
    return [Writer(page.value(WRITER), count, page) for page, count in examples]


def documents_of(found: Sequence[Tally]) -> list[Document]:
    return [Document(name, count) for name, count, _ in found]


def pages_along(
    directory: Directory, names: Sequence[str], most: int | None
) -> tuple[str, list[tuple[int, Entry]]]:
    """The first that names a document, a file or a folder, and its pages in order, with rows."""
    for name, rows in _meanings(directory, names):
        if most and len(rows) > most:
            raise SamehandError(
                f"{name!r} has {len(rows):,} pages, and a request may have {most:,}. "
                "Use `samehand changes`."
            )
        if rows:
            return name, _in_order(directory, directory.entries(rows), name)
    raise NotFound(
        f"there is no document {names[0]!r} in the archive. `samehand pages` lists them."
    )


def _meanings(directory: Directory, names: Sequence[str]) -> Iterator[tuple[str, list[int]]]:
    below = """SELECT DISTINCT row FROM sightings JOIN pages USING (id)
        WHERE source = ?1 OR source > ?1 || '/' AND source < ?1 || '0'"""
    for name in names:
        yield name, directory.having(IN_DOCUMENT, [name]).tolist()
        yield name, [row for (row,) in directory.ask(below, name.rstrip("/"))]
    yield names[0], directory.having("document", [plain_spelling(names[0])]).tolist()


def _in_order(
    directory: Directory, entries: dict[int, Entry], name: str
) -> list[tuple[int, Entry]]:
    """A page with copies has the place and the name of the one that is in this document."""
    copied = {entry["id"]: row for row, entry in entries.items() if len(entry["sources"]) > 1}
    question = f"SELECT id, source, position, document FROM sightings WHERE id {AMONG}"
    for page, source, position, document in sorted(directory.ask(question, list(copied)))[::-1]:
        if name in (source, document) or source.startswith(name + "/"):
            entries[copied[page]] |= {"source": source, "position": position}
    return sorted(
        entries.items(), key=lambda it: (it[1]["position"], natural(it[1]["source"]), it[1]["page"])
    )
