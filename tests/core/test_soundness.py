"""Changes after which a reused result would be wrong. Each runs observed and unobserved.

The judge is the command itself, run by hand. Each case is a task in one manifest, so that a run
serves them all.
"""

import os
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from harness import Project, needs_observation, wait_for

CASES = {}
MODES = [
    pytest.param(True, marks=needs_observation, id="observed"),
    pytest.param(False, id="unobserved"),
]


def case(command, **keys):
    """The code before `yield` sets up; the code after it is the change."""
    return lambda steps: CASES.setdefault(steps.__name__, (command, keys, steps))


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def rewritten(path):
    put(path, "one\n")
    yield
    put(path, "two\n")


@case("cat src/*")
def edited(p, here):
    yield from rewritten(here / "src/a")


@case("cat src/*")
def same_size_and_mtime(p, here):
    yield
    before = (here / "src/a").stat()
    put(here / "src/a", "two\n")
    os.utime(here / "src/a", ns=(before.st_atime_ns, before.st_mtime_ns))


@case("cat config")
def outside_src(p, here):
    yield from rewritten(here / "config")


@case("cat ../shared")
def outside_its_folder(p, here):
    yield from rewritten(p.root / "shared")


@case("cat .env")
def ignored_file(p, here):
    yield from rewritten(here / ".env")


@case("ls src")
def file_added(p, here):
    yield
    put(here / "src/new", "")


@case("ls src")
def empty_folder_added(p, here):
    yield
    (here / "src/empty").mkdir()


@case("cat src/*")
def file_deleted(p, here):
    put(here / "src/b", "b\n")
    yield
    (here / "src/b").unlink()


@case("test -e extra && echo found; true")
def probed_file_appears(p, here):
    yield
    put(here / "extra", "")


@case('echo "$APP_MODE"')
def named_variable(p, here):
    p.env["APP_MODE"] = "one"
    yield
    p.env["APP_MODE"] = "two"


@case("printenv APP_LEVEL", pass_env=["APP_L*"])
def passed_variable(p, here):
    p.env["APP_LEVEL"] = "one"
    yield
    p.env["APP_LEVEL"] = "two"


def tool(p, name, text):
    put(p.box / "bin" / name, text)
    (p.box / "bin" / name).chmod(0o755)


@case("mytool")
def tool_replaced(p, here):
    tool(p, "mytool", "#!/bin/sh\necho 1\n")
    yield
    tool(p, "mytool", "#!/bin/sh\necho 2\n")


@case("tac src/a")
def tool_shadowed(p, here):
    yield
    tool(p, "tac", "#!/bin/sh\necho other\n")


@case("./script")
def interpreter_replaced(p, here):
    tool(p, "interpreter", "#!/bin/sh\necho 1\n")
    put(here / "script", f"#!{p.box}/bin/interpreter\n")
    (here / "script").chmod(0o755)
    yield
    tool(p, "interpreter", "#!/bin/sh\necho 2\n")


@case("cat .venv/lib/dep.py")
def virtualenv_upgraded(p, here):
    put(here / ".venv/CACHEDIR.TAG", "")
    put(here / ".venv/pyvenv.cfg", "")
    yield from rewritten(here / ".venv/lib/dep.py")


@case("cat node_modules/dep/index.js")
def npm_package_upgraded(p, here):
    yield from rewritten(here / "node_modules/dep/index.js")


@case("echo one")
def command_changed(p, here):
    yield
    p.commands[here.name] = "echo two"


@case("echo from to")
def arguments_reordered(p, here):
    yield
    p.commands[here.name] = "echo to from"


@case("test -x src/a && echo executable; true")
def made_executable(p, here):
    yield
    (here / "src/a").chmod(0o755)


@case("cat src/link")
def link_retargeted(p, here):
    put(here / "other", "other\n")
    (here / "src/link").symlink_to("a")
    yield
    (here / "src/link").unlink()
    (here / "src/link").symlink_to("../other")


@case("ls current/inner")
def folder_link_retargeted(p, here):
    put(here / "v1/inner/one", "")
    put(here / "v2/inner/two", "")
    (here / "current").symlink_to("v1")
    yield
    (here / "current").unlink()
    (here / "current").symlink_to("v2")


@case("cat src/link/file")
def linked_outside_and_edited(p, here):
    (here / "src/link").symlink_to(p.box / "data")
    yield from rewritten(p.box / "data/file")


