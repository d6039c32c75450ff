"""Outputs, products and the store, through `doit`."""

import os
import shutil
import stat

import pytest

from harness import Project, needs_observation

both = pytest.mark.parametrize(
    "observe",
    [
        pytest.param(True, marks=needs_observation, id="observed"),
        pytest.param(False, id="unobserved"),
    ],
)


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@both
def test_an_earlier_commit_a_clone_and_a_worktree_all_hit(project, observe):
    project.write({"src/a": "one", ".gitignore": "dist\n"})
    build = {"run": "ls . src; mkdir -p dist; cp src/a dist", "outputs": "dist"}
    project.manifest(
        {"build": build, "test": {"run": "cat dist/a", "needs": "build"}}, observe=observe
    )
    first = project.commit()
    project.doit("ci")
    project.write("src/a", "two")
    project.commit()
    result = project.doit("ci")
    assert result.task("build")["reason"] == "src/a changed"
    project.git("checkout", "-q", first)
    project.git("worktree", "add", "-q", "../tree", "main")
    worktree = Project(project.box, "tree")
    for place, text in ((project, "one"), (project.clone(), "one"), (worktree, "two")):
        result = place.doit("ci")
        assert result.having("reused") == ["build", "test"], result.out
        assert place.read("dist/a") == place.read(result.task("test")["log"]) == text


def test_a_hit_leaves_exactly_the_stored_outputs(project):
    script = """
        mkdir -p dist/empty dist/deep; cd dist
        echo 1 > deep/run; chmod 750 deep/run; echo 2 > locked; chmod 444 locked; ln -s locked link
        echo 3 > "$(printf 'odd \\n\\377*[name')"
    """
    project.write({"make.sh": script, ".gitignore": "dist\n", "dist/kept": "tracked", "other": ""})
    project.manifest({"build": {"run": "sh make.sh", "outputs": "dist/**"}})
    project.git("add", "-f", "dist/kept")
    project.doit("ci")
    dist, made = project.root / "dist", listing(project.root / "dist")
    shutil.rmtree(dist / "deep")
    for name in ("link", "locked"):
        (dist / name).unlink()
    (dist / "empty").rmdir()
    project.write({"dist/left/over": "", "dist/link/folder": "", "dist/deep": "a file"})
    assert project.doit("ci").having("reused") == ["build"]
    assert listing(dist) == made and "kept" in made and "empty" in made
    assert stat.S_IMODE((dist / "deep/run").stat().st_mode) == 0o750
    assert stat.S_IMODE((dist / "locked").stat().st_mode) == 0o444
    assert os.readlink(dist / "link") == "locked"
    project.write("dist/kept", "edited by hand")
    assert project.doit("ci").ran == ["build"]
    assert project.read("dist/kept") == "edited by hand"


def test_an_unknown_file_among_the_outputs_is_moved_aside(project):
    project.write("out/notes.md", "mine")
    project.manifest({"build": {"run": "mkdir -p out; touch out/made", "outputs": "out"}})
    assert "out/notes.md is an output, so it was moved" in project.doit("ci").out
    assert listing(project.root / "out") == ["made"]
    project.write("out/notes.md", "mine too")
    assert "out/notes.md is an output" in project.doit("ci").task("build")["notes"][0]
    project.write({"out/tracked": "", "out/own.log": "ignored", ".gitignore": "*.log"})
    project.git("add", "out/tracked")
    assert "out/own.log is an output" in project.doit("clean").out
    saved = project.root.glob(".gatewright/displaced/*/out/*")
    assert sorted(path.read_text() for path in saved) == ["ignored", "mine", "mine too"]


@pytest.mark.parametrize("command", ["ci", "clean", "--force"])
def test_an_output_that_was_edited_by_hand_is_moved_aside(project, command):
    project.manifest({"build": {"run": "echo made > out", "outputs": "out"}})
    project.doit("ci")
    assert "moved" not in project.doit("--force").out
    project.write("out", "mine")
    assert "out is an output, so it was moved" in project.doit(command).out
    assert [p.read_text() for p in project.root.glob(".gatewright/displaced/*/out")] == ["mine"]


def test_what_a_worktree_among_the_outputs_tracks_stays(project):
    project.write({".gitignore": "site", "CNAME": "committed"})
    project.write({"tsconfig.json": "{}", "a.tsbuildinfo": ""})
    project.manifest({"build": {"run": "touch site/index.html", "outputs": "site"}})
    project.commit()
    project.git("worktree", "add", "-q", "site")
    project.write("site/CNAME", "edited")
    assert [project.doit("ci").ran for _ in "12"] == [["build"], []]
    assert (project.root / "site/a.tsbuildinfo").exists()
    project.doit("clean")
    assert project.read("site/CNAME") == "edited" and "index.html" not in listing(
        project.root / "site"
    )


