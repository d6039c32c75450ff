"""doit's command line and commands, and tasks written in dodo.py."""

import signal

import psutil
import pytest

from gatewright.engine import flags
from gatewright.model.findings import Refusal
from harness import Project, wait_for

TASKS = """
    lint: {run: "true", description: Check the style}
    test:unit: {run: "printf '[%s]' unit", needs: lint}
    test:slow: {run: 'printf "[%s]" "$@" slow'}
    test:huge: {run: "false", manual: true}
    build: {run: date +%s > out, outputs: out}
"""


def test_selection_and_arguments(project):
    project.manifest(TASKS)
    result = project.doit("test", "-v", "2", "--", "-k", "a=b c", "--force")
    assert result.ran == ["lint", "test:slow", "test:unit"]
    assert "[unit][-k][a=b c][--force]" in result.out and "[-k][a=b c][--force][slow]" in result.out
    assert project.doit("test").ran == ["test:slow", "test:unit"]
    assert project.doit("lint", "build", "lint", "test:h*", "-n", "2").ran == ["build", "test:huge"]
    assert project.read("out").strip().isdigit()
    assert project.doit().record["selected"] == ["ci"]


def test_running_from_a_folder_below(project):
    project.manifest(TASKS)
    below = Project(project.box, "repo/below", git=False)
    result = below.gatewright("run", "--force", "test:slow", "--", "-k", "a=b")
    assert result.code == 0 and "[-k][a=b][slow]" in result.out
    assert not list(below.root.iterdir())
    assert Project(project.box, "other").gatewright("run").code == 3


@pytest.mark.parametrize(
    ("word", "message"), [("SLOW=1", "pass_env: SLOW"), ("--base=mian", "names no commit: 'mian'")]
)
def test_a_word_that_would_have_no_effect_is_refused(project, word, message):
    project.manifest(TASKS)
    project.commit()
    result = project.doit("lint", word)
    assert result.code == 3 and message in result.out


def test_a_wrong_command_line_exits_3_and_replaces_the_green_record(project):
    project.manifest(TASKS)
    project.doit("lint")
    result = project.doit("nomatch*")
    assert (result.code, result.record["status"]) == (3, "invalid")
    assert "did you mean 'lint'?" in project.doit("lnit").out
    assert project.doit("ignore", "lint").code == 3
    result = project.doit("ci", "--help")
    assert result.code == 0 and "--fail-fast" in result.out
    assert "--fail-fast" in project.doit("help", "run").out
    project.manifest({"only": {"run": "true", "manual": True}})
    assert project.doit("ci").code == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--forse", "did you mean '--force'?"),
        ("-n many", "-n takes a whole number, not 'many'"),
        ("--base", "--base takes a value"),
        ("--force=1", "--force takes no value"),
        ("--shard 3/2", "I from 1 to N"),
    ],
)
def test_wrong_flags(words, message):
    with pytest.raises(Refusal) as refusal:
        flags.parse(words.split(), lambda name, rest: rest)
    assert message in str(refusal.value)


def test_flags_stand_anywhere():
    parsed = flags.parse(
        ["-n3", "a", "--base=x", "v=1", "b", "-c", "--shard", "1/2"], lambda n, rest: rest
    )
    assert parsed == flags.Flags(("a", "b"), jobs=3, base="x", shard=(1, 2))


def test_list_info_clean_and_forget(project):
    project.manifest(TASKS)
    project.doit("build", "test:slow")
    listed = {row.split()[1]: row for row in project.doit("list", "-s").out.splitlines()}
    assert listed["lint"].startswith("R") and listed["lint"].endswith("Check the style")
    assert listed["build"].startswith("U") and listed["test:huge"].endswith("(manual)")
    info = project.doit("info", "build")
    assert info.code == 0 and "up-to-date" in info.out
    assert "test:unit: it depends on lint" in project.doit("info", "test").out
    project.doit("test:slow", "--", "other")
    assert project.doit("info", "test:slow", RUSTFLAGS="1", CC="1").out.count(" changed\n") == 2
    assert project.doit("info", "biuld").code == 3
    assert "removing 'out'" in project.doit("clean", "-n").out and (project.root / "out").exists()
    assert project.doit("clean", "build").code == 0 and not (project.root / "out").exists()
    assert project.doit("forget", "test").code == 0
    result = project.doit("build", "test:slow")
    assert result.ran == ["test:slow"] and result.task("test:slow")["reason"] == "it was forgotten"
    project.doit("clean", "--forget")
    assert project.doit("build").ran == ["build"]
    project.doit("forget")
    assert project.doit("info", "build").code == 1
    assert not list(project.root.glob(".doit.db*"))