@case('t=$(mktemp -d); ln -s "$PWD/src" "$t/link"; cat "$t/link/a"; rm -r "$t"')
def read_through_a_passing_link(p, here):
    yield from rewritten(here / "src/a")


@case("cd src && cat a")
def read_after_chdir(p, here):
    yield from rewritten(here / "src/a")


@case("git log --format=%s")
def history_changed(p, here):
    yield
    p.git("commit", "--allow-empty", "-qm", "another")


@case("git tag")
def tag_added(p, here):
    yield
    p.git("tag", "v1")


@case("cat src/a")
def output_deleted(p, here):
    yield
    (here / "dist/out").unlink()


@case("cat src/a")
def output_tampered_with(p, here):
    yield
    put(here / "dist/out", "tampered\n")


def declare(p, names, observe):
    def task(name):
        run = f"mkdir -p dist; ({p.commands[name]}) > dist/out"
        return {"dir": name, "run": run, "outputs": "dist/out", **CASES[name][1]}

    p.manifest({name: task(name) for name in names}, observe=observe)


def prepare(box, names, observe):
    p = Project(box)
    p.env["PATH"] = f"{p.box}/bin:{p.env['PATH']}"
    p.commands = {name: CASES[name][0] for name in names}
    p.write(".gitignore", "dist\n.env\n.venv\nnode_modules\n")
    changes = {}
    for name in names:
        put(p.root / name / "src/a", "one\n")
        changes[name] = CASES[name][2](p, p.root / name)
        next(changes[name])
    declare(p, names, observe)
    p.commit()
    return p, changes


def by_hand(p, name):
    command = p.commands[name]
    return subprocess.check_output(command, shell=True, cwd=p.root / name, env=p.env, text=True)


@needs_observation
def test_no_observed_result_is_stale(tmp_path):
    p, changes = prepare(tmp_path, list(CASES), observe=True)
    assert p.doit("ci").code == 0
    assert p.doit("ci").having("reused") == sorted(CASES)
    for change in changes.values():
        next(change, None)
    declare(p, CASES, observe=True)
    result = p.doit("ci")
    assert result.code == 0
    assert {n: p.read(f"{n}/dist/out") for n in CASES} == {n: by_hand(p, n) for n in CASES}
    assert result.having("reused") == ["output_deleted", "output_tampered_with"]


def test_no_unobserved_result_is_stale(tmp_path):
    """One change at a time, because any change at all re-runs a task keyed on the whole tree."""
    p, changes = prepare(tmp_path, list(CASES), observe=False)
    names = list(CASES)
    assert p.doit(names[0]).code == 0
    assert p.doit(names[0]).ran == []
    for name, following in zip(names, [*names[1:], names[0]], strict=True):
        next(changes[name], None)
        declare(p, CASES, observe=False)
        # This run also gives the following case its result from before its own change.
        result = p.doit(name, following)
        assert result.code == 0 and "not stored" not in result.out, result.out
        assert p.read(f"{name}/dist/out") == by_hand(p, name), name


@pytest.mark.parametrize("observe", MODES)
@pytest.mark.parametrize("compiled_by", ["a task", "hand", "hand, before any run"])
def test_two_edits_in_one_second_do_not_leave_old_bytecode_in_use(project, observe, compiled_by):
    command, second = "python -S -c 'import m'", (int(time.time()) + 100) * 10**9

    def edit(text, tenths):
        os.utime(project.write("m.py", text), ns=(second + tenths * 10**8,) * 2)

    project.write(".gitignore", "__pycache__")
    project.manifest({"t": command}, observe=observe)
    project.write("m.py", "pass")
    assert "before" in compiled_by or project.doit("ci").code == 0
    edit("assert 1", 1)
    if compiled_by == "a task":
        assert project.doit("ci").code == 0
    else:
        subprocess.run(command, shell=True, cwd=project.root, env=project.env, check=True)
    edit("assert 0", 9)
    if "before" in compiled_by:  # it passes, as it would by hand
        assert "not stored: m.py changed" in project.doit("ci").out
    assert project.doit("ci").code == 1


# Pauses while the file NAME.hold exists, so that races need no sleeps. That file is in a cache,
# or the change to it would be what keeps a result from being stored.
RACER = """
    at=~/__pycache__
    pause() { touch "$at/$1.reached"; while [ -e "$at/$1.hold" ]; do sleep 0.01; done; }
    mkdir -p dist
    pause before
    cat source > dist/out
    pause after
    echo end >> dist/out
"""


