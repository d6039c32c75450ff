import os
from typing import NamedTuple

import pytest

from gatewright import cli


class Said(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def gatewright(project, monkeypatch, capsys):
    """The command, run in this process, in the project and with none of our own variables."""
    monkeypatch.chdir(project.root)
    for name in list(os.environ):
        if name.startswith(("GH_", "GITHUB_", "GIT_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", project.env["HOME"])
    monkeypatch.setenv("COLUMNS", "100")

    def run(*args):
        code = cli.main([str(arg) for arg in args])
        return Said(code, *capsys.readouterr())

    return run
