import os
import shlex
import sys

import pytest

from gatewright.kinds.crash import linux
from harness import codes
from patience import growing_limit

OVERWRITE = "echo whole > $SCRATCH/db"
RENAME = "echo whole > $SCRATCH/new && mv $SCRATCH/new $SCRATCH/db"
VERIFY = "grep -qx whole $SCRATCH/db"


def crash(project, save, *args, **settings):
    task = {"uses": "crash", "save": save, "verify": VERIFY, "kills": 5}
    project.manifest({"c": task | settings})
    return project.gate("c", *args)


def python(project, script):
    project.write("save.py", script)
    return "python -S save.py $SCRATCH/db"


def test_a_plain_overwrite_is_caught_by_the_first_kill(project):
    [finding] = crash(project, OVERWRITE, kills=1).findings
    assert finding.code == "crash/damaged"
    assert "killed after write 1 of 3: changed db\nleft: db (0 B)" in finding.detail
    replay = shlex.split(finding.detail.splitlines()[-1])[4:]
    assert project.gate("c", *replay).findings == (finding,)
    assert project.inventory("c") == ["write-1", "write-2"]


@pytest.mark.parametrize(
    "save",
    [
        RENAME,
        "draft=$(mktemp) && echo whole > $draft && mv $draft $SCRATCH/db",
        "mkdir -p $SCRATCH/a/b && cd $SCRATCH && echo whole > a/b/new && mv a/b/new db",
    ],
)
def test_write_then_rename_is_never_accused(project, save):
    verdict = crash(project, save, kills=10)
    assert (codes(verdict), verdict.passed) == ([], 10)


@pytest.mark.parametrize(
    "save",
    [
        "echo whole > $SCRATCH/new; rm -f $SCRATCH/db; mv $SCRATCH/new $SCRATCH/db",
        "echo whole > $SCRATCH/new; cp $SCRATCH/new $SCRATCH/db",
        f"timeout 60 sh -c '{OVERWRITE}'",  # in a process group of its own
    ],
)
def test_other_unsafe_saves_are_caught(project, save):
    assert codes(crash(project, save, kills=8)) == ["crash/damaged"]


def test_a_later_write_on_another_thread_is_hit(project):
    script = """
        import _thread, sys
        def save():
            for name in (sys.argv[1] + ".log", sys.argv[1]):
                with open(name, "w") as file:
                    file.write("whole")
            done.release()
        done = _thread.allocate_lock()
        done.acquire()
        _thread.start_new_thread(save, ())
        done.acquire()
    """
    [finding] = crash(project, python(project, script), "--case", "write-4", kills=1).findings
    assert "write 4 of 6: changed db" in finding.detail


@growing_limit
def test_a_write_to_mapped_memory_is_hit_by_a_timed_kill(project, limit):
    script = f"""
        import mmap, sys, time
        with open(sys.argv[1], "r+b", buffering=0) as file:
            file.write(b"w")
            mapped = mmap.mmap(file.fileno(), 0)
            mapped[1:3] = b"??"
            time.sleep({limit})
            mapped[1:3] = b"ho"
    """
    verdict = crash(project, python(project, script), "--seed", "1", prepare=OVERWRITE, kills=6)
    assert codes(verdict) == ["crash/damaged"]
    assert 0 < verdict.passed < 6  # the kills straight after the write find nothing


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"save": "false"}, "`save` fails with no kill"),
        ({"save": "sleep 100", "prepare": OVERWRITE, "case_timeout": "300ms"}, "ran out of time"),
        ({"save": "true", "prepare": OVERWRITE}, "writes nothing under $SCRATCH"),
        ({"save": RENAME, "prepare": "true"}, "`verify` fails after a whole `prepare`"),
        ({"save": "echo > $SCRATCH/db", "prepare": OVERWRITE}, "a save that was not killed"),
        (
            {"save": RENAME, "verify": "test -e $SCRATCH/db"},
            "`verify` passes with every saved file",
        ),
    ],
)
def test_a_trial_that_could_show_nothing_fails_the_control(project, settings, words):
    [finding] = crash(project, **settings).findings
    assert finding.code == "crash/control"
    assert words in finding.message


def test_a_save_with_no_middle_fails(project):
    assert codes(crash(project, "mkdir $SCRATCH/a", prepare=OVERWRITE)) == ["crash/too-few"]


def test_the_ledger_excuses_a_write_until_it_is_safe(project):
    [finding] = crash(project, OVERWRITE, "--seed", "7", ledger="known.yaml").findings
    hinted = shlex.split(finding.hint.split("`")[1])[3:]
    assert hinted == ["--like", "write-1", "--seed", "7", "--reason", "WHY"]
    assert codes(project.accept("c", *hinted)) == []
    assert codes(project.gate("c")) == []
    assert codes(crash(project, RENAME, ledger="known.yaml")) == ["crash/stale"]


@growing_limit
def test_without_ptrace_it_polls_and_says_so(project, monkeypatch, limit):
    monkeypatch.setattr(linux, "seize", lambda pid: False)
    slow = f"{{ sleep {limit}; echo whole; }} > $SCRATCH/db"
    verdict = crash(project, slow, prepare=OVERWRITE, kills=2, min_mid_save=1)
    assert codes(verdict) == ["crash/damaged"]
    assert "aimed by polling" in verdict.notes[-1]


def test_a_listed_write_that_the_save_no_longer_makes_is_stale(project):
    project.write("known.yaml", "{version: 1, known: [{reason: r, cases: {write-99: fails}}]}")
    assert codes(crash(project, RENAME, ledger="known.yaml")) == ["crash/stale"]


def test_a_process_cannot_be_seized_on_another_system_or_if_the_kernel_refuses(monkeypatch):
    assert not linux.seize(os.getpid())  # no process may trace itself
    monkeypatch.setattr(linux, "_libc", None)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert not linux.seize(os.getpid())


def test_a_folder_that_cannot_be_watched_is_refused(project, monkeypatch):
    monkeypatch.setattr(linux._libc(), "inotify_init1", lambda flags: -1)
    assert codes(crash(project, RENAME)) == ["crash/cannot-watch"]
