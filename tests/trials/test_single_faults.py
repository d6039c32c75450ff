"""Inputs that one check of the mutation gate alone decides."""

import pytest

from gatewright.kinds.mutation import forks, mutants, shortcut
from gatewright.model.findings import Refusal
from harness import codes

GUARD = "def check(n):\n    if n < 0:\n        raise ValueError(n)\n"


def declare(project, **settings):
    project.manifest({"m": {"uses": "mutation", "test": "true", "workers": 1} | settings})


def test_a_test_that_trips_a_guard_and_ignores_it_kills_nothing(project):
    careless = """
        from contextlib import suppress
        from limits import check
        def test_it():
            with suppress(ValueError):
                check(-1)
    """
    project.write({"limits.py": GUARD, "test_limits.py": careless})
    declare(project, files="limits.py", test="pytest -q --assert=plain")
    assert codes(project.gate("m", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")) == ["mutation/survived"]


def test_tests_that_pass_in_a_fork_have_killed_nothing(monkeypatch):
    monkeypatch.setattr(forks, "_forked", lambda *_: forks.PASSED)
    assert forks._kills([], None, 0, limit=60) is False


@pytest.mark.parametrize(("second", "killed"), [(forks.PASSED, False), (forks.LOST, True)])
def test_slow_tests_get_a_second_and_longer_try(monkeypatch, second, killed):
    ends = iter([forks.LOST, forks.PASSED, second])  # the mutant, the control, the mutant
    monkeypatch.setattr(forks, "_forked", lambda *_: next(ends))
    monkeypatch.setattr(forks, "PATIENCE", 0)
    assert forks._kills([], None, 0, limit=60) is killed


@pytest.mark.parametrize("settings", [{}, {"files": "limits.py", "patches": "*.patch"}], ids=str)
def test_a_task_with_nothing_named_or_no_patch_found_is_refused(project, settings):
    project.write("limits.py", GUARD)
    declare(project, **settings)
    assert codes(project.gate("m")) == ["mutation/no-files"]


def test_text_that_is_no_patch_is_not_listed_as_a_mutant(project):
    project.write("a.patch", "not a patch")
    declare(project, patches="a.patch")
    with pytest.raises(Refusal):
        project.inventory("m")


@pytest.mark.parametrize(("name", "found"), [("a.js", ["mutation/broken-patch"]), ("a.txt", [])])
def test_a_patch_s_syntax_error_counts_only_in_a_source_file(project, name, found):
    patch = f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-let a = 1;\n+let a = (;\n"
    project.write({name: "let a = 1;\n", "original": "let a = 1;\n", "a.patch": patch})
    declare(project, patches="a.patch", test=f"cmp {name} original")
    assert codes(project.gate("m")) == found


def test_only_python_gets_probes(project):
    project.write({"a.py": GUARD, "b.js": "function check(n) { if (n < 0) throw n; }"})
    declare(project, files=["a.py", "b.js"])
    found = mutants.discover(project.context("m"))
    assert {m.paths[0]: shortcut.applies(m) for m in found} == {"a.py": True, "b.js": False}
