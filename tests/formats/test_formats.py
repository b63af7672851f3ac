import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import samehand
import scans
from samehand.index.store import FORMAT


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_an_archive_of_each_format_opens_whole(version, tmp_path):
    name = Path(__file__).with_name(str(version))
    shutil.unpack_archive(name.with_suffix(".tar.xz"), tmp_path / "archive", filter="data")
    expected = json.loads(name.with_suffix(".json").read_text(encoding="utf-8"))
    archive = samehand.open(tmp_path / "archive")
    for kind, found in (("pages", archive.pages()), ("problems", archive.problems())):
        for then, now in zip(expected[kind], found, strict=True):
            assert then.items() <= json.loads(json.dumps(asdict(now))).items()
    report = archive.check()
    assert (report.damaged, report.rebuilt, report.lost, archive.status().removed) == ((), 0, 0, 1)

    def finds_the_book(metric):
        hits = archive.search(scans.save(tmp_path / "query.png", 0, 9), top=2, metric=metric)
        return [hit.metadata for hit in hits] == [{"writer": "007"}] * 2

    assert finds_the_book("fitted") and finds_the_book("chi2")
    archive.ingest(scans.save(tmp_path / "new.png", 7))
    archive.refit()
    archive.compact()
    assert finds_the_book("fitted") and archive.status().indexed == len(expected["pages"]) + 1
