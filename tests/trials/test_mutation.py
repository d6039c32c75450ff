import os
import shlex
import signal
import sys

import pytest

from harness import codes, require, wait_for
from patience import growing_limit

PYTHON = "python -S"  # starts in a third of the time
PYTEST = "pytest -x -q --assert=plain"
QUICK = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

LIMITS = """
def check(n):
    if n < 0 or n > 9:
        raise ValueError("out of range")
"""
REFUSES = """
from limits import check
for n in {}:
    try:
        check(n)
    except ValueError:
        continue
    raise SystemExit(f"accepted {{n}}")
"""
UPPER = "limits.py::check::n > 9 -> false"


def limits(project, refused=(-1, 10), **settings):
    project.write({"limits.py": LIMITS, "suite.py": REFUSES.format(list(refused))})
    task = {"uses": "mutation", "files": "limits.py", "test": f"{PYTHON} suite.py"}
    project.manifest({"m": {key: value for key, value in (task | settings).items() if value}})


def survivors(verdict):
    assert set(codes(verdict)) <= {"mutation/survived"}, verdict.findings
    return [finding.detail.split("\n")[0].split("::")[-1] for finding in verdict.findings]


WEIGHTS = """
def weights_consistent(a, b):
    return (
        a["shape"] == b["shape"]
        and a["tucker_mask"] == b["tucker_mask"]
        and a["tt_mask"] == b["tt_mask"]
    )

def apply_frame_weights(frame, weights):
    if frame["shape"] != weights["shape"]:
        raise ValueError("mismatch")
    if frame["tt_mask"] != weights["tt_mask"]:
        raise ValueError("mismatch")
"""
WEIGHT_TESTS = """
import pytest
from tensors import apply_frame_weights, weights_consistent

GOOD = {{"shape": 2, "tucker_mask": "10", "tt_mask": "10"}}

def test_good():
    assert weights_consistent(GOOD, GOOD)
    apply_frame_weights(GOOD, GOOD)

@pytest.mark.parametrize("change", [{{"shape": 3}}, *{}])
def test_mask_mismatch_is_rejected(change):
    assert not weights_consistent(GOOD, GOOD | change)

@pytest.mark.parametrize("change", [{{"shape": 3}}, {}])
def test_frame_mismatch_is_rejected(change):
    with pytest.raises(ValueError):
        apply_frame_weights(GOOD, GOOD | change)
"""


def test_a_check_that_is_exercised_but_not_isolated_survives(project):
    tucker, tt = {"tucker_mask": "11"}, {"tt_mask": "11"}
    project.write("src/tensors/__init__.py", WEIGHTS)
    project.manifest({"m": {"uses": "mutation", "files": "src/**", "test": PYTEST, "env": QUICK}})
    # One family of masks is never perturbed, and the shape check rejects before the mask check.
    project.write("test_weights.py", WEIGHT_TESTS.format([tucker], tt | {"shape": 3}))
    assert survivors(project.gate("m")) == [
        'a["tt_mask"] == b["tt_mask"] -> true',
        'frame["tt_mask"] != weights["tt_mask"] -> false',
    ]
    project.write("test_weights.py", WEIGHT_TESTS.format([tucker, tt], tt))
    verdict = project.gate("m")
    assert (codes(verdict), verdict.passed) == ([], 5)


def test_a_survivor_is_shown_as_a_diff_and_replays(project):
    limits(project, refused=[-1])
    [finding] = project.gate("m").findings
    assert str(finding).splitlines()[:7] == [
        "limits.py:2: the tests pass with `n > 9` always false in check [mutation/survived]",
        f"  case: {UPPER}",
        "  -    if n < 0 or n > 9:",
        "  +    if n < 0 or (n > 9 and False):",
        '           raise ValueError("out of range")',
        "  no test reaches it",
        f"  replay: doit m -- --case '{UPPER}'",
    ]
    replayed = project.gate("m", *shlex.split(finding.detail.splitlines()[-1])[4:])
    assert replayed.notes == ("1 mutant: 1 survived",)
    assert UPPER in project.inventory("m")


def test_the_ledger_excuses_a_survivor_until_it_dies(project):
    limits(project, refused=[-1], ledger="survivors.yaml")
    assert codes(project.accept("m")) == ["mutation/no-reason"]
    assert codes(project.accept("m", "--like", UPPER, "--reason", "callers clamp it")) == []
    assert codes(project.gate("m")) == []
    limits(project, ledger="survivors.yaml")
    assert codes(project.gate("m")) == ["mutation/stale"]


def test_with_a_base_only_changed_checks_are_tried(project):
    limits(project, refused=[], ledger="survivors.yaml")
    project.write(
        "survivors.yaml", f"{{version: 1, known: [{{reason: r, cases: {{'{UPPER}': survives}}}}]}}"
    )
    project.commit()
    unchanged = project.gate("m", base="main")
    assert (codes(unchanged), unchanged.notes) == (
        [],
        ("the lines changed since main hold no check",),
    )
    project.write("limits.py", LIMITS + "def other(s):\n    assert s\n")
    verdict = project.gate("m", base="main")
    assert survivors(verdict) == ["s -> true"]
    assert "no test reaches it" in verdict.findings[0].detail


