import json
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from gatewright.kinds.measure import checkout, stopwatch
from harness import codes, require, wait_for
from measure.lanes import LOG, declare, samples
from patience import growing_limit, wait_until_ended


def measure(project, variants=None, *args, **settings):
    declare(project, variants, **settings)
    project.commit()
    return project.gate("measure", *args)


def test_a_campaign_warms_up_interleaves_and_appends(project):
    verdict = measure(project, samples=4, warmups=1)
    taken = samples(project)
    assert (codes(verdict), verdict.passed) == ([], 8)
    assert "".join(sample["variant"] for sample in taken) == "ab" + "abbaabba"
    assert [sample.get("warmup", False) for sample in taken[:3]] == [True, True, False]
    assert "too few samples (4 pairs, and 6 are needed)" in verdict.notes[0]
    project.gate("measure", "--samples", "1")
    again = samples(project)
    assert again[:10] == taken and len(again) == 14
    assert again[-1]["campaign"]["id"] != taken[0]["campaign"]["id"]
    assert not again[-1]["tree"]["dirty"], "its own log does not make the tree dirty"


def test_each_boundary_is_timed_under_its_own_name(project):
    measure(project, {"a": ["true", "exit 0"]}, prepare="true")
    (sample,) = samples(project)
    prepare, steps, interval, job = map(
        sample["boundaries"].get, ["prepare", "steps", "interval", "job"]
    )
    assert [step["name"] for step in steps] == ["true", "exit 0"]
    assert interval["seconds"] >= sum(step["seconds"] for step in steps) - 1e-5
    assert job["seconds"] == pytest.approx(prepare["seconds"] + interval["seconds"])
    assert job["cpu"] == pytest.approx(prepare["cpu"] + interval["cpu"], abs=1e-5)
    assert interval.get("memory", 0) < 20 << 20, "the gate's own memory is not the command's"


def test_memory_is_that_of_the_whole_tree(project, monkeypatch):
    box, resident = project.box, stopwatch._resident

    def look(pid):
        """The two processes hold their memory until one look has met both."""
        both, total = (box / "a").exists() and (box / "b").exists(), resident(pid)
        if both:
            (box / "seen").touch()
        return total

    monkeypatch.setattr(stopwatch, "_resident", look)
    script = f"""
        import os, sys, time
        held = b"x" * (30 << 20)
        open("{box}/" + sys.argv[1], "w").close()
        while not os.path.exists("{box}/seen"):
            time.sleep(0.01)
    """
    project.write("hold.py", script)
    measure(project, {"a": "python -S hold.py a & python -S hold.py b; wait"}, case_timeout="2m")
    assert samples(project)[0]["boundaries"]["interval"]["memory"] > 60 << 20


def test_every_step_runs_and_the_sample_keeps_the_failure(project):
    verdict = measure(project, {"a": ["echo broken; exit 3", "kill -9 $$", "seq 100"]})
    (sample,) = samples(project)
    assert [step["exit"] for step in sample["boundaries"]["steps"]] == [3, -9, 0]
    assert sample["status"] == "failed"
    assert sample["reason"] == "`echo broken; exit 3` exited 3; `kill -9 $$` got signal 9"
    assert codes(verdict) == ["measure/failed"]
    assert "broken" in verdict.findings[0].detail.splitlines()


def test_a_run_that_never_reached_its_steps_has_no_interval(project):
    verdict = measure(project, {"a": "true"}, prepare=["false", "true"])
    (sample,) = samples(project)
    assert (codes(verdict), sample["status"]) == (["measure/failed"], "failed")
    assert sorted(sample["boundaries"]) == ["job", "prepare"]


@growing_limit
def test_a_slow_step_times_out_and_what_is_left_in_the_background_is_ended(project, limit):
    pid = project.box / "pid"
    steps = [f"sleep 600 & echo $! > {pid}", "sleep 600"]
    verdict = measure(project, {"a": steps}, case_timeout=limit)
    assert (codes(verdict), samples(project)[-1]["status"]) == (["measure/timed-out"], "timed-out")
    assert "cpu" not in samples(project)[-1]["boundaries"]["interval"]
    wait_until_ended(int(pid.read_text()))


