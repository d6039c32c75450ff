import json
from pathlib import Path

import jsonschema
import pytest

from gatewright.model.canonical import sha256
from gatewright.model.contracts import contract
from gatewright.model.findings import Refusal
from harness import codes

SAMPLES = Path(__file__).parent / "samples"
OUT = ".gatewright/out/cov"


def record(path, *hits, more=""):
    lines = "".join(f"DA:{line},{count}\n" for line, count in enumerate(hits, 1))
    return f"SF:{path}\n{lines}{more}end_of_record\n"


def gate(project, reports="out/r", source=None, **settings):
    test = {"run": "true", "reports": {"coverage": reports}, **(source or {})}
    own = {"uses": "coverage", "from": "test", "toolchain": [], **settings}
    project.manifest({"test": test, "cov": {k: v for k, v in own.items() if v is not None}})
    return project.gate("cov")


def measured(project, files):
    project.write({path: "x = 1\n" * len(hits) for path, hits in files.items()})
    project.write("out/r", "".join(record(path, *hits) for path, hits in files.items()))


def ledger(project):
    data = json.loads(project.read(f"{OUT}/ledger.json"))
    jsonschema.validate(data, contract("records/coverage"))
    return data


def test_94_996_does_not_round_up_to_95(project):
    measured(project, {"a.py": [1] * 23_749 + [0] * 1_251})
    [finding] = gate(project, floor=95).findings
    assert (
        finding.message == "lines: 94.99% (23,749/25,000) is under the floor of 95%; cover 1 more"
    )
    assert finding.detail == "a.py: 23750-25000"
    assert codes(gate(project, floor=94.996)) == []


@pytest.mark.parametrize(
    ("metric", "exactly", "lines"),
    [
        ("lines", 50, "5, 8"),
        ("branches", 25, "2, 5"),
        ("functions", 50, "7"),
        ("statements", 50, "5, 8"),
    ],
)
def test_each_metric_has_its_own_floor(project, metric, exactly, lines):
    project.write({"src/m.js": (SAMPLES / "m.js").read_bytes()})
    project.write({"out/r": (SAMPLES / "vitest.json").read_bytes()})
    assert codes(gate(project, floor={metric: exactly})) == []
    [finding] = gate(project, floor={metric: exactly + 0.01}).findings
    assert (finding.code, finding.detail) == ("coverage/floor", f"src/m.js: {lines}")


def test_the_ledger_summary_and_merged_report(project):
    project.write(
        {"a.py": "a\nb\n", "out/r1": record("a.py", 1, 0), "out/r2": record("a.py", 2, 3)}
    )
    project.write("built.js", "x")
    commit = project.commit()
    assert (
        codes(gate(project, "out/r*", floor=100, toolchain=None, artifacts=[{"built": "built.js"}]))
        == []
    )
    data = ledger(project)
    assert (data["commit"], data["dirty"], data["passed"]) == (commit, True, True)
    assert data["toolchain"]["python3 --version"].startswith("Python 3")
    assert data["reports"][1]["sha256"] == sha256(project.read("out/r2").encode())
    assert data["artifacts"] == {"built.js": sha256(b"x")}
    assert data["totals"] == {"lines": {"covered": 2, "total": 2}}
    assert project.read(f"{OUT}/lcov.info") == record("a.py", 3, 3, more="LF:2\nLH:2\n")
    assert "total  100.00% (2/2)" in project.read(f"{OUT}/summary.txt")
    assert project.inventory("cov") == ["a.py"]
    project.gate("cov", failed=["test"])
    assert not ledger(project)["passed"]


@pytest.mark.parametrize(
    ("report", "settings", "code"),
    [
        (None, {}, "coverage/no-report"),
        (record("a.py", 1), {"from": None}, "coverage/no-report"),
        ("", {}, "coverage/empty-report"),
        (record("a.py"), {}, "coverage/empty-report"),
        (record("a.py", 1)[:-5], {}, "input/malformed"),
        (record("gone.py", 1), {}, "coverage/stale-report"),
        (record("a.py", 1, 1, 1), {}, "coverage/stale-report"),
        (record("a.py", 1), {"include": "src/**"}, "coverage/no-lines"),
        (record("../a.py", 1), {}, "coverage/no-lines"),
        (record("a.py", 1), {"floor": {"branches": 0}}, "coverage/no-metric"),
        (record("a.py", 1), {"floor": None}, "coverage/settings"),
        (record("a.py", 1), {"patch": 0}, "git/no-history"),
        (record("a.py", 1), {"toolchain": "false"}, "coverage/toolchain"),
        (record("a.py", 1), {"parts": "crates/*"}, "coverage/no-parts"),
        (record("a.py", 1), {"part_floor": 0}, "coverage/settings"),
        (record("a.py", 1), {"artifacts": [{"built": "*.so"}]}, "coverage/no-artifact"),
    ],
)
def test_it_fails_closed(project, report, settings, code):
    measured(project, {"a.py": [1]})
    assert codes(gate(project, floor=0)) == []
    project.write("out/r", report) if report is not None else (project.root / "out/r").unlink()
    assert codes(gate(project, **{"floor": 0} | settings)) == [code]
    assert not ledger(project)["passed"]


