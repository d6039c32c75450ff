"""`doit --cluster`, against a real scheduler and two workers that share no folder."""

import os
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

import cache_servers
import dask_cluster
from harness import BIN, Project, wait_for


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster.running(tmp_path_factory.mktemp("dask")) as running:
        running.add("ant", "bee")
        yield running


def verdicts(result):
    return {
        name: (task["status"], task.get("findings"), task.get("tests"), task.get("checks"))
        for name, task in result.record["tasks"].items()
    }


def outputs(project):
    files = (project.root / "out").rglob("*")
    return {f.name: (f.lstat().st_mode, f.is_file() and f.read_bytes()) for f in files}


PIPELINE = """
install: mkdir -p packages && echo tool > packages/tool
build:
  run:
    - mkdir -p out/app/empty && cat *.txt > out/app/main && ln -s main out/app/link
    - seq 2000000 > out/app/big
  outputs: [out/app]
test:
  matrix: {N: ["1", "2", "3"]}
  run: cat packages/tool out/app/link > out/$N.part && cksum < out/app/big >> out/$N.part
  needs: [install, build]
  outputs: [out/$N.part]
join: {run: cat out/*.part > out/all, needs: test, outputs: [out/all]}
history: git log --format=%s && git status --short && git diff --cached --stat
red:
  run:
    - echo '<testsuite><testcase name="t"><failure/></testcase></testsuite>' > out/junit.xml
    - exit 1
  reports: {junit: out/junit.xml}
blocked: {run: "true", needs: red}
known: {run: "false", pending: not yet}
assets: {uses: catalog, files: ["*.txt"], listed_in: LIST.md}
"""

FATAL = """
import psutil
agents = [p for p in psutil.Process().parents() if "gatewright.engine.cluster.agent" in p.cmdline()]
agents[1].kill()  # the first is its supervisor, a fork of the agent
"""


def edited(project):
    project.write({"a.txt": "a\n", "gone.txt": "gone\n", "LIST.md": "a.txt\n"})
    project.write(".gitignore", "out\npackages\n.env\n")
    project.manifest(PIPELINE)
    project.commit("the first")
    (project.root / "gone.txt").unlink()
    project.write({"a.txt": "edited\n", "é new.txt": "staged\n", ".env": "private"})
    project.git("add", "é new.txt")
    return project


def test_the_verdict_and_outputs_are_those_of_a_local_run(cluster, tmp_path):
    here, there = edited(Project(tmp_path / "here")), edited(Project(tmp_path / "there"))
    local, remote = here.doit("ci"), there.doit("ci", "--cluster", cluster.address)
    assert local.having("failed") == ["assets", "red"], local.out
    assert (remote.code, verdicts(remote)) == (1, verdicts(local)), remote.out
    assert outputs(there) == outputs(here) and "warnings" not in remote.record
    log = local.task("history")["log"]
    assert there.read(log) == here.read(log)
    assert {remote.task(f"test:{n}")["worker"] for n in "123"} == {"ant", "bee"}
    assert any("install ran again on" in str(remote.task(f"test:{n}").get("notes")) for n in "123")
    assert list(cluster.box.rglob(".env")) == []

    # Results are the workers': they serve again there, and are not this machine's to reuse.
    (there.root / "out/all").unlink()
    again = there.doit("ci", "--cluster", cluster.address)
    assert again.ran == ["assets", "known", "red"], again.out
    assert outputs(there) == outputs(here)
    assert "would reuse" not in there.doit("ci", "--dry-run").out


def test_variables_secrets_arguments_and_dodos_tasks(cluster, project):
    project.write(
        "dodo.py",
        """
        def task_home():
            return {"actions": ["echo ${MACHINE:-caller} > made"], "targets": ["made"]}
        """,
    )
    project.manifest(
        """
        show:
          run: cat made; echo $MACHINE $MODE $TOKEN "$@"; echo $TOKEN > held
          needs: home
          secrets: [TOKEN]
          outputs: [held]
        """
    )
    args = "show", "--cluster", cluster.address, "--", "a b"
    result = project.doit(*args, MODE="fast", TOKEN="hunter2")
    worker = result.task("show")["worker"]
    assert f"caller\n{worker} fast *** a b\n" in result.out and project.read("held") == "hunter2\n"
    kept = [f for f in cluster.box.rglob("*") if f.is_file() and f.name != "held"]
    assert [file for file in kept if b"hunter2" in file.read_bytes()] == []


def test_a_task_fails_if_what_it_needs_fails_when_repeated(cluster, project):
    project.write(".gitignore", "left\n")
    project.manifest(
        f"""
        once: touch left && mkdir {project.box}/only-once
        use: {{run: cat left, needs: once, matrix: {{N: [a, b]}}}}
        """
    )
    result = project.doit("ci", "--cluster", cluster.address)
    (finding,) = result.task("use:b")["findings"]
    assert finding["code"] == "cluster/repeat-failed" and "File exists" in finding["detail"]


def test_edits_reach_later_tasks_and_come_back_unless_they_clash(cluster, project):
    project.write(dict.fromkeys(["code", "notes", "junk"], "old\n"))
    project.manifest(
        f"""
        format:
          run:
            - sed -i s/old/new/ code notes && rm junk && echo 1 > fresh
            - echo mine > {project.root}/notes
          observe: false
        check: {{run: git diff --quiet code, needs: format, matrix: {{N: [a, b]}}}}
        """
    )
    project.commit()
    result = project.doit("ci", "--cluster", cluster.address)
    assert result.having("failed") == ["check:a", "check:b"], result.out
    assert [project.read(name) for name in ("code", "fresh", "notes")] == ["new\n", "1\n", "mine\n"]
    assert not (project.root / "junk").exists() and "its edit of notes was dropped" in result.out