@pytest.mark.parametrize(
    "settings", [{"tools": {"cc": "false"}}, {"caches": {"compilation": "$UNSET/target"}}]
)
def test_a_failed_collector_is_labelled(project, settings):
    verdict = measure(project, {"a": "true"}, **settings)
    assert codes(verdict) == ["measure/collector-failed"]
    assert samples(project)[0]["status"] == "collector-failed"


def test_the_work_tree_is_measured_as_it_is_and_left_as_it_was(project):
    project.write({".gitignore": "ignored", "edited": "old", "deleted": "", "ignored": ""})
    checks = ["grep -q new edited", "test -e untracked -a ! -e deleted -a ! -e ignored"]
    declare(project, {"a": [*checks, "git diff --name-only | grep -q edited", "rm -rf ./* .git"]})
    head = project.commit()
    project.write({"edited": "new", "untracked": ""})
    (project.root / "deleted").unlink()
    before = project.git("status", "--porcelain")
    assert codes(project.gate("measure")) == []
    (sample,) = samples(project)
    assert (sample["tree"]["sha"], sample["tree"]["dirty"]) == (head, True)
    assert sample["harness"]["dirty"] is False
    (project.root / LOG).unlink()
    assert project.git("status", "--porcelain") == before
    assert not [path for path in (project.box / "kind-cache").iterdir() if path.is_dir()]


def test_provenance_holds_no_secret_and_no_path(project):
    tools = {"own": 'echo "1.2 in $PWD for $TOKEN"; echo more'}
    settings = {"env": {"LEVEL": "3"}, "pass_env": "FLAG*", "secrets": "TOKEN", "tools": tools}
    declare(project, {"a": "python -S -c pass"}, **settings)
    project.commit()
    project.gate("measure", FLAGS="private", TOKEN="hunter2")
    (sample,) = samples(project)
    assert sample["tools"] == {
        "own": "1.2 in . for ***",
        "python": f"Python {sys.version.split()[0]}",
    }
    assert sample["env"]["LEVEL"] == "3" and sample["env"]["FLAGS"].startswith("sha256:")
    assert {"cpu", "cores", "memory", "system", "load"} < sample["runner"].keys()
    for private in ("hunter2", "private", str(project.box)):
        assert private not in project.read(LOG)


def test_the_harness_digest_follows_what_is_timed_and_nothing_else(project):
    def harness(**settings):
        measure(project, {"a": "sh built/lane.sh"}, harness="built/*.sh", **settings)
        assert samples(project)[-1]["status"] == "passed"
        return samples(project)[-1]["harness"]["sha256"]

    project.write({".gitignore": "built", "built/lane.sh": "true"})
    first = harness()
    assert harness(samples=2, description="other") == first
    assert harness(env={"LEVEL": "3"}) != first
    project.write("built/lane.sh", ":")
    assert harness() != first