def test_one_good_report_does_not_stand_in_for_another(project):
    measured(project, {"a.py": [1], "b.py": [1]})
    project.write("out/r", record("a.py", 1, more="BRDA:1,0,0,1\n"))
    assert codes(gate(project, ["out/r", "out/s"], floor=1)) == ["coverage/no-report"]
    with pytest.raises(Refusal, match="did not write out/s"):
        project.inventory("cov")
    project.write("out/s", record("b.py", 1))
    assert codes(gate(project, ["out/r", "out/s"], floor={"branches": 1})) == ["coverage/no-metric"]


def test_the_tests_must_load_the_instrumented_artifact(project):
    measured(project, {"a.py": [1]})
    counted, plain = b"\x7fELF __llvm_prf_cnts", b"\x7fELF"
    for built, loaded, wanted in [
        (counted, counted, []),
        (counted, counted + b" older", ["coverage/wrong-artifact"]),
        (plain, plain, ["coverage/not-instrumented"]),
    ]:
        project.write({"target/x.so": built, "pkg/x.abi3.so": loaded})
        artifacts = [{"built": "target/x.so", "loaded": "pkg/*.so"}]
        assert codes(gate(project, floor=1, artifacts=artifacts)) == wanted


def test_a_named_variable_overrides_a_floor_and_the_record_says_so(project):
    measured(project, {"a.py": [1, 0]})
    assert codes(gate(project, floor=90, override="MIN")) == ["coverage/floor"]
    assert codes(project.gate("cov", MIN="")) == ["coverage/floor"]
    for bad in ("nan", "-1", "101", "half"):
        assert codes(project.gate("cov", MIN=bad)) == ["coverage/bad-override"]
    verdict = project.gate("cov", MIN="50")
    assert (codes(verdict), verdict.notes) == ([], ("MIN sets the lines floor to 50% (was 90%)",))
    said = [{"metric": "lines", "variable": "MIN", "floor": 50, "instead_of": 90}]
    assert dict(verdict.facts)["coverage"]["overrides"] == ledger(project)["overrides"] == said


def test_a_high_average_does_not_hide_a_low_part(project):
    measured(project, {"p/big/a.py": [1] * 98, "p/small/b.py": [1, 0], "top.py": [1]})
    assert codes(gate(project, floor=90)) == []
    [finding] = gate(project, floor=90, parts="p/*").findings
    assert finding.message.startswith("lines of p/small: 50.00% (1/2) is under the floor of 90%")
    assert list(ledger(project)["parts"]) == ["p/big", "p/small", "(other files)"]
    assert codes(gate(project, floor=90, parts="p/*", part_floor=50)) == []


@pytest.mark.parametrize(
    ("exceptions", "wanted"),
    [
        ({"p/small": 50}, []),
        ({"p/small": 51}, ["coverage/part-floor"]),
        ({"p/small": 50, "p/big": 50}, ["coverage/stale"]),
        ({"p/small": 50, "p/gone": 50}, ["coverage/stale"]),
    ],
)
def test_a_lower_floor_lasts_only_while_it_is_needed(project, exceptions, wanted):
    measured(project, {"p/big/a.py": [1] * 98, "p/small/b.py": [1, 0]})
    written = {name: {"floor": floor, "reason": "new"} for name, floor in exceptions.items()}
    assert codes(gate(project, floor=90, parts="p/*", part_exceptions=written)) == wanted


def test_a_part_with_code_that_no_report_measures_fails(project):
    measured(project, {"p/a/a.py": [1]})
    project.write({"p/b/b.py": "x = 1", "p/notes/README.md": "text"})
    assert codes(gate(project, floor=90, parts="p/*")) == ["coverage/no-lines"]
    assert codes(gate(project, floor=90, parts="p/*", exclude="p/b")) == []


@pytest.mark.parametrize(
    ("written", "report", "source"),
    [
        ("p/a/src/m.js", "out/r", {}),
        ("{root}/p/a/src/m.js", "out/r", {}),
        ("/another/clone/p/a/src/m.js", "out/r", {}),
        ("C:\\ci\\p\\a\\src\\m.js", "out/r", {}),
        ("./src/m.js", "/out/r", {"dir": "p/a"}),
        ("src/m.js", "p/a/coverage/r", {}),
    ],
)
def test_paths_are_found_however_the_tool_spelled_them(project, written, report, source):
    project.write({"p/a/src/m.js": "x", "src/m.js": "x", "p/a/package.json": "{}"})
    foreign = record("/home/me/.cargo/registry/src/dep/src/m.js", 0)
    project.write(report.lstrip("/"), record(written.format(root=project.root), 1) + foreign)
    assert codes(gate(project, report, source, floor=100)) == []
    assert project.inventory("cov") == ["p/a/src/m.js"]


