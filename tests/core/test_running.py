"""Scheduling, processes, the environment and what is printed."""

import json
import os
import pty
import re
import select
import signal
import subprocess

import jsonschema
import psutil
import pytest

from gatewright.model.checks import Verdict
from gatewright.model.contracts import contract
from harness import BIN, codes, needs_observation, wait_for


def statuses(result):
    return {name: task["status"] for name, task in result.record["tasks"].items()}


def gone(project, name):
    pids = map(int, (project.box / "home" / name).read_text().split())
    return not any(psutil.pid_exists(p) and psutil.Process(p).status() != "zombie" for p in pids)


def test_a_failure_blocks_only_what_needs_it(project):
    project.manifest("""
        bad: [echo first, exit 7, echo never]
        script: |
          false
          echo never
        blocked: {run: "true", needs: bad}
        later: {run: "true", after: bad}
        good: "true"
        spare: {run: "true", manual: true}
        nowhere: {run: "true", dir: absent}
        forgetful: {run: "true", outputs: promised}
        killed: kill -SEGV $$
    """)
    result = project.doit("ci")
    assert result.code == result.record["exit"] == 1
    assert result.having("passed") == ["good", "later"]
    assert result.having("failed") == ["bad", "forgetful", "killed", "nowhere", "script"]
    assert (statuses(result)["blocked"], statuses(result)["spare"]) == ("blocked", "unselected")
    assert "never" not in result.out and "killed by SIGSEGV" in result.out
    assert result.out.index("first\n") < result.out.index("FAILED: 5 failed, 1 blocked, 2 passed")
    assert {"seconds", "cpu", "memory", "start", "fingerprint"} <= result.task("good").keys()
    jsonschema.validate(result.record, contract("records/run"))


def test_any_part_of_a_pipe_fails_it_unless_the_last_stops_reading(project):
    tasks = {
        "tee": "false | tee /dev/null",
        "negated": "! yes | grep -q y",
        "head": "yes | head -1",
        "mixed": "false | tee /dev/null\necho y | grep -q y",
        "early": "yes | sed 1q",
        "either": "false || true",
        "same": "echo 'a\\tb' | cat",
    }
    project.manifest(tasks)
    result = project.doit("ci")
    assert result.having("failed") == ["early", "mixed", "negated", "tee"]
    assert "set +o pipefail" in result.task("early")["findings"][0]["hint"]
    shell = subprocess.check_output(tasks["same"], shell=True, text=True)
    assert project.read(result.task("same")["log"]) == shell
    assert 'put "$@" where they belong' in project.doit("tee", "--", "-k").out


def test_fail_fast_ends_the_others(project):
    project.manifest(
        {"slow": "sleep 100", "bad": "false", "next": {"run": "true", "needs": "slow"}}
    )
    result = project.doit("ci", "--fail-fast", "-n2")
    assert result.code == 1 and result.having("cancelled") == ["next", "slow"]


def test_tasks_overlap_except_for_locks_and_cpus(project):
    meet = "touch ~/{}; until [ -e ~/{} ]; do sleep 0.01; done"
    alone = "mkdir ~/{0} && sleep 0.05 && rmdir ~/{0}"
    tasks = {
        "a": {"run": meet.format("a", "b"), "timeout": "60s"},
        "b": {"run": meet.format("b", "a"), "timeout": "60s"},
        "db": {"run": alone.format("db"), "lock": "db", "matrix": {"N": [1, 2, 3]}},
        "big": {"run": alone.format("big"), "cpus": 2, "matrix": {"N": [1, 2]}},
        "all": {"run": alone.format("big"), "cpus": "all"},
    }
    project.manifest(tasks)
    assert project.doit("-n", "3", "ci").code == 0


def test_the_longest_path_starts_first(project):
    def task(name, *needs):
        return {"run": f"echo {name} >> ~/order", "needs": list(needs)}

    project.manifest(
        {"lone": task("lone"), "a": task("a"), "b": task("b", "a"), "c": task("c", "b")}
    )
    project.doit("ci", "-n", "1")
    assert (project.box / "home/order").read_text().split()[:2] == ["a", "b"]


TREE = "sleep 100 & echo $! >> ~/{0}; (setsid sleep 100 & echo $! >> ~/{0}); touch ~/{0}.ready"


@pytest.mark.parametrize("observe", [True, False])
def test_a_timeout_and_a_normal_end_leave_no_process(project, observe):
    tasks = {
        "hang": {"run": TREE.format("hang") + "; wait", "timeout": "1s"},
        "daemon": TREE.format("daemon"),
    }
    project.manifest(tasks, observe=observe)
    result = project.doit("ci")
    assert result.task("hang")["findings"][0]["code"] == "task/timeout"
    assert result.task("daemon")["status"] == "passed"
    assert gone(project, "hang") and gone(project, "daemon")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process(project, number):
    stubborn = "trap '' TERM; " * (number == signal.SIGTERM)
    project.manifest({"hang": "echo begun; " + stubborn + TREE.format("pids") + "; wait"})
    process = project.start("doit", "ci")
    wait_for((project.box / "home/pids.ready").exists)
    if number == signal.SIGINT:  # as `pkill doit` does, to the forked helpers too
        run = psutil.Process(process.pid)
        for helper in [p for p in run.children(recursive=True) if p.name() == run.name()]:
            helper.send_signal(number)
    process.send_signal(number)
    result = project.finish(process)
    assert gone(project, "pids")
    if number != signal.SIGKILL:
        assert (result.code, result.record["status"]) == (128 + number, "interrupted")
        assert project.read(result.task("hang")["log"]) == "begun\n"


