from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
import yaml

from harness import codes

SAMPLES = Path(__file__).parent / "samples"
INSIDE = {"pass": "", "fail": "<failure message='boom'/>", "skip": "<skipped/>"}
MATRIX = """# Ours.
version: 1
features:
  Match:
    status: supported
    scenarios:
      one: pass # the first
  Merge:
    status: partial
    reason: no writes yet
    scenarios:
      two: pass
      three: fail
"""
AS_RECORDED = {"Match::one": "pass", "Merge::two": "pass", "Merge::three": "fail"}


def report(project, results, path="r.xml"):
    pairs = results.items() if isinstance(results, dict) else results
    cases = (
        "<testcase classname={} name={}>".format(*map(quoteattr, key.split("::")))
        + f"{INSIDE[status]}</testcase>"
        for key, status in pairs
        if status
    )
    project.write(path, f"<testsuite>{''.join(cases)}</testsuite>")


def gate(project, test=None, **settings):
    source = {"run": "true", "reports": {"junit": "r.xml"}, **(test or {})}
    own = {"uses": "conformance", "from": "test", "ledger": "m.yaml", **settings}
    project.manifest({"test": source, "tck": {k: v for k, v in own.items() if v}})
    return project.gate("tck")


def short(verdict):
    return [code.removeprefix("conformance/") for code in codes(verdict)]


def features(project):
    return yaml.safe_load(project.read("m.yaml"))["features"]


@pytest.fixture
def suite(project):
    project.write("m.yaml", MATRIX)
    report(project, AS_RECORDED)
    assert short(gate(project)) == []
    return project


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        ({"Merge::two": "fail"}, ["lost"]),
        ({"Merge::two": "skip"}, ["lost"]),
        ({"Merge::two": "fail", "Merge::three": "pass"}, ["fixed", "lost"]),
        ({"Merge::two": None}, ["vanished"]),
        ({"Merge::three": None}, ["vanished"]),
        ({"Merge::three": "pass"}, ["fixed"]),
        ({"Merge::three": "skip"}, ["changed"]),
        ({"Match::new": "fail"}, ["not-supported"]),
        ({"Merge::new": "fail"}, ["unlisted"]),
    ],
)
def test_the_matrix_decides(suite, change, wanted):
    report(suite, AS_RECORDED | change)
    assert short(suite.gate("tck")) == wanted


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("partial", "supported", "not-supported"),
        ("partial", "unsupported", "stale"),
        ("    reason: no writes yet\n", "", "no-reason"),
        (": supported", ": supported\n    reason: none", "stale"),
        ("three: fail", "three: {bun: skip, others: fail}", "stale"),
        ("three: fail", "three: broken", "schema/bad-value"),
        ("features:", "features:\n  Gone: {status: supported}", "vanished"),
    ],
)
def test_the_matrix_must_be_true_to_itself(suite, old, new, code):
    suite.write("m.yaml", MATRIX.replace(old, new))
    [finding] = suite.gate("tck").findings
    assert (finding.code.removeprefix("conformance/"), finding.location.path) == (code, "m.yaml")


def test_a_missing_or_empty_matrix_or_report_does_not_pass(suite):
    assert short(gate(suite, ledger="other.yaml")) == ["no-ledger"]
    report(suite, {"Match::one": "pass"})
    suite.write("m.yaml", "version: 1")
    assert short(gate(suite)) == ["gate/empty"]
    report(suite, {})
    assert short(gate(suite)) == ["empty-report"]
    (suite.root / "r.xml").unlink()
    assert short(gate(suite)) == ["no-report"]


def test_new_passes_are_offered_and_accepted_with_comments_kept(suite):
    report(suite, AS_RECORDED | {"Match::404": "pass"})
    verdict = suite.gate("tck")
    assert short(verdict) == []
    assert verdict.notes == (
        "1 passing scenario not in the matrix yet: run `gatewright accept tck`",
    )
    report(suite, AS_RECORDED | {"Match::404": "pass", "Merge::three": "pass"})
    assert suite.accept("tck").notes == ("m.yaml: 1 added, 1 changed",)
    wanted = MATRIX.replace("first\n", "first\n      '404': pass\n").replace("fail", "pass")
    assert suite.read("m.yaml") == wanted.replace("partial\n    reason: no writes yet", "supported")
    assert short(suite.gate("tck")) == []


