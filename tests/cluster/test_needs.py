"""A node's view is played by changing the files between its look and the command's judgement."""

import os
import shutil
from pathlib import Path

import pytest

import scans
from samehand.cluster.needs import Needs
from samehand.index.store import Store
from samehand.ingest.sources import list_scans


@pytest.fixture
def needs(archive, tmp_path):
    scans.save(tmp_path / "box" / "page.png", 0)
    (tmp_path / "inbox").mkdir()
    roots = [tmp_path / "box", tmp_path / "inbox"]
    return Needs.to_write(Store(archive.location), roots, list_scans(roots).files).of_one_node()


def faults_without(needs, folder, stand_in=lambda hidden, folder: None):
    hidden = folder.rename(folder.with_name("hidden"))
    stand_in(hidden, folder)
    seen = needs.look()
    shutil.rmtree(folder, ignore_errors=True)
    hidden.rename(folder)
    return needs.judge(seen)


def test_a_node_that_shares_everything_passes_and_leaves_nothing(needs):
    before = sorted(Path(needs.archive.address).iterdir())
    assert needs.judge(needs.look()) == []
    assert sorted(Path(needs.archive.address).iterdir()) == before


@pytest.mark.parametrize("name", ["archive", "box", "inbox"])
def test_a_folder_that_the_node_lacks_is_named(needs, tmp_path, name):
    (fault,) = faults_without(needs, tmp_path / name)
    assert str(tmp_path / name) in fault


def test_a_copy_of_the_archive_is_not_the_archive(needs, tmp_path):
    (fault,) = faults_without(needs, tmp_path / "archive", shutil.copytree)
    assert "is a copy" in fault


def test_a_copy_of_the_scans_would_seem_to_change_while_it_is_read(needs, tmp_path):
    def copied(hidden, folder):
        os.utime(shutil.copytree(hidden, folder) / "page.png", (0, 0))

    (fault,) = faults_without(needs, tmp_path / "box", copied)
    assert "not shared" in fault


def test_what_is_gone_for_everyone_is_no_fault_of_the_node(needs, tmp_path):
    shutil.rmtree(tmp_path / "box")
    assert (seen := needs.look()) and needs.judge(seen) == []