def test_a_cobertura_path_that_fits_two_sources_is_not_guessed(project):
    project.write("b/m.py", "x")
    project.write(
        "out/r",
        """
        <coverage><sources><source>a</source><source>b</source></sources>
        <class filename="m.py"><lines><line number="1" hits="1"/></lines></class></coverage>
        """,
    )
    assert codes(gate(project, floor=100)) == []
    project.write("a/m.py", "x")
    assert codes(gate(project, floor=100)) == ["coverage/ambiguous"]


def test_rusts_test_code_does_not_lift_the_figure(project):
    project.write("src/lib.rs", (SAMPLES / "lib.rs").read_bytes())
    project.write("out/r", (SAMPLES / "llvm-cov.lcov").read_bytes())
    assert codes(gate(project, floor=80, rust_tests=True)) == []
    assert codes(gate(project, floor=80)) == ["coverage/floor"]
    totals = ledger(project)["totals"]
    assert totals == {"lines": {"covered": 7, "total": 9}, "functions": {"covered": 2, "total": 3}}


def test_modules_that_only_tests_compile_are_left_out(project):
    tests = ["src/checks.rs", "src/checks/deep.rs", "src/moved.rs", "src/a/b/c.rs", "src/inner.rs"]
    product = ["src/a.rs", "src/either.rs", "src/real.rs"]
    measured(project, {path: [1] for path in (*tests, *product, "tests/it.rs")})
    project.write({"Cargo.toml": "", "src/inner.rs": "#![cfg(test)]\n"})
    project.write("src/a.rs", "fn a() {}\nmod b {\n#[cfg(all(unix, test))]\nmod c;\n}")
    project.write(
        "src/lib.rs",
        """
        #[cfg(test)]
        // A comment.
        mod checks;
        #[cfg(test)]
        #[path = "moved.rs"]
        mod other;
        #[cfg(any(test, unix))]
        mod either;
        const S: &str = "#[cfg(test)]";
        #[cfg(not(test))]
        mod real;
        """,
    )
    gate(project, floor=1)
    assert project.inventory("cov") == product


def branch(project):
    measured(project, {"src/a.py": [1, 0], "src/a.rs": [1], "src/a.ts": [1], "src/a.c": [1]})
    project.write({"Cargo.toml": "", ".gitignore": "out\n.gatewright\n"})
    project.commit()
    project.git("switch", "-c", "topic")


def test_patch_coverage_counts_changed_lines_and_shows_the_uncovered(project):
    branch(project)
    assert gate(project, patch=100).notes[0].endswith("none that can be covered")
    project.write("src/a.py", "x = 1\nx = 1\na\nb\nc\nd\n# comment\n")
    project.write("out/r", record("src/a.py", 1, 0, 0, 0, 1, 0))
    project.commit()
    assert gate(project, patch=25).tables[-1].rows == [("src/a.py", "3-4, 6")]
    summary, lines = gate(project, patch=26).findings
    assert "25.00% (1/4) is under the floor of 26%" in summary.message
    assert (lines.location[:2], lines.message) == (
        ("src/a.py", 3),
        "changed and not covered: 3-4, 6",
    )
    assert ledger(project)["patch"]["uncovered"] == {"src/a.py": [3, 4, 6]}
    assert codes(project.gate("cov", base="HEAD")) == []
    assert codes(project.gate("cov", base="nowhere")) == ["git/no-merge-base"]


def test_diff_noprefix_does_not_turn_0_into_100(project):
    branch(project)
    project.write("src/a.py", "x = 1\nchanged\n")
    project.git("config", "diff.noprefix", "true")
    assert codes(gate(project, patch=1)) == ["coverage/patch", "coverage/uncovered"]


def test_a_changed_file_that_the_report_lacks_does_not_score_100(project):
    branch(project)
    with_code = {
        "src/b.py": '"""Doc."""\nx = 1',
        "other/setup.py": "x = 1",
        "other/__init__.py": "import a",
        "src/b.rs": "impl A { fn f() {} }",
        "src/b.tsx": "export const a = 1",
        "src/b.js": "run()",
        "src/b.c": "int a;",
    }
    without = {
        "src/c.py": '# comment\n"""Doc."""',
        "src/c.rs": "pub mod a;\nstruct A;\ntrait T { fn f(); }\n#[test]\nfn t() {}",
        "src/c.ts": "import a from 'a'\nexport * from 'b'\nexport interface I {}\ntype T = 1",
        "src/c.c": "\n",
    }
    not_product = ["tests/helper.py", "src/test_b.py", "setup.py", "src/b.test.ts", "README.md"]
    project.write(with_code | without | dict.fromkeys([*not_product, "gen/x.py"], "x = 1"))
    project.write("build.rs", "fn main() {}")
    findings = gate(project, patch=0, exclude="gen").findings
    assert {f.location.path: f.code for f in findings} == dict.fromkeys(
        with_code, "coverage/unknown-file"
    )


def test_settings_and_sources_that_are_unusual_but_sound(project):
    project.write({"p/a/a.py": b"a\rb\rc\r", "p/a/b.py": "a\n", "out/skip": "junk"})
    project.write("out/r", record("p/a/a.py", 1, 1, 1) + record("p/a/b.py", 1, 1))
    assert codes(gate(project, ["out/*", "!out/skip"], parts="p/*", part_floor=100)) == []
