"""Taking pages out of an archive, and letting them in again."""

import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.outcomes import REMOVED, Outcome
from .catalogue import Catalogue, having, record
from .store import Store
from .succession import versions_of

_PUT_BACK = Outcome("failed", "it was removed and put back. Ingest its source again.", passing=True)


def remove(catalogue: Catalogue, rows: pa.Table) -> int:
    """One commit, so that all go at once. Returns how many were not removed before."""
    rows = rows.filter(pc.not_equal(rows["result"], "removed"))
    return _change(catalogue, rows, REMOVED)


def remove_by_id(store: Store, page: str) -> None:
    """A page that is known to be there, without loading the catalogue."""
    record(store, [{"id": page} | REMOVED.fields()])


def put_back(catalogue: Catalogue, rows: pa.Table) -> int:
    """Their ink may have been erased, so they wait for the next ingestion."""
    rows = having(rows, "removed")
    versions = {row["id"] for row in versions_of(catalogue, rows)} & catalogue.removed()
    earlier = versions - set(catalogue.where(id=versions)["id"].to_pylist())
    catalogue.mark(earlier, _PUT_BACK)
    return _change(catalogue, rows, _PUT_BACK)


def _change(catalogue: Catalogue, rows: pa.Table, outcome: Outcome) -> int:
    marks = [{"id": page} for page in rows["id"].drop_null().unique().to_pylist()]
    # A file that could not be opened has no id to mark.
    unread = rows.filter(pc.is_null(rows["id"])).to_pylist()
    catalogue.record(row | outcome.fields() for row in marks + unread)
    return len(marks) + len(unread)
