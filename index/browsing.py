"""Looking through the directory a screenful at a time."""

import json
import re
from collections.abc import Collection

from ..ingest.spelling import plain_spelling
from .directory import AMONG, IN_DOCUMENT, Directory, Entry


def newest(directory: Directory, text: str, before: int, count: int) -> dict[int, Entry]:
    """By row, the latest pages before one that have the text in a source or in their metadata."""
    question, values = "SELECT row FROM pages WHERE row < ?", list[object]([before])
    if plain := plain_spelling(text):
        question += """ AND row IN (
            SELECT row FROM facets WHERE name != ? AND instr(value, ?) UNION ALL
            SELECT row FROM sightings INDEXED BY sightings_by_source CROSS JOIN pages USING (id)
            WHERE source LIKE ? ESCAPE '!' UNION ALL
            SELECT row FROM pages WHERE id = ?)"""
        values += IN_DOCUMENT, plain, "%" + re.sub("[%_!]", r"!\g<0>", text.strip()) + "%", plain
    rows = [
        row for (row,) in directory.ask(f"{question} ORDER BY row DESC LIMIT ?", *values, count)
    ]
    return dict(sorted(directory.entries(rows).items(), reverse=True))


def values_of(directory: Directory, column: str, text: str, count: int) -> list[str]:
    """The first values with the text in them, as they were written."""
    question = """
        SELECT entry FROM pages JOIN (
            SELECT value, row FROM facets WHERE name = ? AND instr(value, ?) GROUP BY value LIMIT ?
        ) USING (row) ORDER BY value"""
    found = directory.ask(question, column, plain_spelling(text), count)
    entries = (json.loads(entry) for (entry,) in found)
    return [(e["metadata"] | {"document": e["document"]})[column] for e in entries]


def unindexed(
    directory: Directory, result: str, start: int, count: int
) -> list[tuple[str, int, str]]:
    """The source, page and reason of skipped or failed pages, the latest first."""
    question = """
        SELECT u.source, s.page, iif(s.result = u.result, s.reason, m.reason)
        FROM (SELECT rowid, * FROM unindexed WHERE result = ? ORDER BY 1 DESC LIMIT ? OFFSET ?) u
        JOIN sightings s INDEXED BY sightings_by_source ON s.source = u.source AND s.id IS u.id
        LEFT JOIN marks m ON m.id = u.id ORDER BY u.rowid DESC"""
    return directory.ask(question, result, count, start)


def present(directory: Directory, pages: Collection[str]) -> set[str]:
    return {page for (page,) in directory.ask(f"SELECT id FROM pages WHERE id {AMONG}", [*pages])}
