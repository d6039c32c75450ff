import json
import shutil

import pytest

from gatewright.engine.publish import publish
from reports.records import every_status, record, task


@pytest.fixture
def finished(project):
    project.write(".gatewright/logs/lint", "unused import\n")
    project.write(".gatewright/logs/test.log", "1 failed\n")
    publish(str(project.root), every_status(), "")
    return project


@pytest.mark.parametrize(("view", "name"), [("html", "report.html"), ("junit", "junit.xml")])
def test_a_downloaded_record_gives_the_same_views(finished, cli, view, name):
    download = shutil.move(finished.root / ".gatewright", finished.box / "download")
    assert cli("report", view, "--record", str(download), "--output", "out/view") == (0, "")
    assert finished.read("out/view") == (download / name).read_text()


def test_markdown_of_the_last_run_is_the_default(finished, cli):
    code, out = cli("report")
    assert code == 0 and out.startswith("## ❌ Failed") and "unused import" in out


@pytest.mark.parametrize("log", [".gatewright/../private", "../private", "link", "a\0b"])
def test_a_record_cannot_pull_in_files_from_elsewhere(project, cli, log):
    project.write("private", "not for the report")
    project.write("download/run.json", json.dumps(record({"a": task("failed", log=log)})))
    (project.root / "download/link").symlink_to("../private")
    code, out = cli("report", "--record", "download/run.json")
    assert code == 0 and "Failed" in out and "not for the report" not in out


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"version": 1,\n oops', "run.json:2: this is not JSON"),
        ("[" * 100_000, "this is not JSON"),
        (json.dumps(record({}) | {"version": 2}), "'version' must be 1, not 2"),
        (json.dumps(record({}) | {"tasks": {"a": {}}}), "'a' needs 'status'"),
        (json.dumps(record({}) | {"seconds": float("inf")}), "'seconds' must be a number"),
    ],
    ids=["syntax", "depth", "version", "shape", "infinity"],
)
def test_a_bad_record_is_refused_with_its_cause(project, cli, text, said):
    project.write(".gatewright/run.json", text)
    code, out = cli("report")
    assert code == 3 and said in out


def test_without_a_record_it_says_what_to_run(cli):
    code, out = cli("report")
    assert code == 3 and "run `doit ci` first" in out


@pytest.mark.parametrize("args", [("html", "--check"), ("readme", "--output", "x")])
def test_an_option_that_would_do_nothing_is_refused(finished, cli, args):
    code, out = cli("report", *args)
    assert code == 3 and "report/usage" in out