@both
def test_a_folder_that_a_glob_matches_stands_for_its_contents(project, observe):
    project.write({"p/a/src/x": "1", ".gitignore": "dist"})
    build = {"run": "mkdir -p p/a/dist; cp p/a/src/x p/a/dist", "outputs": "p/*/dist"}
    project.manifest({"build": build | {"inputs": "p/*"}}, observe=observe)
    project.doit("ci")
    shutil.rmtree(project.root / "p/a/dist")
    assert project.doit("ci").ran == [] and project.read("p/a/dist/x") == "1"
    project.write("p/a/src/x", "2")
    assert project.doit("ci").task("build")["reason"] == "p/a/src/x changed"


@both
@pytest.mark.parametrize("product", ["dist/app", "target/debug/app"])
def test_a_dependant_never_meets_left_overs(project, observe, product):
    project.write({"src": "one", ".gitignore": "dist\ntarget\n"})
    build = f"mkdir -p dist target/debug; touch target/CACHEDIR.TAG; cp src {product}"
    check = {"run": f"cmp src {product}", "needs": "build", "cache": False}
    project.manifest({"build": build, "check": check}, observe=observe)
    assert project.doit("ci").code == 0
    assert project.doit("ci").having("reused") == ["build"]
    project.write("src", "two")
    project.doit("ci")
    project.write("src", "one")
    result = project.doit("ci")
    assert result.code == 0
    assert result.task("build")["reason"] == f"{product}, which it makes, is not as it left it"
    (project.root / product).unlink()
    assert project.doit("ci").task("build")["reason"] == f"{product}, which it makes, is missing"


@both
def test_a_tool_that_trusts_mtimes_sees_a_file_that_changed_under_an_old_one(project, observe):
    make = "mkdir -p __pycache__; [ __pycache__/built -nt src ] || cp src __pycache__/built"
    project.write({"src": "good", "spare": "bad"})
    for name in ("src", "spare"):
        os.utime(project.root / name, (1, 1))
    project.manifest({"test": f"{make}; grep good __pycache__/built"}, observe=observe)
    assert project.doit("ci").code == 0
    (project.root / "spare").rename(project.root / "src")
    assert project.doit("ci").code == 1


@both
def test_a_formatter_that_changed_a_file_is_not_stored(project, observe):
    project.write("a.txt", "messy")
    tasks = {
        "fmt": "sed -i s/messy/clean/ a.txt",
        "lint": {"run": "grep clean a.txt", "needs": "fmt"},
    }
    project.manifest(tasks, observe=observe)
    assert "fmt: not stored: a.txt changed while it ran" in project.doit("ci").out
    project.write("a.txt", "messy")
    result = project.doit("ci")
    assert result.code == 0 and "fmt" in result.ran
    assert project.read("a.txt") == "clean"


def test_an_ignored_file_that_an_unobserved_task_keeps_writing_is_its_product(project):
    project.write({".gitignore": "made\n", "made": "by hand"})
    project.manifest({"build": "echo built > made"}, observe=False)
    assert "not stored: made changed" in project.doit("ci").out
    assert "not stored" not in project.doit("ci").out
    project.doit("ci")
    assert project.doit("ci").ran == []


@both
def test_a_generated_file_is_hashed_after_its_maker_ends(project, observe):
    project.write({"schema": "one\n# a", "src/main": ""})
    generate = {"run": "head -1 schema > src/gen", "inputs": "schema", "outputs": "src/gen"}
    use = {"run": "cp src/gen copy", "inputs": "src/**", "outputs": "copy", "needs": "gen"}
    project.manifest({"gen": generate, "use": use}, observe=observe)
    project.doit("ci")
    project.write("schema", "one\n# b")
    assert project.doit("ci").ran == ["gen"]
    project.write("schema", "two\n")
    assert project.doit("ci").ran == ["gen", "use"]
    assert project.read("copy") == "two\n"


def test_declared_inputs_narrow_an_unobserved_task_and_follow_links(project):
    project.write({"src/a": "", "docs/a": "", "data/real": "one", "src/a.md": ""})
    (project.root / "src/link").symlink_to("../data/real")
    tasks = {
        "some": {"run": "true", "inputs": ["$code", "!**/*.md"]},
        "most": {"run": "true", "inputs": "!docs"},
    }
    project.manifest(tasks, observe=False, files={"code": ["src"]})
    project.doit("ci")
    project.write("docs/a", "edit")
    assert project.doit("ci").ran == []
    project.write("src/a.md", "edit")
    assert project.doit("ci").ran == ["most"]
    (project.root / "src/empty").mkdir()
    assert project.doit("ci").task("some")["reason"] == "src/empty was added"
    project.write("data/real", "two")
    assert project.doit("ci").task("some")["reason"] == "data/real changed"


