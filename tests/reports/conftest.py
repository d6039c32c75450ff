import os

import pytest


@pytest.fixture(autouse=True)
def away_from_github(monkeypatch):
    """These tests may themselves run on GitHub Actions, and must not write to its summary."""
    for name in [name for name in os.environ if name.startswith("GITHUB_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def cli(project, monkeypatch, capfd):
    """Runs `gatewright` in this process, in the project. Gives its status and what it printed."""
    from gatewright.cli import main

    monkeypatch.chdir(project.root)

    def run(*args):
        capfd.readouterr()
        code = main(args)
        return code, "".join(capfd.readouterr())

    return run
