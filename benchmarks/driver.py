"""What the driver of an ingestion spends on a page, which is what limits a large cluster.

The real driver hands out jobs on Ray and commits to a real archive. Only the workers' jobs are
replaced, by ones that answer at once. Their shards have names and no files.
Filing the new pages in the directory is timed apart, since a long ingestion leaves that to upkeep.
"""

import argparse
import hashlib
import os
import tempfile
import time
import uuid
from collections import Counter
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from PIL import Image
from serving import megabytes, report

import samehand
from samehand.cluster.actors import Worker
from samehand.cluster.changes import end_moved
from samehand.cluster.crew import Crew
from samehand.cluster.embedded import embedded_ray
from samehand.cluster.ingestion import Ingestion
from samehand.cluster.jobs import Batch, Leaf, Read, Survey
from samehand.cluster.ledger import Ledger
from samehand.cluster.needs import Needs
from samehand.index import filing
from samehand.index.shards import Shard
from samehand.index.store import Store
from samehand.ingest.fetching import Spool
from samehand.ingest.outcomes import Outcome
from samehand.ingest.sources import SourceFile
from samehand.ingest.synthetic import draw_page


class Instant(Worker):
    def run(self, job):
        if isinstance(job, Survey):
            return [(Leaf(f, hashlib.sha256(f.path.encode()).hexdigest()), None) for f in job.files]
        if isinstance(job, Read):
            store, name = Store(job.archive), f"{uuid.uuid4().hex}-00000000.parquet"
            return Batch(
                {leaf.reading: Outcome("indexed", ink=20_000) for leaf in job.leaves},
                Shard(store.ink.folder, name, 2**22),
                Shard(store.pdfs.folder, name, 2**19),
                Shard(store.vectors.folder, f"model={job.model.id}/{name}", 2**20),
            )
        return job()


def count_time(owner, name, seconds):
    plain = getattr(owner, name)

    def counted(*arguments):
        start = time.thread_time()
        result = plain(*arguments)
        seconds[name] += time.thread_time() - start
        return result

    setattr(owner, name, counted)


def measure(folder, lots, pages):
    Image.fromarray(draw_page(0)).save(folder / "first.png")
    samehand.open(folder / "archive").ingest(folder / "first.png")
    store, figures, parts = Store(folder / "archive"), {}, Counter()
    count_time(Ledger, "commit", parts)
    count_time(filing, "bring_up_to_date", parts)
    with embedded_ray(2), patch("samehand.cluster.fleet.Worker", Instant), closing(Crew()) as crew:
        crew.spread("auto", Needs.to_write(store))
        empty = megabytes(os.getpid(), "VmRSS")
        for lot in range(lots):
            parts.clear()
            Path("/proc/self/clear_refs").write_text("5")
            start, began = time.process_time(), time.monotonic()
            files = [
                SourceFile(f"s3://scans/series-{lot:03}/box-{n // 500:05}/{n:08}.jp2", 10**6, 10**9)
                for n in range(pages)
            ]
            ingestion = Ingestion(store, crew, Spool(None))
            ingestion.take(files, may_refit=False)
            end_moved(ingestion.ledger.catalogue, files, [])
            spent = time.process_time() - start - parts["bring_up_to_date"]
            assert ingestion.ledger.catalogue.counts(0)["indexed"] == (lot + 1) * pages + 1
            figures[f"{pages} pages into {lot * pages}"] = {
                "cpu_us_per_page": 1e6 * spent / pages,
                "committing_us_per_page": 1e6 * parts["commit"] / pages,
                "filing_us_per_page": 1e6 * parts["bring_up_to_date"] / pages,
                "pages_per_cpu_s": pages / spent,
                "pages_per_s": pages / (time.monotonic() - began),
                "peak_mb": megabytes(os.getpid(), "VmHWM") - empty,
            }
            del ingestion, files
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1_000_000, help="in one ingestion")
    parser.add_argument("--lots", type=int, default=2, help="ingestions into the one archive")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report(measure(Path(folder), options.lots, options.pages), options.json)


if __name__ == "__main__":
    main()
