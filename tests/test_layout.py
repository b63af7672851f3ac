import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PARTS = ["ingest", "index", "query", "cluster", "app"]


def imports(part):
    """The part or library that each import in a part names."""
    for file in (ROOT / part).rglob("*.py"):
        depth = len(file.relative_to(ROOT).parts) - (part == "app")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                first = (node.module or "").partition(".")[0]
                if node.level == depth:
                    yield first if first in PARTS else "app"
                elif not node.level:
                    yield first


@pytest.mark.parametrize("part", PARTS)
def test_imports_run_one_way(part):
    assert not set(imports(part)) & {*PARTS[PARTS.index(part) + 1 :], "samehand"}


def test_only_the_cluster_imports_ray():
    assert [part for part in PARTS if "ray" in imports(part)] == ["cluster"]


def test_every_library_is_a_declared_dependency():
    """The tests' own libraries would hide a missing one."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}
    imported = {name for part in PARTS for name in imports(part)}
    providers = packages_distributions()
    for name in imported - {*PARTS, *sys.stdlib_module_names}:
        assert declared & {found.lower().replace("_", "-") for found in providers[name]}, name


def test_the_command_line_starts_without_heavy_libraries():
    script = "import sys, samehand.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pyarrow", "ray", "numba"} & set(loaded)
