import os

import scans
from samehand.index import progress
from samehand.index.progress import announced, under_way
from samehand.ingest.places import Place


def test_an_ingestion_is_seen_while_it_has_work_and_lives(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "_PAUSE_SECONDS", 0.01)
    archive, passed_on = Place.of(tmp_path), []

    def seen():
        return [(each.done, each.expected) for each in under_way(archive)]

    with announced(archive, lambda *counts: passed_on.append(counts)) as noting:
        for counts, expected in [((3, 9), [(3, 9)]), ((9, 9), []), ((0, 2), [(0, 2)])]:
            noting(*counts)
            scans.wait_until(lambda expected=expected: seen() == expected)
        note = next(tmp_path.glob("progress/*.json")).read_bytes()
    assert passed_on == [(3, 9), (9, 9), (0, 2)] and not list(tmp_path.glob("progress/*"))
    (left := tmp_path / "progress" / "killed.json").write_bytes(note)
    assert seen() == [(0, 2)]
    os.utime(left, (1, 1))
    assert not seen()