@needs_observation
def test_a_killed_tracer_fails_its_task_and_leaves_no_process(project):
    project.manifest({"hang": TREE.format("pids") + "; wait"})
    process = project.start("doit", "ci")
    wait_for((project.box / "home/pids.ready").exists)
    run = psutil.Process(process.pid)
    (tracer,) = [child for child in run.children() if child.name() == run.name()]
    tracer.kill()
    assert "killed by SIGKILL" in project.finish(process).out
    assert gone(project, "pids")


@pytest.mark.parametrize("observe", [True, False])
def test_plain_words_do_what_the_shell_would(project, observe):
    project.write({"bare": "echo no interpreter line\n", "bin/own": "#!/bin/sh\necho own $1\n"})
    project.write("locked", "#!/bin/sh\n")
    for name in ("bare", "bin/own"):
        (project.root / name).chmod(0o755)
    env = {"PATH": f"bin:{project.env['PATH']}"}
    steps = [
        "./bare",
        "own a=b",
        "A=1 own",
        "exit 7",
        "echo --version",
        "no-such-program",
        "./locked",
    ]
    tasks = {f"t{n}": {"run": step, "env": env} for n, step in enumerate(steps)}
    project.manifest(tasks, observe=observe)
    result = project.doit("ci")
    for name, task in tasks.items():
        shell = subprocess.run(
            task["run"], shell=True, cwd=project.root, env=env, capture_output=True, text=True
        )
        assert result.task(name)["exit"] == shell.returncode
        assert not shell.stdout or project.read(result.task(name)["log"]) == shell.stdout
    assert re.search("no-such-program: .*not found", result.out)


def test_the_memory_of_the_whole_tree_is_measured(project):
    eat = "python -IS -c \"import time; x = b'x' * 80_000_000; time.sleep(1.5)\""
    project.manifest({"two": f"{eat} & {eat}; wait"})
    assert project.doit("ci").task("two")["memory"] > 160_000_000


def test_the_environment(project):
    show = {"run": "env; echo $NAMED", "env": {"SET": 3.10}, "pass_env": "ASKED"}
    project.manifest({"show": show})
    outer = dict.fromkeys(
        ["NAMED", "ASKED", "OTHER", "RUSTFLAGS", "CARGO_REGISTRY_TOKEN", "NO_PROXY"], "1"
    )
    names = {line.partition("=")[0] for line in project.doit("show", **outer).out.splitlines()}
    assert names & {*outer, "SET"} == {"NAMED", "ASKED", "RUSTFLAGS", "NO_PROXY", "SET"}
    assert project.doit("show", **outer | {"NO_PROXY": "2", "OTHER": "2"}).ran == []
    assert (
        project.doit("show", **outer | {"RUSTFLAGS": "2"}).task("show")["reason"]
        == "$RUSTFLAGS changed"
    )


def test_matrix_and_pending(project):
    project.manifest("""
        test:
          matrix: {PY: [3.9, 3.10, 3.11]}
          run: echo $PY > out-$PY; test $PY != 3.10
          outputs: out-$PY
          pending: {3.10: not ported yet}
        fixed: {run: "true", pending: was broken, manual: true}
    """)
    result = project.doit("ci")
    assert result.code == 0 and result.having("pending") == ["test:3.10"]
    assert project.read("out-3.10") == "3.10\n"
    for _ in ("run", "reused"):
        assert project.doit("fixed").task("fixed")["findings"][0]["code"] == "pending/passes"


def test_a_junit_report_must_agree_with_the_exit_status(project):
    case = '<testcase name="t" file="dodo.py" line="0">{}</testcase>'
    reports = {
        "good": (case.format(""), 0),
        "red": (case.format('<failure message="boom"/>'), 1),
        "swallowed": (case.format("<failure/>"), 0),
        "empty": ("", 0),
        "skipped": (case.format("<skipped/>"), 0),
        "broken": ("<", 0),
    }
    tasks = {"missing": {"run": "true", "reports": {"junit": "old.xml"}}}
    project.write("old.xml", f"<testsuite>{case.format('')}</testsuite>")
    for name, (body, code) in reports.items():
        project.write(name, f"<testsuite>{body}</testsuite>")
        tasks[name] = {
            "run": f"cp {name} r/{name}.xml; exit {code}",
            "reports": {"junit": f"r/{name}.xml"},
        }
    project.manifest(tasks)
    result = project.doit("ci")
    last = {name: result.task(name)["findings"][-1]["code"] for name in result.having("failed")}
    assert last.pop("broken").startswith("input/")
    assert last == {
        "missing": "evidence/missing",
        "red": "test/failed",
        "swallowed": "evidence/contradicts",
        "empty": "evidence/empty",
        "skipped": "evidence/empty",
    }
    assert project.doit("good").task("good")["tests"] == {"passed": 1, "failed": 0, "skipped": 0}


