"""What the deployment files promise. Their own tools check their syntax."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from samehand.options import parsed

DEPLOY = Path(__file__).parent.parent / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
OBJECTS = [
    found
    for file in sorted((DEPLOY / "kubernetes").glob("*.yaml"))
    for found in yaml.safe_load_all(file.read_text())
]


def below(tree, key):
    for name, part in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if name == key:
            yield part
        elif isinstance(part, dict | list):
            yield from below(part, key)


def commands():
    unit = re.search("ExecStart=(.*)", (DEPLOY / "samehand.service").read_text())[1]
    pods = [pod[0]["command"][1:] for pod in below(OBJECTS, "containers")]
    return [shlex.split(unit)[2:], *below(SERVICES, "command"), *pods]


@pytest.mark.parametrize("words", commands(), ids=" ".join)
def test_every_command_is_one_that_samehand_takes(words):
    defaults = [re.sub(r"\$\{\w+:-(\w+)\}", r"\1", word) for word in words]
    assert parsed(defaults)["command"].__name__ == words[0]


def test_only_the_service_s_port_is_published():
    assert list(below(SERVICES, "ports")) == [["127.0.0.1:8000:8000"]]
    (service,) = (found["spec"] for found in OBJECTS if found["kind"] == "Service")
    assert [port["port"] for port in service["ports"]] == [8000] and "type" not in service


def test_secret_files_become_variables_and_stay_text(tmp_path):
    (tmp_path / "SAMEHAND_TOKEN").write_text(secret := "a b $(false) *")
    command = [DEPLOY / "with-secrets", "printenv", "SAMEHAND_TOKEN"]
    environment = {"PATH": "/usr/bin:/bin", "CREDENTIALS_DIRECTORY": tmp_path}
    assert subprocess.check_output(command, env=environment, text=True) == secret + "\n"