def test_a_task_that_kills_whatever_runs_it_fails_in_the_end(cluster, project):
    project.write("fatal.py", FATAL)
    project.manifest("fatal: {run: python fatal.py, observe: false}")
    result = project.doit("ci", "--cluster", cluster.address)
    assert [f["code"] for f in result.task("fatal")["findings"]] == ["cluster/lost"], result.out


def test_a_forced_failure_outweighs_a_pass_that_another_worker_holds(cluster, project):
    # A secret is not keyed on, so the inputs stay the same.
    project.manifest("flaky: {run: test $MOOD = good, secrets: [MOOD]}")
    args = "ci", "--cluster", cluster.address
    assert project.doit(*args, MOOD="good").code == 0
    assert project.doit(*args, "--force", MOOD="bad").code == 1
    assert project.doit(*args, MOOD="bad").task("flaky")["reason"] == "it was forgotten"


def test_outputs_do_not_come_back_through_a_link(cluster, project):
    (project.box / "elsewhere").mkdir()
    (project.root / "out").symlink_to(project.box / "elsewhere")
    project.write(".gitignore", "out\n")
    project.manifest("a: {run: mkdir out && touch out/a, outputs: [out/a]}")
    result = project.doit("ci", "--cluster", cluster.address)
    assert [f["code"] for f in result.task("a")["findings"]] == ["cluster/outputs"], result.out
    assert list((project.box / "elsewhere").iterdir()) == []


def test_a_gates_progress_shows_on_the_callers_terminal(cluster, project):
    project.manifest(
        {"many": {"uses": "stress", "command": "sleep 0.2; echo $SEED", "rounds": 777}}
    )
    screen, terminal = os.openpty()
    command = [BIN / "doit", "ci", "--cluster", cluster.address]
    env, shown = project.env | {"TERM": "xterm", "COLUMNS": "120"}, b""
    with subprocess.Popen(command, cwd=project.root, env=env, stdout=terminal) as process:
        os.close(terminal)
        while b"/777" not in shown:
            shown += os.read(screen, 4096)
        process.terminate()
        with suppress(OSError):  # Linux's way to say that the other end has closed
            while os.read(screen, 4096):
                pass
    os.close(screen)
    assert process.returncode == 143


def start_waiting(project, cluster):
    """Start a task that waits the first time, and give the run, its worker and its process."""
    mark = project.box / "mark"
    waiting = f"test -e {mark} || {{ echo $MACHINE $$ > {mark}; exec sleep 600; }}"
    steps = [waiting, "echo done > result"]
    project.manifest({"wait": {"run": steps, "outputs": ["result"], "cache": False}})
    process = project.start("doit", "ci", "--cluster", cluster.address)
    wait_for(lambda: mark.exists() and mark.read_text())
    worker, pid = mark.read_text().split()
    return process, worker, psutil.Process(int(pid))


def test_ctrl_c_ends_the_remote_processes_before_the_run_ends(cluster, project):
    process, _, task = start_waiting(project, cluster)
    process.send_signal(signal.SIGINT)
    result = project.finish(process)
    assert (result.code, result.having("cancelled"), task.is_running()) == (130, ["wait"], False)


def test_a_second_caller_takes_the_free_worker_and_a_killed_one_leaves_nothing(cluster, project):
    process, worker, task = start_waiting(project, cluster)
    other = Project(project.box, "other")
    other.manifest("a: {run: 'true', matrix: {N: [a, b]}}")
    result = other.doit("ci", "--cluster", cluster.address)
    assert result.code == 0 and worker not in [
        t.get("worker") for t in result.record["tasks"].values()
    ]

    process.kill()
    assert project.finish(process).record["status"] == "unfinished"
    wait_for(lambda: not task.is_running())


def test_killing_a_worker_loses_nothing_and_killing_the_scheduler_fails(cluster, project):
    """It uses the cluster up, so it is the last to need one."""
    process, worker, task = start_waiting(project, cluster)
    cluster.kill(worker)
    result = project.finish(process)
    assert (result.code, project.read("result")) == (0, "done\n"), result.out
    assert result.task("wait")["worker"] != worker and worker in result.record["warnings"][0]
    wait_for(lambda: not task.is_running())

    (project.box / "mark").unlink()
    process, _, task = start_waiting(project, cluster)
    cluster.kill("scheduler")
    result = project.finish(process)
    assert (result.code, result.task("wait")["findings"][0]["code"]) == (1, "cluster/no-workers")
    wait_for(lambda: not task.is_running())


def refusal(result):
    assert result.code == 3, result.out
    return result.record["findings"][0]["code"]


def test_a_worker_with_another_version_is_refused(project):
    about = "Metadata-Version: 2.1\nName: gatewright\nVersion: 0.0.1\n"
    older = project.write("older/gatewright-0.0.1.dist-info/METADATA", about).parent.parent
    project.manifest("a: 'true'")
    with dask_cluster.running(project.box / "dask", PYTHONPATH=str(older)) as cluster:
        cluster.add("old")
        result = project.doit("ci", "--cluster", cluster.address)
    assert refusal(result) == "cluster/no-workers"
    assert "worker old: it has gatewright 0.0.1; install gatewright[cluster]==" in result.out


def test_without_dask_or_a_scheduler_the_run_is_refused(project):
    project.manifest("a: 'true'")
    address = f"tcp://127.0.0.1:{cache_servers.free_port()}"
    hidden = project.write("hidden/distributed.py", "raise ImportError").parent
    result = project.doit("ci", "--cluster", address, PYTHONPATH=os.fspath(hidden))
    assert refusal(result) == "cluster/not-installed" and "gatewright[cluster]" in result.out
    assert refusal(project.doit("ci", "--cluster", address)) == "cluster/unreachable"