def test_a_gate_cannot_pass_on_a_failed_or_outdated_source(project):
    project.write({"a.py": "x = 1\n", "lcov": "SF:a.py\nDA:1,1\nend_of_record\n"})
    sources = {"good": "", "failed": "; false", "outdated": "; sed -i s/1/2/ a.py"}
    tasks = {}
    for name, rest in sources.items():
        tasks[name] = {"run": f"cp lcov {name}.info{rest}", "reports": {"coverage": f"{name}.info"}}
        tasks[f"gate:{name}"] = {"uses": "coverage", "from": name, "floor": 50}
    project.manifest(tasks)
    project.commit()
    result = project.doit("gate", "-n", "1")
    for name in ("failed", "outdated"):
        gate = result.task(f"gate:{name}")
        assert [f["code"] for f in gate["findings"]] == [f"evidence/{name}"] and gate["checks"]
    assert project.doit("gate:good").code == 0
    assert project.doit("gate:good").task("gate:good")["status"] == "reused"


def test_a_gate_is_keyed_on_the_base_only_if_it_asks_and_refuses_stray_arguments(project):
    project.write({"a.png": "", "LIST.md": "`a.png`", "lib/__init__.py": "def f(): pass"})
    project.write(
        "manifests/surface.yaml", "version: 1\nitems: {lib.f: {class: compatibility, reason: old}}"
    )
    assets = {"uses": "catalog", "files": "*.png", "listed_in": "LIST.md"}
    project.manifest({"assets": assets, "surface": {"uses": "surface", "python": "lib"}})
    project.commit()
    assert project.doit("ci").code == 0
    assert project.doit("ci", "--base", "main").ran == ["surface"]
    assert codes(project.gate("assets", "--bogus")) == ["catalog/usage"]
    with pytest.raises(TypeError, match="not a check"):
        Verdict.of([["a list of findings"]])


def test_a_dry_run_tells_the_truth_and_changes_nothing(project):
    def everything():
        return {p: p.lstat().st_mtime_ns for p in project.box.rglob("*") if ".git" not in p.parts}

    project.write({"src": "one", ".gitignore": "out\n"})
    project.manifest(
        {"a": {"run": "cp src out", "outputs": "out"}, "b": {"run": "cat out", "needs": "a"}}
    )
    before = everything()
    assert "it has no result yet" in project.doit("ci", "--dry-run").out
    assert everything() == before
    project.doit("ci")
    (project.root / "out").unlink()
    before = everything()
    assert project.doit("--dry-run").out == "would reuse  a\nwould reuse  b\n"
    assert everything() == before
    project.write("src", "two")
    expected = "would run    a  src changed\nmay run      b  it depends on a, which would run\n"
    assert project.doit("--dry-run").out == expected


def test_logs_never_interleave(project):
    loop = "for n in 1 2 3; do echo {0}$n; echo {0}$n >/dev/stderr; sleep 0.01; done; false"
    project.manifest({name: loop.format(name) for name in "xy"})
    out = project.doit("ci", "-n", "2").out
    assert all("".join(f"{name}{n}\n" * 2 for n in "123") in out for name in "xy")


def test_a_terminal_shows_what_is_running(project):
    project.manifest({"waiting": "until [ -e ~/go ]; do sleep 0.02; done"})
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    env = project.env | {"TERM": "xterm", "COLUMNS": "100"}
    process = subprocess.Popen([BIN / "doit", "ci"], cwd=project.root, env=env, **streams)
    seen = bytearray()

    def shows(text):
        seen.extend(os.read(screen, 65536) if select.select([screen], [], [], 0)[0] else b"")
        return text in seen

    wait_for(lambda: shows(b"0/1") and shows(b"it has no result yet"))
    (project.box / "home/go").touch()
    wait_for(lambda: shows(b"\x1b[32mPASSED"))
    assert process.wait() == 0 and b"\x1b[?25h" in seen  # the cursor is back
    os.close(screen)
    os.close(terminal)


def test_watch_runs_again_after_an_edit_and_not_after_its_own_outputs(project):
    project.write("src", "one")
    project.manifest({"copy": {"run": "cp src out", "outputs": "out"}})
    process = project.start("doit", "ci", "--watch")

    def finished_run():
        return "".join(iter(process.stdout.readline, "watching for edits; Ctrl-C stops\n"))

    assert "1 passed" in finished_run()
    project.write("src", "two")
    assert "src changed" in finished_run()
    assert json.loads(project.read(".gatewright/run.json"))["status"] == "passed"
    process.terminate()
    assert project.finish(process).code == 143 and project.read("out") == "two"
