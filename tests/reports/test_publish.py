import json
import os
import random
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from junitparser import JUnitXml

from gatewright.engine.publish import IN_PAGE, publish, read_logs
from gatewright.report import junit
from reports.records import MARKUP, all_markup, every_status, finding, noise, record, task


def cases(data):
    return {case.get("name"): case for case in ElementTree.fromstring(data).iter("testcase")}


def test_the_files_are_written_and_git_ignores_them(project):
    publish(str(project.root), every_status(), "")
    assert json.loads(project.read(".gatewright/run.json")) == every_status()
    written = sorted(os.listdir(project.root / ".gatewright"))
    assert written == [".gitignore", "junit.xml", "report.html", "run.json"]
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("status", ["failed", "interrupted", "invalid", "unfinished"])
def test_no_file_stays_green_even_if_no_task_failed(project, status):
    publish(str(project.root), record({"a": task()}), "")
    assert "<h1>Passed</h1>" in project.read(".gatewright/report.html")
    assert JUnitXml.fromfile(str(project.root / ".gatewright/junit.xml")).errors == 0
    publish(str(project.root), record({"a": task()}, status), "")
    assert json.loads(project.read(".gatewright/run.json"))["status"] == status
    assert "<h1>Passed</h1>" not in project.read(".gatewright/report.html")
    assert JUnitXml.fromfile(str(project.root / ".gatewright/junit.xml")).errors == 1


def test_junit_shows_each_task_as_what_it_is():
    data = junit.render(every_status(), {"lint": "\x1b[31munused import\x1b[0m"})
    found = cases(data)
    assert {
        name: [(c.tag, c.get("message")) for c in case][:1] for name, case in found.items()
    } == {
        "fmt": [("properties", None)],
        "build": [],
        "docs": [],
        "test": [("failure", "test_rank: 2 != 3")],
        "lint": [("failure", "exited with status 2")],
        "wheel": [("skipped", "blocked: test failed")],
        "wasm": [("skipped", "pending: no threads yet")],
        "fuzz": [("error", "cancelled")],
        "bench": [("skipped", "unselected")],
    }
    assert found["fmt"].find("properties/property").get("value") == "reused"
    assert found["lint"].findtext("system-out") == "unused import"
    assert "tests/test_rank.py:7" in found["test"].findtext("failure")
    totals = ElementTree.fromstring(data).attrib
    assert [totals[key] for key in ("tests", "failures", "errors", "skipped")] == list("9213")


def test_junit_has_the_faults_of_the_run_itself():
    faults = [finding("unknown key 'rn'", "manifests/pipeline.yaml", 4)]
    case = cases(junit.render(record({}, "invalid", findings=faults), {}))["(the run)"]
    assert case.findtext("error") == "manifests/pipeline.yaml:4: unknown key 'rn' [gate/fault]"


def test_junit_keeps_markup_as_text():
    case = cases(junit.render(all_markup(), {MARKUP: MARKUP}))[MARKUP]
    assert case.find("failure").get("message") == case.findtext("system-out") == MARKUP


def test_junit_is_well_formed_whatever_the_text():
    rng = random.Random(9)
    for _ in range(60):
        text = noise(rng)
        assert len(cases(junit.render(all_markup(text), {text: text}))) == 3


def test_a_huge_log_keeps_its_start_and_its_end(project):
    with project.write("big.log", "first error\n").open("r+b") as file:
        file.seek(1 << 30)
        file.write(b"\nlast words \xff\n")
    run = record({"a": task("failed", log="big.log")})
    text = read_logs(str(project.root), run, IN_PAGE)["a"]
    assert text == "first error\n[... 1,073,741,814 bytes left out ...]\nlast words \ufffd\n"


def test_many_long_logs_make_a_page_of_bounded_size(project):
    project.write("log", b"a line of the log\n" * 20_000)
    tasks = {f"t{n}": task("passed", log="log") for n in range(3000)}
    run = record(tasks | {"last": task("failed", log="log")})
    publish(str(project.root), run, "")
    assert (project.root / ".gatewright/report.html").stat().st_size < 3 << 20
    assert len(read_logs(str(project.root), run, IN_PAGE)["last"]) > 250_000


def test_a_log_that_is_gone_is_said_to_be(project):
    logs = read_logs(str(project.root), record({"a": task("failed", log="gone")}), IN_PAGE)
    assert logs == {"a": "[cannot read gone: No such file or directory]"}


def test_a_run_with_nothing_to_do_loads_nothing_heavy(project):
    run = record({"a": task("reused")})
    script = (
        "import sys; from gatewright.engine.publish import publish;"
        f"publish('.', {run}, ''); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script]
    env = {"PATH": os.environ["PATH"]}
    loaded = subprocess.check_output(command, cwd=project.root, env=env, text=True).split()
    assert "gatewright.report.page" in loaded
    assert not {"jinja2", "xml", "dataclasses", "subprocess", "yaml"} & set(loaded)