def test_a_test_that_needs_another_to_run_first_kills_nothing(project):
    project.write("limits.py", "def check(n):\n    if n < 0:\n        return False\n")
    suite = """
        from limits import check
        state = []
        def test_first(): state.append(1)
        def test_second():
            check(-1)
            assert state
    """
    project.write("test_it.py", suite)
    task = {"uses": "mutation", "files": "limits.py", "test": PYTEST, "env": QUICK}
    project.manifest({"m": task})
    assert survivors(project.gate("m")) == ["n < 0 -> false"]


def test_under_pytest_one_session_kills_many_mutants_even_in_child_processes(project):
    limits(project, test=f"echo >> {project.box}/runs; {PYTEST}", env=QUICK, workers=1)
    child = (
        f"import subprocess\ndef test_it(): subprocess.check_call('{PYTHON} suite.py', shell=True)"
    )
    project.write("test_it.py", child)
    verdict = project.gate("m")
    assert (codes(verdict), verdict.passed) == ([], 3)
    assert (project.box / "runs").read_text() == "\n"


@pytest.mark.parametrize(
    ("test", "runs"),
    [
        (f"PYTHONPATH=. {PYTEST}", 2 + 3 + 1),  # no plugin: both surveys, whole runs, the control
        (f"{PYTEST} && {PYTHON} suite.py", 1 + 1 + 1),  # only the second step kills one
    ],
)
def test_the_rest_of_the_command_is_not_disturbed_by_the_forks(project, test, runs):
    limits(project, test=f"echo >> {project.box}/runs; {test}", env=QUICK, workers=1)
    suite = """
        import os, time, limits, pytest
        def test_it():
            pytest.raises(ChildProcessError, os.wait)
            if not os.fork():  # it is left behind, with every descriptor
                time.sleep(600)
            for n in [-1, 10] if os.environ["PYTHONPATH"] == "." else [-1]:
                pytest.raises(ValueError, limits.check, n)
    """
    project.write("test_it.py", suite)
    assert project.gate("m").notes == ("3 mutants: 3 killed",)
    assert (project.box / "runs").read_text() == "\n" * runs


def test_an_editable_install_does_not_hide_the_copy(project):
    installed = f"import sys; sys.path.append('{project.root}/src'); import suite"
    limits(project, files="src/**", test=f'{PYTHON} -c "{installed}"')
    project.write("src/limits.py", LIMITS)
    (project.root / "limits.py").unlink()
    assert codes(project.gate("m")) == []


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("false", "fail in the scratch copy with nothing changed"),
        (
            "cd {root} && python -SB suite.py",
            "syntax error in limits.py, so they do not run the copy",
        ),
        ("! [ -e junk ] && (python -S suite.py || ! touch junk)", "no longer pass"),
    ],
)
def test_a_suite_that_proves_nothing_fails_the_control(project, test, words):
    limits(project, test=test.format(root=project.root))
    [finding] = project.gate("m").findings
    assert finding.code == "mutation/control"
    assert words in finding.message


def test_a_suite_that_rejects_the_probes_still_gets_whole_runs(project):
    limits(project, refused=[-1], test=f"! grep -q probe limits.py && {PYTHON} suite.py")
    assert survivors(project.gate("m")) == ["n > 9 -> false"]


def test_a_mutant_that_does_not_build_is_not_killed(project):
    limits(project, build="! grep -q '9 and False' limits.py")
    verdict = project.gate("m")
    assert (codes(verdict), verdict.passed) == ([], 2)
    assert f"does not build, so not counted: {UPPER}" in verdict.notes
    limits(project, build="! grep -q False limits.py")
    assert codes(project.gate("m")) == ["gate/empty"]


def test_a_coverage_threshold_kills_nothing(project):
    test = f"{PYTEST} -p pytest_cov --cov=limits --cov-fail-under=100"
    limits(project, test=test, env=QUICK)
    project.write("limits.py", "def check(n):\n    if n < 0 or n > 9:\n        return False\n")
    project.write("test_it.py", "import limits\ndef test_it(): limits.check(-1)")
    project.env = {name: value for name, value in project.env.items() if "COVERAGE" not in name}
    [finding] = project.gate("m", "--case", "limits.py::check::n < 0 -> false").findings
    assert "only the coverage threshold failed" in finding.detail


def test_a_mutant_that_takes_its_process_down_is_killed(project):
    limits(project, test=PYTEST, env=QUICK)
    project.write("limits.py", "import os\ndef check(n):\n  if n: return False\n  os._exit(1)")
    project.write("test_it.py", "import limits\ndef test_it(): limits.check(1)")
    assert project.gate("m").notes == ("1 mutant: 1 killed",)