@pytest.fixture(params=MODES)
def racer(project, request):
    (project.box / "home/__pycache__").mkdir()
    project.write({"task.sh": RACER, "source": "one\n", ".gitignore": "dist\n"})
    project.manifest({"build": {"run": "sh task.sh", "outputs": "dist/out"}}, observe=request.param)
    return project


def hold(p, *points):
    for point in points:
        (p.box / f"home/__pycache__/{point}.reached").unlink(missing_ok=True)
        (p.box / f"home/__pycache__/{point}.hold").touch()


def reach(p, point):
    wait_for((p.box / f"home/__pycache__/{point}.reached").exists)


def release(p, point):
    (p.box / f"home/__pycache__/{point}.hold").unlink()


def test_an_edit_that_is_reverted_during_the_run(racer):
    hold(racer, "before", "after")
    process = racer.start("doit", "ci")
    reach(racer, "before")
    racer.write("source", "transient\n")
    release(racer, "before")
    reach(racer, "after")
    racer.write("source", "one\n")
    release(racer, "after")
    assert "not stored: source changed while it ran" in racer.finish(process).out
    assert racer.doit("ci").ran == ["build"]
    assert racer.read("dist/out") == "one\nend\n"


def test_an_edit_that_is_reverted_after_the_run(racer):
    hold(racer, "before")
    process = racer.start("doit", "ci")
    reach(racer, "before")
    racer.write("source", "transient\n")
    release(racer, "before")
    racer.finish(process)
    racer.write("source", "one\n")
    racer.doit("ci")
    assert racer.read("dist/out") == "one\nend\n"


def test_an_edit_after_the_file_was_read(racer):
    hold(racer, "after")
    process = racer.start("doit", "ci")
    reach(racer, "after")
    racer.write("source", "late\n")
    release(racer, "after")
    racer.finish(process)
    racer.doit("ci")
    assert racer.read("dist/out") == "late\nend\n"


def test_sigkill_in_a_task_then_the_input_reverted(racer):
    racer.doit("ci")
    racer.write("source", "two\n")
    hold(racer, "after")
    process = racer.start("doit", "ci")
    reach(racer, "after")
    for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]:
        with suppress(psutil.NoSuchProcess):  # the supervisor is ending them too
            member.kill()
    assert racer.finish(process).record["status"] == "unfinished"
    release(racer, "after")
    racer.write("source", "one\n")
    assert racer.doit("ci").having("reused") == ["build"]
    assert racer.read("dist/out") == "one\nend\n"


def test_a_second_run_waits_for_the_first(racer):
    hold(racer, "after")
    first = racer.start("doit", "ci")
    reach(racer, "after")
    second = racer.start("doit", "ci")
    assert "waiting for another run" in second.stdout.readline()
    release(racer, "after")
    assert [racer.finish(first).code, racer.finish(second).code] == [0, 0]
    (racer.root / "dist/out").unlink()
    assert racer.doit("ci").code == 0
    assert racer.read("dist/out") == "one\nend\n"


def test_a_damaged_cache_is_a_miss_and_is_repaired(racer):
    racer.doit("ci")
    for part in ("blobs", "records"):
        for entry in (racer.box / "cache/v1" / part).iterdir():
            os.truncate(entry, entry.stat().st_size // 2)
        (racer.root / "dist/out").unlink()
        assert racer.doit("ci").ran == ["build"]
        assert racer.read("dist/out") == "one\nend\n"
    (racer.root / "dist/out").unlink()
    (racer.root / ".gatewright/state").write_bytes(b"junk")
    assert racer.doit("ci").having("reused") == ["build"]


def test_an_edit_shows_once_the_stamps_are_trusted(project):
    """Stamps under two seconds old are never trusted, so the other tests do not reach this path."""
    files = {f"src/d{n // 500}/f{n}": f"{n:04}" for n in range(9000)}
    project.write(files)
    tasks = {f"t{n}": f"cat src/d{n % 18}/* > /dev/null" for n in range(102)}
    project.manifest(tasks | {"whole": {"run": "true", "observe": False}})
    assert project.doit("ci", "-n", "2").code == 0
    time.sleep(max(0, 2.1 - (time.time() - (project.root / "dodo.py").stat().st_ctime)))
    (project.root / ".gatewright/state").unlink()
    assert project.doit("ci", "-n", "2").ran == []
    before = (project.root / "src/d17/f8999").stat()
    os.utime(project.write("src/d17/f8999", "edit"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert {"t17", "t35", "whole"} <= set(project.doit("ci", "-n", "2").ran)
