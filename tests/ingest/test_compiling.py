"""A copy of the decorator in a package of its own, whose one kernel compiles quickly."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from samehand import SamehandError
from samehand.ingest import compiling, user_cache

LANES = """
from numba.extending import register_jitable

@register_jitable
def step(x):
    return x + {}
"""
LOOPS = """
from .compiling import kernel
from .lanes import step

@kernel
def stepped(x):
    return step(x)
"""
SCRIPT = "from small.loops import stepped; print(stepped(1), len(stepped.stats.cache_misses))"


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "small").mkdir()
    for name in ("compiling.py", "errors.py", "user_cache.py"):
        shutil.copy(Path(compiling.__file__).with_name(name), folder)
    (folder / "lanes.py").write_text(LANES.format(1))
    (folder / "loops.py").write_text(LOOPS)
    return folder


def together(package, processes):
    """What each computed and how often it compiled, and how often that was announced."""
    # Without this capability, root too must keep to the files' modes.
    powerless = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*powerless, sys.executable, "-B", "-c", SCRIPT]
    started = [subprocess.Popen(command, cwd=package.parent, **pipes) for _ in range(processes)]
    printed, said = zip(*(process.communicate() for process in started), strict=True)
    return sorted(map(str.strip, printed)), "".join(said).count("compiling for this machine")


def test_one_process_compiles_and_says_so_until_inlined_code_changes(package):
    assert together(package, 2) == (["2 0", "2 1"], 1)
    (package / "lanes.py").write_text(LANES.format(10))
    assert together(package, 1) == (["11 1"], 1)


def test_a_read_only_package_keeps_its_kernels_in_the_user_s_cache(package, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    package.chmod(0o555)
    assert together(package, 1) == (["2 1"], 1)
    assert together(package, 1) == (["2 0"], 0)
    assert list((tmp_path / "cache").rglob("*.nbc")) and not (package / "__pycache__").exists()


def test_a_user_without_a_home_gets_a_folder_that_nobody_else_has_prepared(tmp_path, monkeypatch):
    monkeypatch.setattr(user_cache, "_SHARED", tmp_path)
    monkeypatch.setattr(user_cache, "is_writable", lambda _: False)
    folder = user_cache.user_cache()
    assert folder.parent == tmp_path and folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    with pytest.raises(SamehandError, match="not private"):
        user_cache.user_cache()
    folder.chmod(0o700)
    monkeypatch.setattr(user_cache, "is_writable", lambda _: True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(user_cache.os, "getuid", lambda: folder.stat().st_uid + 1)
    with pytest.raises(SamehandError, match="not private"):
        user_cache.user_cache()