@growing_limit
def test_a_mutant_that_hangs_is_killed(project, limit):
    limits(project, test=f"{PYTHON} suite.py || sleep 100", case_timeout=limit)
    project.write("limits.py", "def check(n):\n    if n: raise ValueError\n")
    assert project.gate("m").notes == ("1 mutant: 1 killed",)


@pytest.mark.parametrize(
    ("slow", "words"),
    [
        ("sleep 0.2", "take longer than"),
        ("test ! -e ran || sleep 100; touch ran", "no longer pass"),
    ],
)
@growing_limit
def test_a_limit_that_the_unchanged_tests_cannot_keep_kills_nothing(project, slow, words, limit):
    timeout = 0.1 if slow == "sleep 0.2" else limit
    limits(project, test=f"{slow}; {PYTHON} suite.py", case_timeout=timeout)
    project.write("limits.py", "def check(n):\n    if n: raise ValueError\n")
    [finding] = project.gate("m").findings
    assert finding.code == "mutation/control"
    assert words in finding.message


def patch(project, old, new, header=""):
    project.commit()
    project.write("limits.py", LIMITS.replace(old, new))
    text = f"{header}{project.git('diff', 'limits.py')}\n"
    project.write("limits.py", LIMITS)
    return project.write("mutants/a.patch", text.encode())


@pytest.mark.parametrize(
    ("new", "header", "expected"),
    [
        ("n > 10", "", []),
        ("n > 10", "Off by one.\nKilled-by: accepted 10\n\n", []),
        ("n > 10", "Killed-by: accepted -1\n", ["mutation/wrong-killer"]),
        ("n > 8", "", ["mutation/survived"]),
        ("n >", "", ["mutation/broken-patch"]),
    ],
)
def test_patches_are_mutants(project, new, header, expected):
    limits(project, files=None, patches="mutants/*.patch")
    patch(project, "n > 9", new, header)
    assert codes(project.gate("m")) == expected


def test_a_patch_saved_on_windows_applies_and_one_that_is_out_of_date_fails(project):
    limits(project, files=None, patches="mutants/*.patch")
    file = patch(project, "n > 9", "n > 10", "Killed-by: accepted 10\n")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert codes(project.gate("m", base="main")) == []
    project.write("limits.py", LIMITS.replace("n > 9", "9 < n"))
    assert codes(project.gate("m")) == ["mutation/broken-patch"]
    file.write_text("not a patch")
    assert codes(project.gate("m")) == ["mutation/broken-patch"]


def test_globs_that_match_no_source_and_files_past_the_limit_are_refused(project):
    limits(project, files="*.cfg")
    assert codes(project.gate("m")) == ["mutation/no-files"]
    limits(project)
    os.truncate(project.root / "limits.py", (4 << 20) + 1)
    assert codes(project.gate("m")) == ["input/too-large"]


def test_the_work_tree_is_unchanged_when_the_gate_is_killed_mid_mutant(project):
    mark = project.box / "mutated"
    limits(project, test=f"{PYTHON} suite.py || {{ echo $$ > {mark}; sleep 100; }}", workers=1)
    project.commit()
    script = "import harness, sys; harness.Project(sys.argv[1]).gate('m')"
    tests = os.path.dirname(sys.modules["harness"].__file__)
    gate = project.start("python", "-c", script, project.box, PYTHONPATH=tests, TMPDIR=project.box)
    wait_for(lambda: mark.exists() and mark.read_text())
    gate.kill()
    os.killpg(int(mark.read_text()), signal.SIGKILL)
    gate.communicate()
    assert project.git("status", "--porcelain", "--ignored") == ""


def test_rust(project):
    require("cargo")
    library = """
        pub fn check(n: i32) -> Result<(), ()> {
            if n < 0 || n > 9 { return Err(()); }
            Ok(())
        }
        const fn small(n: u8) -> bool { n < 5 }
        const _: [(); 0] = [(); small(7) as usize];
        #[test]
        fn refuses() { assert!(check(-1).is_err()); }
    """
    crate = '[package]\nname = "limits"\nversion = "0.1.0"\nedition = "2021"\n'
    project.write({"Cargo.toml": crate, "src/lib.rs": library})
    test = "cargo test --offline --lib"
    project.manifest({"m": {"uses": "mutation", "files": "src/**", "test": test, "workers": 1}})
    verdict = project.gate("m", CARGO_TARGET_DIR=str(project.root / "target"))
    assert survivors(verdict) == ["n > 9 -> false"]
    assert verdict.notes[-1] == "4 mutants: 2 killed, 1 survived, 1 not built"
    assert not (project.root / "target").exists()


def test_javascript(project):
    require("node")
    library = "exports.check = (n) => { if (n < 0 || n > 9) throw new RangeError() }"
    suite = "const { check } = require('./limits'); require('assert').throws(() => check(-1))"
    project.write({"limits.js": library, "suite.js": suite})
    project.manifest({"m": {"uses": "mutation", "files": "limits.js", "test": "node suite.js"}})
    assert survivors(project.gate("m")) == ["n > 9 -> false"]