@pytest.mark.parametrize(
    ("settings", "args", "code"),
    [
        ({"state": "cold"}, (), "settings"),
        ({"budget": {"max_ratio": 1}}, (), "settings"),
        ({"caches": {"compilation": "./"}}, (), "settings"),
        ({"harness": "nothing/*"}, (), "no-harness"),
        ({"prepare": "echo \0"}, (), "settings"),
        ({"main": "trunk"}, (), "no-main"),
        ({}, ("--samples", "0"), "usage"),
        ({}, ("--colour",), "usage"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_any_sample(project, settings, args, code):
    assert codes(measure(project, {"a": "true"}, *args, **settings)) == [f"measure/{code}"]
    assert samples(project) == []


def test_a_campaign_that_the_log_cannot_hold_is_refused(project):
    verdict = measure(project, dict.fromkeys("abc", "true"), samples=10_000)
    assert codes(verdict) == ["measure/too-large"]


def test_a_log_that_cannot_be_written_is_a_finding(project):
    project.write("measurements", "a file")
    assert codes(measure(project)) == ["measure/file-error"]


def test_a_measurement_needs_a_commit(project):
    declare(project)
    assert codes(project.gate("measure")) == ["git/no-history"]


def interruptible(project):
    """The third run waits, for as long as the file `hold` exists."""
    box = project.box
    step = f"echo >> {box}/runs; if [ -e {box}/hold -a $(wc -l < {box}/runs) = 3 ]; then "
    declare(
        project, dict.fromkeys("ab", f"{step}touch {box}/waiting; exec sleep 600; fi"), samples=3
    )
    project.commit()
    project.git("branch", "-m", "work")
    project.git("branch", "main")
    (box / "hold").touch()
    running = project.start("doit", "measure")
    wait_for((box / "waiting").exists)
    return running


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_campaign_keeps_its_samples_and_resumes(project, stop):
    running = interruptible(project)
    others = psutil.Process(running.pid).children(recursive=True) if stop == signal.SIGKILL else []
    # As in a power cut, none of them may outlive another for long enough to tidy up.
    for number in (signal.SIGSTOP, stop) if others else (stop,):
        for process in [running, *others]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
    wait_until_ended(*(process.pid for process in others))
    assert project.finish(running).code != 0
    cancelled = ["cancelled"] * (stop == signal.SIGINT)
    assert [sample["status"] for sample in samples(project)] == ["passed", "passed", *cancelled]

    moved = project.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "main moves on")
    project.git("branch", "-f", "main", moved)
    resumed = project.doit("measure")
    assert resumed.code == 0, resumed.out
    assert "which had 2 of 6 samples" in resumed.task("measure")["notes"][0]
    passed = [sample for sample in samples(project) if sample["status"] == "passed"]
    assert "".join(sample["variant"] for sample in passed) == "abbaab"
    assert len({json.dumps([s["campaign"], s["ancestry"]]) for s in samples(project)}) == 1
    assert not list((project.box / "cache").rglob(".git")), "no checkout is left"


@pytest.mark.parametrize(("change", "args"), [(True, ()), (False, ("--fresh",))])
def test_a_campaign_does_not_resume_on_another_tree_or_when_told_not_to(project, change, args):
    once = project.box / "once"
    stops = f"test -e {once} || {{ kill $PPID; sleep 600; }}"
    verdict = measure(project, {"a": "true", "b": stops, "c": "true"})
    assert codes(verdict) == ["measure/interrupted"]
    once.touch()
    if change:
        project.write("new")
    assert project.gate("measure", *args).passed == 3
    assert len(samples(project)) == 2 + 3


def test_a_task_runs_only_once_at_a_time(project):
    declare(project)
    project.commit()
    with checkout.yard(project.context("measure")):
        assert codes(project.gate("measure")) == ["measure/busy"]


def test_cargo_is_cold_and_warm_in_a_real_crate(project):
    require("cargo")
    manifest = '[package]\nname = "tiny"\nversion = "0.1.0"\nedition = "2021"\n'
    project.write({"Cargo.toml": manifest, "src/lib.rs": "", ".gitignore": "target"})
    subprocess.run(["cargo", "generate-lockfile", "-q"], cwd=project.root, env=project.env)
    settings = {"caches": {"compilation": "target"}, "state": ["cold", "warm"]}
    assert codes(measure(project, {"check": "cargo check --offline"}, **settings)) == []
    cold, warm = samples(project)
    assert [s["cache"]["compilation"]["state"] for s in (cold, warm)] == ["empty", "populated"]
    assert cold["tools"]["rustc"].startswith("rustc 1.")
    assert "cargo_lock_sha256" in cold["tree"]["locks"]
    assert not (project.root / "target").exists()