@pytest.mark.parametrize(
    "change", [{"Merge::two": "fail"}, {"Match::one": None}, {"Match::new": "skip"}]
)
def test_accepting_does_not_drop_a_regression_unasked(suite, change):
    report(suite, AS_RECORDED | change)
    assert short(suite.accept("tck")) == ["regression"]
    assert suite.read("m.yaml") == MATRIX
    assert short(suite.accept("tck", "--regressions", "--reason", "meant")) == []
    assert short(suite.gate("tck")) == []


def test_accepting_starts_a_matrix_and_invents_no_reason(project):
    report(project, AS_RECORDED | {"a: b::#c 'd' " + "e" * 200: "pass"})
    gate(project)
    assert short(project.accept("tck", "--force")) == ["usage"]
    assert short(project.accept("tck")) == short(project.gate("tck")) == ["no-reason"]
    assert short(project.accept("tck", "--reason", "soon")) == short(project.gate("tck")) == []
    assert [about.get("reason") for about in features(project).values()] == [None, "soon", None]
    gate(project, ledger=None)
    assert short(project.accept("tck")) == ["no-ledger"]


def test_a_supported_feature_without_a_list_promises_every_scenario(project):
    text = "version: 1\nfeatures:\n  Match: {status: supported}\n"
    project.write("m.yaml", text)
    report(project, {"Match::one": "pass"})
    assert short(gate(project)) == short(project.accept("tck")) == []
    report(project, {"Match::one": "pass", "Match::two": "fail"})
    assert (short(gate(project)), short(project.accept("tck"))) == (["lost"], ["regression"])
    assert project.read("m.yaml") == text
    assert (
        short(project.accept("tck", "--regressions", "--reason", "x")) == short(gate(project)) == []
    )


def test_tests_that_share_a_name_are_counted_in_any_order(project):
    twins = [("test::same", "fail"), ("test::same", "pass")]
    report(project, twins)
    gate(project)
    project.accept("tck", "--reason", "x")
    report(project, twins[::-1])
    assert short(gate(project)) == []
    report(project, twins[1:])
    assert short(gate(project)) == ["vanished"]


@pytest.mark.parametrize(
    ("command", "junit", "wanted"),
    [
        ("cp r.xml $JUNIT; exit 1", None, []),
        ("cp r.xml new.xml; exit 101", "new.xml", []),
        ("sed s/two/2/ r.xml > $JUNIT", None, ["vanished"]),
        ("true", None, ["no-report"]),
        ("true", "r.xml", ["no-report"]),
        ("cp r.xml $JUNIT; kill -9 $$", None, ["no-report"]),
    ],
)
def test_with_its_own_command_the_exit_status_decides_nothing(suite, command, junit, wanted):
    assert short(gate(suite, command=command, junit=junit, **{"from": None})) == wanted


@pytest.mark.parametrize(
    ("result", "status", "wanted"),
    [("pass", 0, []), ("pass", 2, ["no-report"]), ("fail", 1, ["not-passing"])],
)
def test_with_no_matrix_a_failed_test_must_explain_the_exit_status(project, result, status, wanted):
    report(project, [("test::a", result)])
    command = f"cp r.xml $JUNIT; exit {status}"
    assert short(gate(project, command=command, ledger=None, **{"from": None})) == wanted


@pytest.mark.parametrize("runner", ["behave", "cucumber-js", "pytest-bdd"])
def test_each_runners_names_are_paired_with_the_gherkin(project, runner):
    text = (SAMPLES / "a.feature").read_text()
    project.write(
        {"features/a.feature": text, "r.xml": (SAMPLES / f"{runner}-junit.xml").read_bytes()}
    )
    gate(project, gherkin="features/*.feature")
    project.accept("tck", "--reason", "x")
    assert features(project)["Adding up"]["scenarios"] == {
        "[1] Two `numbers`, it's fine": "pass",
        "Many <a>[1|x y]": "pass",
        "Many <a>[2|z]": "fail",
        "Plain[1]": "pass",
        "Plain[2]": "fail",
    }
    assert short(project.gate("tck")) == []
    project.write("features/a.feature", text + "        | 3 |\n")
    [finding] = project.gate("tck").findings
    assert str(finding).startswith("features/a.feature:17: Adding up::Plain[3] never ran")
    assert "Adding up::Plain[3]" in project.inventory("tck")
    assert short(gate(project, gherkin="nothing/*.feature")) == ["no-scenarios"]


