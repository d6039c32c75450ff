import subprocess
from pathlib import Path

import pytest

from gatewright.model.findings import Refusal
from gatewright.readers import junit
from harness import BIN, require

SAMPLES = Path(__file__).parent / "samples"


def outline(path):
    return [(c.name, c.status, c.file, c.line) for c in junit.read(path, "r.xml")]


def test_pytest_failures_are_placed_in_the_tests_own_file(project):
    project.write("helper.py", "import json\ndef boom():\n    json.loads('x')\n")
    project.write(
        "test_a.py",
        """
        import pytest, helper
        def test_ok(): pass
        def test_deep():
            helper.boom()
        @pytest.mark.xfail
        def test_known(): assert 0
        def test_error(absent): pass
        """,
    )
    env = project.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(
        [BIN / "pytest", "--junitxml=r.xml"], cwd=project.root, env=env, capture_output=True
    )
    found = outline(project.root / "r.xml")
    assert found[:3] == [
        ("test_ok", "passed", "", 0),
        ("test_deep", "failed", "test_a.py", 4),
        ("test_known", "skipped", "", 0),
    ]
    assert found[3][:2] == ("test_error", "failed")


def test_nodes_runner_nests_suites_and_lets_a_todo_fail(project):
    require("node")
    project.write(
        "a b.mjs",
        """
        import {describe, it} from 'node:test'
        describe('outer', () => { describe('inner', () => {
          it('bad', () => { throw Error('\\x1b[31mred\\x1b[0m') })
          it.todo('later', () => { throw Error('x') })
        })})
        """,
    )
    command = ["node", "--test-reporter=junit", "--test-reporter-destination=r.xml", "a b.mjs"]
    subprocess.run(command, cwd=project.root, capture_output=True)
    bad, later = junit.read(project.root / "r.xml", "r.xml")
    assert (bad.suite, bad.status, bad.message) == ("outer > inner", "failed", "red")
    assert (bad.file, bad.line) == (str(project.root / "a b.mjs"), 3)
    assert later.status == "skipped"


def test_nextest_and_vitest():
    assert sorted(outline(SAMPLES / "nextest-junit.xml")) == [
        ("tests::bad", "failed", "src/lib.rs", 25),
        ("tests::ok", "passed", "", 0),
    ]
    assert outline(SAMPLES / "vitest-junit.xml")[1:] == [
        ("outer > bad", "failed", "test/v.test.js", 3),
        ("outer > sk", "skipped", "", 0),
    ]


def test_attributes_place_a_case_and_a_retry_that_passed_is_a_pass(project):
    report = project.write(
        "r.xml",
        """
        <testsuite>
          <testcase name="a" file="t.py" line="2" time="1,000.5"><flakyFailure/></testcase>
          <testcase name="b" file="t.py" line="4" time="NaN"><failure>boom
          File "/x/t.py", line 9, in b
          File "/x/other.py", line 1, in c</failure></testcase>
        </testsuite>
        """,
    )
    assert outline(report) == [("a", "passed", "t.py", 3), ("b", "failed", "t.py", 9)]
    assert [(c.seconds, c.message) for c in junit.read(report, "")] == [(1000.5, ""), (0, "boom")]


@pytest.mark.parametrize(
    ("text", "code", "line", "words"),
    [
        ("", "malformed", 1, "no element found"),
        ("<testsuite>\n<testcase name='a'>", "malformed", 2, "no element found"),
        ("<testsuite>\n\n<testcase/></testsuite>", "malformed", 3, "lacks the attribute 'name'"),
        ("<coverage/>", "malformed", 1, "starts with <testsuites>"),
        ("<!DOCTYPE a [\n<!ENTITY b 'c'>]><testsuite/>", "malformed", 2, "entities"),
        ("<?xml version='1.0' encoding='nope'?><testsuite/>", "malformed", 1, "encoding"),
        ("<testsuite>" * 300, "too-deep", 1, "256"),
    ],
)
def test_bad_reports_are_refused_at_their_line(project, text, code, line, words):
    with pytest.raises(Refusal) as refusal:
        junit.read(project.write("r.xml", text), "r.xml")
    [finding] = refusal.value.findings
    assert (finding.code, finding.location[:2]) == (f"input/{code}", ("r.xml", line))
    assert words in finding.message


def test_a_report_past_the_limit_is_refused_unread(project):
    with project.write("r.xml").open("wb") as file:
        file.truncate(junit.MAX_BYTES + 1)
    with pytest.raises(Refusal, match="input/too-large"):
        junit.read(project.root / "r.xml", "r.xml")
