"""The kind of docs/new-kind.md, built into a wheel and run as its reader would run it."""

import dataclasses
import os
import re
import subprocess
import sys
import zipfile

import pytest

from gatewright import api
from harness import REPOSITORY, needs_observation
from pages import assert_shown, blocks

PAGE = "docs/new-kind.md"
CODE = {block.language: block.text for block in blocks(PAGE)}


@pytest.fixture
def installed(project):
    """The kind's module, in a folder that is on the project's import path."""
    source, site = project.box / "source", project.box / "site"
    for text in (CODE["python"], CODE["toml"]):
        project.write(source / text.partition("\n")[0].removeprefix("# "), text)
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    paths = [str(site), project.env.get("PYTHONPATH")]
    project.env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    project.manifest(CODE["yaml"].removeprefix("tasks:\n"))
    return site / "gatewright_todos.py"


@needs_observation
def test_the_kind_goes_red_and_green_and_is_reused(project, installed):
    project.write("src/app.py", "# TODO(#7): faster\n# TODO: safer\n")
    red = project.doit("ci")
    assert red.code == 1
    assert len(red.task("todos")["findings"]) == 1
    assert_shown(CODE["text"], red.out)

    project.write("src/app.py", "# TODO(#7): faster\n# TODO(#8): safer\n")
    assert project.doit("ci").having("passed") == ["todos"]
    assert project.doit("ci").having("reused") == ["todos"]

    installed.write_text(installed.read_text().replace(r"\d+", r"\d\d+"))
    assert project.doit("ci").having("failed") == ["todos"]


def test_the_engine_holds_the_kind_to_its_schema_and_to_checking_something(project, installed):
    empty = project.doit("ci")
    assert [finding["code"] for finding in empty.task("todos")["findings"]] == ["gate/empty"]

    project.manifest("todos: {uses: todos, files: a.py, prefx: T-}")
    refused = project.doit("ci")
    assert refused.code == 3
    assert "did you mean 'prefix'?" in refused.out


def test_the_page_names_only_what_the_api_has():
    page = (REPOSITORY / PAGE).read_text()
    values = set(re.findall(r"`([A-Z]\w+)\(", page))
    members = set(re.findall(r"`context\.(\w+)", page))
    fields = {field.name for field in dataclasses.fields(api.Context)}
    assert set() < values <= set(api.__all__)
    assert set() < members <= fields | set(dir(api.Context))