def test_an_output_that_embeds_the_checkout_stays_in_it(project):
    project.write(".gitignore", "*.out\n")
    tasks = {
        "bound": {"run": "pwd > a.out", "outputs": "a.out"},
        "free": {"run": "pwd; echo > b.out", "outputs": "b.out"},
    }
    project.manifest(tasks)
    project.commit()
    project.doit("ci")
    assert project.doit("ci").ran == []
    clone = project.clone()
    result = clone.doit("ci")
    assert result.ran == ["bound"]
    assert result.task("bound")["reason"] == "the checkout's path changed"
    assert clone.read("a.out") == f"{clone.root}\n"


def test_a_failure_is_not_stored_and_refutes_an_earlier_pass(project):
    project.manifest({"flaky": {"run": 'test -z "$BREAK"', "secrets": "BREAK"}})
    project.doit("ci")
    assert project.doit("ci", "--force", BREAK="yes-please").code == 1
    assert project.doit("ci", BREAK="yes-please").code == 1


def test_a_cache_that_cannot_be_written_costs_only_reuse(project):
    (project.box / "cache").write_text("a file where the folder should be")
    project.manifest({"a": {"run": "echo a > out", "outputs": "out"}, "b": "true"})
    result = project.doit("ci")
    assert result.code == 0 and result.out.count("not stored: the cache failed") == 2


def test_secrets_reach_no_log_record_or_cache(project):
    tasks = {
        "shout": {
            "run": 'printf %s "$KEY" | head -c 4; printf %s "$KEY" | tail -c +5',
            "secrets": "KEY",
        },
        "save": {"run": 'echo "$KEY" > saved', "secrets": "KEY", "outputs": "saved"},
        "repeat": {"run": "cat saved; exit 1", "needs": "save"},
    }
    project.manifest(tasks)
    result = project.doit("ci", "-v", "2", KEY="hunter2-hunter3")
    assert project.read(result.task("shout")["log"]) == "***"
    assert "the output saved holds a secret" in result.out and "hunter2" not in result.out
    for folder in (project.root / ".gatewright", project.box / "cache"):
        assert not [p for p in folder.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]
    assert project.doit("shout", KEY="another-value").ran == []


def test_the_cache_keeps_to_its_cap_and_can_be_cleared(project):
    def task(name):
        return {"run": f"yes {name} | head -c 400000 > {name}", "outputs": name}

    project.manifest({name: task(name) for name in "abc"})
    project.env["GATEWRIGHT_CACHE_SIZE"] = "1MB"
    for name in "abac":
        project.doit(name)
    for name in "abc":
        (project.root / name).unlink()
    assert project.doit("ci", GATEWRIGHT_CACHE_SIZE="9MB").ran == ["b"]
    (project.box / "cache/foreign").write_text("")
    assert "the cap is 1.0 MB" in project.gatewright("cache").out
    assert "0 B in 0 files" in project.gatewright("cache", "clear").out
    assert (project.box / "cache/foreign").exists()
    assert "no longer in the cache" in project.doit("a", GATEWRIGHT_CACHE_SIZE="lots").out
    assert project.gatewright("cache", GATEWRIGHT_CACHE_SIZE="lots").code == 3


@both
def test_a_submodule_and_a_git_hook(project, observe):
    library = Project(project.box, "library")
    library.write("file", "one")
    library.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "lib")
    tasks = {
        "read": {"run": "cp lib/file out", "outputs": "out"},
        "own": 'git init -q "$(mktemp -d -p ~)"',
    }
    project.manifest(tasks, observe=observe)
    project.write(".git/hooks/pre-commit", "#!/bin/sh\nexec doit ci\n").chmod(0o755)
    project.commit()
    assert project.git("config", "core.bare") == "false"
    for text in ("two", "three"):
        project.write("lib/file", text)
        project.doit("read")
        assert project.read("out") == text


def test_a_folder_without_git(tmp_path):
    project = Project(tmp_path, git=False)
    project.manifest(
        {"a": {"run": "ls > out", "outputs": "out"}, "b": {"run": "true", "observe": False}}
    )
    project.doit("ci")
    result = project.doit("ci")
    assert result.having("reused") == ["a", "b"] and "commit" not in result.record
