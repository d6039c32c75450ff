"""What the tracer sees, and what is made of it."""

import re
import socket
from pathlib import Path

import pytest

from gatewright.workspace.observe import seccomp
from harness import Project, needs_observation, require, unavailable

pytestmark = needs_observation
PYTHON = "python -IS"


def test_only_what_was_read_counts(project):
    project.write(
        {
            "docs/guide": "",
            "src/a": "",
            "src/b": "",
            "tests/a.sh": ". src/a",
            "tests/b.sh": ". src/b",
        }
    )
    project.manifest({"lint": "cat src/*", "test": {"each": "tests/*.sh", "run": 'sh "$FILE"'}})
    project.doit("ci")
    project.write("docs/guide", "edit")
    assert project.doit("ci").ran == []
    project.write({"src/b": "true", "tests/c.sh": ""})
    result = project.doit("ci")
    assert result.ran == ["lint", "test:tests/b.sh", "test:tests/c.sh"]
    assert result.task("lint")["key"] == "observed"


def test_pytest_is_keyed_on_the_files_that_its_tests_reach(project):
    sized = "import os\ndef test_b(): assert os.path.getsize('sized') < 9"
    project.write({"tests/test_a.py": "def test_a(): pass", "tests/test_b.py": sized})
    project.write({"README.md": "", "sized": "", "pytest.ini": ""})
    run = {"each": "tests/test_*.py", "run": 'pytest "$FILE"'}
    project.manifest({"test": run | {"env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}}})
    assert project.doit("ci").code == 0
    project.write({"README.md": "edit", "tests/test_a.py": "def test_a(): assert 1"})
    project.write("tests/.test_b.py.swp")
    assert project.doit("ci").ran == ["test:tests/test_a.py"]
    project.write("sized", "now too long")
    assert project.doit("ci").ran == ["test:tests/test_b.py"]


def test_a_commit_reruns_only_what_asked_git_for_one(project):
    require("cargo")
    package = '[package]\nname = "a"\nversion = "0.1.0"\n'
    project.write({"Cargo.toml": package, "src/lib.rs": "", "build.rs": "fn main() {}"})
    project.write(".gitignore", "target\nCargo.lock")
    commands = {"cargo": "cargo check --offline", "config": "git config core.bare"}
    project.manifest(commands | {"head": "git rev-parse HEAD"})
    project.commit()
    project.git("pack-refs", "--all")
    assert project.doit("ci").code == 0
    for _ in ("packed", "loose"):
        project.commit()
        assert project.doit("ci").ran == ["head"]
    for ref in ("HEAD~", "main~2"):
        project.git("checkout", "-q", "--detach", ref)
        assert "head" in project.doit("ci").ran


@pytest.mark.parametrize("outputs", [[], ["dist"]])
def test_a_forgotten_needs_costs_a_second_run_and_not_the_verdict(project, outputs):
    project.write({"src": "good", "dist/out": "good", ".gitignore": "dist"})
    tasks = {
        "check": "grep good dist/out",
        "ship": {"run": "echo >> ~/shipped", "needs": "check", "cache": False},
        "build": {"run": "mkdir -p dist; cp src dist/out", "outputs": outputs, "needs": "first"},
        "first": "true",
    }
    project.manifest(tasks)
    assert project.doit("check").code == project.doit("ci", "-n1").code == 0
    project.write("src", "bad")
    result = project.doit("ci", "-n1")
    assert (result.having("failed"), result.having("blocked")) == (["check"], ["ship"])
    assert "build then wrote dist/out; add `needs: build`" in result.out
    for good in ("good again", "good as well"):
        project.write("src", good)
        (project.box / "home/shipped").unlink()
        assert project.doit("ci", "-n1").code == 0
        assert (project.box / "home/shipped").read_text() == "\n"


def test_a_folder_that_another_task_makes_later_is_noticed(project):
    project.manifest({"none": "! test -e made", "make": "mkdir -p made/deep; touch made/deep/a"})
    assert project.doit("ci", "-n1").having("failed") == ["none"]


def test_tasks_that_keep_changing_each_others_files_fail(project):
    project.write({"a": "", "b": ""})
    project.manifest({"a": "echo $(cat b)+ > a", "b": "echo $(cat a)+ > b"})
    result = project.doit("ci", "-n1")
    assert result.code == 1 and "keeps changing that [task/unordered]" in result.out


def test_a_later_task_may_change_what_an_earlier_one_read(project):
    project.write("file", "before")
    project.manifest({"a": "grep before file", "b": {"run": "echo after > file", "needs": "a"}})
    result = project.doit("ci")
    assert result.code == 0 and "again" not in result.out


def test_declared_inputs_add_to_reads_and_strays_are_named(project):
    project.write({"src/a": "", "unread": "", "config": "", "notes.md": ""})
    project.manifest(
        {"t": {"run": "ls; cat src/a config *.md", "inputs": ["src", "unread", "!*.md"]}}
    )
    assert project.doit("ci").task("t")["notes"] == ["it read files outside its `inputs`: config"]
    project.write({"notes.md": "edit", "new.md": ""})
    assert project.doit("ci").ran == []
    for name in ("unread", "config"):
        project.write(name, "edit")
        assert project.doit("ci").task("t")["reason"] == f"{name} changed"


def test_own_files_caches_and_by_products_are_not_inputs(project):
    tool = """
        mkdir -p .tool_cache __pycache__; touch .tool_cache/CACHEDIR.TAG
        cat .tool_cache/* __pycache__/* 2>/dev/null
        echo $$ | tee .tool_cache/n __pycache__/n .coverage
        t=$(mktemp -d); echo x > $t/x; cat $t/x $t/absent; ls $t; mv $t $t.2; cat $t.2/x; rm -r $t.2
    """
    project.write({"tool.sh": tool, ".gitignore": "*.log\nbuild\n"})
    tasks = {
        "look": "ls -A",
        "tool": {"run": "sh tool.sh", "after": "look"},
        "litter": {
            "run": "echo > a.log; mkdir build.tmp; echo > build.tmp/x; mv build.tmp build",
            "after": "tool",
        },
    }
    project.manifest(tasks)
    project.doit("ci")
    project.write({".tool_cache/n": "other", "__pycache__/n": "other", ".coverage": "other"})
    assert project.doit("ci").ran == []
    (project.root / "build/x").unlink()
    project.write("mine.log")
    assert project.doit("ci").ran == ["litter", "look"]


def test_an_ignored_folder_that_appears_during_a_task_does_not_cost_its_result(project):
    wait = "until [ -e ~/__pycache__/{} ]; do sleep 0.01; done"
    project.write({".gitignore": "dist\n", "../home/__pycache__/x": ""})
    tasks = {
        "look": f"ls; touch ~/__pycache__/listed; {wait.format('made')}",
        "build": f"{wait.format('listed')}; mkdir dist; touch dist/a ~/__pycache__/made; sleep 0.3",
    }
    project.manifest(tasks)
    project.doit("ci", "-n", "2")
    assert project.doit("ci").ran == []


def test_a_dependant_is_keyed_on_what_it_reads_and_on_cargos_build_cache(project):
    project.write({"src": "one", "Cargo.toml": "", ".gitignore": "target\n"})
    tasks = {
        "lint": "cat src; mkdir -p node_modules/.cache",
        "test": {"run": "true", "needs": "lint"},
        "look": {"run": "ls", "after": "lint", "manual": True},
        "build": "mkdir -p target/debug/deps; cp src target/debug/deps/suite",
        "suite": {"run": "cat target/debug/deps/suite", "needs": "build"},
    }
    project.manifest(tasks)
    project.doit("ci", "look")
    (project.root / "node_modules/.cache").rmdir()
    (project.root / "node_modules").rmdir()
    assert project.doit("look").ran == []
    project.write({"src": "two", "Cargo.toml": "#"})
    assert project.doit("ci").ran == ["build", "lint", "suite"]


def test_ignored_products_count_in_a_listing_only_for_a_dependant(project):
    project.write({"names": "a.o", ".gitignore": "*.o\nbuild\n"})
    sharing = "mkdir -p build; ls build; sleep 0.1; echo > build/$N"
    tasks = {
        "compile": "touch $(cat names)",
        "link": {"run": "ls *.o", "needs": "compile"},
        "share": {"run": sharing, "matrix": {"N": [1, 2]}, "outputs": "build/$N"},
    }
    project.manifest(tasks)
    project.doit("ci", "-n", "3")
    assert project.doit("ci").ran == []
    project.write("names", "a.o b.o")
    assert project.doit("ci").ran == ["compile", "link"]


def test_keys_do_not_depend_on_the_checkout_or_home(tmp_path):
    results = []
    for box in (tmp_path / "one", tmp_path / "two/deeper"):
        project = Project(box)
        project.env["GATEWRIGHT_CACHE_DIR"] = str(tmp_path / "cache")
        project.env["PATH"] = f"{project.root}/bin:{box}/home/.local/bin:{project.env['PATH']}"
        (box / "home/.toolrc").write_text("settings")
        project.write("paths", f"{project.root}/src {box}/home")
        project.manifest({"t": "cat ~/.toolrc paths; realpath paths"})
        results.append(project.doit("ci").ran)
    assert results == [["t"], []]


def test_what_lies_around_another_checkout_counts(project):
    search = 'd=$PWD; until [ "$d" = / ]; do cat $d/tool.toml; d=$(dirname $d); done; true'
    project.manifest({"upwards": search, "beside": "cat ../sibling/file"})
    project.write(
        {"../sibling/file": "one", "../a/b/c/d/e/f/g/h/sibling/file": "two", "../a/tool.toml": ""}
    )
    project.commit()
    project.doit("ci")
    assert project.clone("twin").doit("ci").ran == []
    assert project.clone("a/b/c/d/e/f/g/h/clone").doit("ci").ran == ["beside", "upwards"]


def test_talking_to_a_stranger_prevents_reuse(project):
    talk = """
        import socket, sys
        family, address = socket.AF_UNIX, sys.argv[1]
        if address.isdigit():
            family, address = socket.AF_INET, ("127.0.0.1", int(address))
        if "own" in sys.argv:
            server = socket.socket(family); server.bind(address); server.listen()
            address = server.getsockname()
        socket.socket(family).connect_ex(address)
    """
    project.write("talk.py", talk)
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(project.root)  # a socket's path must be short
            unix.bind("daemon.sock")
        unix.listen()
        port = tcp.getsockname()[1]
        words = {
            "tcp": port,
            "unix": "daemon.sock",
            "own-tcp": "0 own",
            "own-unix": "own.sock own",
            "nobody": "none.sock",
        }
        tasks = {name: f"{PYTHON} talk.py {argument}" for name, argument in words.items()}
        project.manifest(tasks | {"vouched": {"run": tasks["tcp"], "cache": True}})
        assert project.doit("ci").code == 0
        result = project.doit("ci")
    assert result.ran == ["tcp", "unix"]
    assert f"talked to a server that it did not start (port {port})" in result.task("tcp")["reason"]
    assert "daemon.sock" in result.task("unix")["reason"]


def test_a_counter_outside_the_repository_prevents_reuse(project):
    (project.box / "home/n").write_text("0")
    project.manifest({"count": "n=$(cat ~/n); echo $((n + 1)) > ~/n", "append": "echo >> ~/log"})
    project.doit("ci")
    assert project.doit("ci").ran == ["count"]


def test_the_rarer_calls_are_seen(project):
    require("cc")
    calls = {
        "openat2": 'long how[3] = {0}; syscall(437, AT_FDCWD, "f", how, sizeof how);',
        "dirfd": 'faccessat(open(".", O_RDONLY), "f", R_OK, 0);',
        "fchdir": 'int d = open(".", O_RDONLY); chdir("/"); open("x", 0); fchdir(d); open("f", 0);',
        "proc": 'open("/proc/self/cwd/f", O_RDONLY);',
        "hard-link": 'link("f", "g"); open("g", O_RDONLY); unlink("g");',
        "update": 'open("f", O_RDWR);',
        "chmod": 'chmod("f", 0644); open("f", O_RDONLY);',
        "bad-pointer": 'syscall(SYS_openat, AT_FDCWD, 8, 0); open("f", O_RDONLY);',
        "ring": "syscall(425, 0, 0);",
    }
    body = "".join(f'if (!strcmp(v[1], "{name}")) {{ {code} }}\n' for name, code in calls.items())
    headers = "".join(
        f"#include <{h}.h>\n" for h in ("fcntl", "string", "unistd", "sys/stat", "sys/syscall")
    )
    project.write({"calls.c": f"{headers}int main(int c, char **v) {{ {body} }}", "f": "one"})
    tasks = {name: {"run": f"./calls {name}", "needs": "cc", "lock": "f"} for name in calls}
    project.manifest(tasks | {"cc": {"run": "cc -w -o calls calls.c", "outputs": "calls"}})
    assert project.doit("ci").code == 0
    result = project.doit("ci")
    assert result.ran == ["ring"] and "io_uring" in result.task("ring")["reason"]
    project.write("f", "two")
    assert project.doit("ci").ran == sorted(calls)


def test_signals_do_not_change_a_result(project):
    ticking = """
        import os, signal
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
        found = all(os.path.exists("dodo.py") for _ in range(20000))
        signal.setitimer(signal.ITIMER_REAL, 0)
        raise SystemExit(not found)
    """
    project.write("ticking.py", ticking)
    jobs = "for n in $(seq 300); do true & true & test -f dodo.py || exit 1; done; wait"
    project.manifest({"shell": jobs, "timer": f"{PYTHON} ticking.py"})
    result = project.doit("ci")
    assert result.code == 0 and result.task("shell")["key"] == "observed"


def test_a_nested_run_and_sudo_fall_back_to_the_conservative_key(project):
    tasks = {"outer": "doit info inner; doit inner", "inner": {"run": "echo in", "manual": True}}
    project.manifest(tasks | {"root": {"run": "true || sudo true", "manual": True}})
    result = project.doit("outer")
    assert result.code == 0 and "conservative, as this system cannot observe" in result.out
    assert result.task("inner")["status"] == "unselected"
    assert "conservative, as it gains privileges" in project.doit("info", "root").out


@pytest.mark.parametrize(
    ("column", "header"), [(0, "*/asm/unistd_64.h"), (1, "asm-generic/unistd.h")]
)
def test_the_call_numbers_are_the_kernels(column, header):
    paths = list(Path("/usr/include").glob(header))
    if not paths:
        (unavailable if column else pytest.skip)("the kernel's headers are not installed")
    text = paths[0].read_text().replace("__NR3264_fstatat 79", "__NR_newfstatat 79")
    known = {name: int(n) for name, n in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", text)}
    ours = {name: numbers[column] for name, numbers in seccomp.NUMBERS.items() if name in known}
    ours = {name: number for name, number in ours.items() if number is not None}
    assert len(ours) > 25 and ours == {name: known[name] for name in ours}
