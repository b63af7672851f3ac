import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

import scans
from samehand.ingest.places import Place
from samehand.service import limits
from samehand.service.dropped import Forgotten
from samehand.service.follower import Follower
from samehand.service.uploads import Upload
from samehand.service.viewing import Viewing


def test_pictures_go_with_their_page_and_dropped_scans_are_bounded(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DROPPED_FILES", 2)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    follower, (kept, removed, *_) = Follower(Place(archive.location), None), archive.pages()
    viewing = Viewing(Place(archive.location), follower, lambda job: job())

    def drop(page):
        name = viewing.drop(Upload(Path(shutil.copy(page.source, tmp_path / "sent")), "a.png"))
        viewing.darkroom.strip(folio := viewing.folio(name))
        return name, folio

    with ExitStack() as running:
        running.enter_context(closing(follower)).start()
        running.enter_context(closing(viewing)).start()
        stored = [viewing.folio(page.id) for page in (kept, removed)]
        for folio in stored:
            viewing.darkroom.pyramid(folio)
        (name, first), _, (_, last) = drop(kept), drop(kept), drop(kept)
        archive.remove(removed.id)
        scans.wait_until(lambda: not {stored[1], first} & viewing.darkroom.folios())
        assert {stored[0], last} <= viewing.darkroom.folios()
        assert len(list(tmp_path.glob("*.scan"))) == 2
        with pytest.raises(Forgotten):
            viewing.folio(name)
