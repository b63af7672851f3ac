import os
import shutil

import pytest
from hypothesis import settings

import samehand
import scans

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Makes the real PNG decoder of every process that starts from now on fail on pictures of one width.
_FAULTS = """
import ctypes, time
from PIL.PngImagePlugin import PngImageFile

load = PngImageFile.load

def faulty(picture):
    if picture.width == 13:
        ctypes.string_at(0)
    if picture.width == 14:
        time.sleep(3600)
    return load(picture)

PngImageFile.load = faulty
"""


@pytest.fixture(scope="session", autouse=True)
def own_cache_folder(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    """Three pages in each of eight hands, and their archive, which was ingested on Ray."""
    folder = tmp_path_factory.mktemp("shelf")
    scans.save_hands(folder / "scans", range(8), 3)
    done = scans.run("ingest", folder / "archive", folder / "scans", "--workers", 2)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def archive(shelf, tmp_path):
    """A copy of the shelf's archive, free to be changed."""
    return samehand.open(shutil.copytree(shelf / "archive", tmp_path / "archive"))


@pytest.fixture
def faulty_decoder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("faults")
    (folder / "sitecustomize.py").write_text(_FAULTS)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


def pytest_collection_modifyitems(items):
    # The other workers would stand idle if it came late.
    items.sort(key=lambda item: not item.get_closest_marker("long"))


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    # It would make each test's environment unique, so that no spare child could serve the next.
    os.environ["PYTEST_CURRENT_TEST"] = ""