@pytest.mark.parametrize("gherkin", [None, "sub/f/a.feature"])
def test_keys_hold_no_line_numbers(project, gherkin):
    def cucumber_rs(line):
        project.write(
            "sub/f/a.feature", "Feature: F" + "\n" * (line - 1) + "Scenario: S: x\nGiven a"
        )
        case = f'<testcase name="Scenario: S: x: f/a.feature:{line}:1"/>'
        project.write("r.xml", f'<testsuite name="Feature: F: f/a.feature">{case}</testsuite>')
        return gate(project, gherkin=gherkin)

    cucumber_rs(2)
    project.accept("tck")
    assert features(project) == {"F": {"status": "supported", "scenarios": {"S: x": "pass"}}}
    assert short(cucumber_rs(9)) == []


RUNTIMES = {"matrix": {"RT": ["node", "bun"]}, "reports": {"junit": "$RT.xml"}}


def test_every_runtime_must_run_the_same_tests(project):
    results = {"A::a": "pass", "B::b": "pass", "B::never": "skip"}
    report(project, results, "node.xml")
    report(project, results, "bun.xml")
    assert short(gate(project, RUNTIMES, ledger=None)) == []
    report(project, results | {"B::b": "skip"}, "bun.xml")
    assert short(project.gate("tck")) == ["not-passing"]
    report(project, results | {"B::b": None}, "bun.xml")
    verdict = project.gate("tck")
    assert [f.message for f in verdict.findings] == ["B::b ran on node and not on bun"]
    assert verdict.tables[0][1:] == (
        ["feature", "node", "bun"],
        [["A", "1/1", "1/1"], ["B", "1/2", "0/2"], ["total", "2/3", "1/3"]],
    )
    assert short(gate(project, RUNTIMES, ledger=None, runtimes="OTHER")) == []


def test_a_known_failure_on_one_runtime_excuses_no_other(project):
    report(project, {"A::a": "pass"}, "node.xml")
    report(project, {"A::a": "skip"}, "bun.xml")
    gate(project, RUNTIMES)
    project.accept("tck", "--reason", "x")
    assert "a: {bun: skip}" in project.read("m.yaml")
    assert short(project.gate("tck")) == []
    report(project, {"A::a": "skip"}, "node.xml")
    assert short(project.gate("tck")) == ["lost"]


def test_the_gates_own_matrix_shares_one_ledger(suite):
    own = {"uses": "conformance", "command": "cp $RT.xml $JUNIT", "ledger": "m.yaml"}
    suite.manifest({"tck": own | {"matrix": RUNTIMES["matrix"]}})
    report(suite, AS_RECORDED, "bun.xml")
    report(suite, AS_RECORDED | {"Merge::three": "pass"}, "node.xml")
    suite.accept("tck:node")
    assert features(suite)["Merge"]["scenarios"]["three"] == {"node": "pass", "others": "fail"}
    assert short(suite.gate("tck:node")) == short(suite.gate("tck:bun")) == []


def test_a_tag_excuses_a_scenario_only_while_it_does_not_run(project):
    project.write("a.feature", "Feature: F\nScenario: a\n@wip\nScenario: b\nScenario: a")
    ran = [("F::a", "pass"), ("F::a", "pass")]
    for status, bare, tagged in [
        (None, ["never-ran"], []),
        ("skip", ["not-passing"], []),
        ("pass", [], ["stale"]),
    ]:
        report(project, [*ran, ("F::b", status)])
        assert short(gate(project, ledger=None, gherkin="a.feature")) == bare
        assert (
            short(gate(project, ledger=None, gherkin="a.feature", skip_tags={"wip": "x"})) == tagged
        )


def test_a_feature_that_is_gone_is_reported_once_a_scenario(suite):
    report(suite, AS_RECORDED | {"Match::one": None})
    assert [f.message for f in suite.gate("tck").findings] == ["Match::one no longer runs"]


def test_a_gate_with_no_source_of_results_fails(suite):
    assert short(gate(suite, **{"from": None})) == ["no-report"]