DODO = """
    from pathlib import Path
    DOIT_CONFIG = {"verbosity": 0}

    def task_generate():
        "Make the data"
        def write():
            print("generating")
            Path("data").write_text(Path("seed").read_text())
        return {"actions": [write], "file_dep": ["seed"], "targets": ["data"], "clean": True}

    def task_package():
        return {"actions": ["cp built packaged"], "file_dep": ["built"], "setup": ["_server"]}

    def task__server():
        return {"actions": ["touch up"], "teardown": ["mv up down"], "task_dep": ["li*"]}

    def task_greet():
        who = {"name": "who", "long": "who", "default": "world"}
        return {"actions": ["echo hello %(who)s"], "params": [who], "meta": {"manual": True}}

    def task_broken():
        yield {"name": "one", "actions": [lambda: 1 / 0], "meta": {"manual": True}}
"""


def test_dodo_tasks_mix_with_declared_ones(project):
    project.write({"dodo.py": DODO.replace("def task_broken", "def broken"), "seed": "one"})
    build = {"run": "cp data built", "needs": "generate", "outputs": "built"}
    project.manifest({"build": build, "lint": "true"})
    result = project.doit("ci")
    assert result.ran == ["build", "generate", "lint", "package"], result.out
    assert project.read("packaged") == "one" and (project.root / "down").exists()
    assert project.read(result.task("generate")["log"]) == "generating\n"
    assert project.doit("ci").ran == []
    project.write("seed", "two")
    assert project.doit("package").code == 0 and project.read("packaged") == "two"
    assert project.doit("data", "--force").ran == ["generate"]
    assert "hello you" in project.doit("greet", "--who", "you").out
    assert "Make the data" in project.doit("list").out
    assert "up-to-date" in project.doit("info", "generate").out
    assert "generate" in project.gatewright("graph").out


def test_a_dodo_task_that_fails_blocks_its_dependants(project):
    project.write(
        "dodo.py",
        DODO.split("    def task_generate")[0] + DODO[DODO.index("    def task_broken") :],
    )
    project.manifest({"after": {"run": "true", "needs": "broken"}})
    result = project.doit("after")
    assert result.code == 1 and result.having("blocked") == ["after"]
    assert "ZeroDivisionError" in result.task("broken:one")["findings"][0]["message"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n\nundefined", "dodo.py:3: NameError"),
        ("def task_x(): return {'actoins': []}", "dodo/invalid"),
        ("def task_x(): return {'actions': [], 'task_dep': ['lnit']}", "did you mean 'lint'?"),
        ("def task_x(): return {'actions': [], 'task_dep': ['ci']}", "wait for each other"),
        ("def task_lint(): return {'actions': []}", "'lint' is also a task in dodo.py"),
    ],
)
def test_a_wrong_dodo_is_named(project, source, message):
    project.write("dodo.py", source.encode())
    project.manifest({"lint": "true"})
    result = project.doit("ci")
    assert result.code == 3 and message in result.out


def test_the_repositorys_modules_serve_its_actions_and_not_us(project):
    project.manifest({"nap": "sleep 0.2"})
    project.write(dict.fromkeys(["yaml.py", "psutil.py", "jsonschema.py"], "theirs = True"))
    project.write("colorsys.py", "theirs = True")
    action = "lambda: __import__('colorsys').theirs"
    project.write("dodo.py", f"def task_own():\n    return {{'actions': [{action}]}}")
    assert project.doit("ci").having("passed") == ["nap", "own"]


def test_a_signal_ends_a_dodo_task(project):
    project.write(
        "dodo.py", "def task_x(): return {'actions': ['echo $$ > p; mv p pid; exec sleep 100']}"
    )
    project.manifest({"lint": "true"})
    process = project.start("doit", "x")
    wait_for((project.root / "pid").exists)
    sleeper = psutil.Process(int(project.read("pid")))
    process.send_signal(signal.SIGTERM)
    assert project.finish(process).code == 143
    wait_for(lambda: not sleeper.is_running() or sleeper.status() == "zombie")
