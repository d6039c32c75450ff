import os
import subprocess

import pytest

from gatewright.model.findings import Refusal
from gatewright.workspace import scratch, toolchains


def copied(project, leave=lambda path: False):
    scratch.copy_tree(project.root, project.box / "copy", leave)
    return project.box / "copy"


def test_the_copy_has_ignored_files_and_no_caches(project):
    project.write({".gitignore": "made.py", "made.py": "x", "run": "", "data/big": ""})
    project.write({"target/CACHEDIR.TAG": "", "__pycache__/a.pyc": "", ".tox/a": ""})
    (project.root / "run").chmod(0o755)
    os.mkfifo(project.root / "pipe")
    copy = copied(project, lambda path: path == "data")
    assert sorted(os.listdir(copy)) == [".git", ".gitignore", "made.py", "run"]
    assert os.access(copy / "run", os.X_OK)


def test_installed_packages_are_linked_and_workspace_packages_are_the_copys(project):
    project.write({".venv/pyvenv.cfg": "", "packages/own/index.js": ""})
    project.write({f"node_modules/{name}/x": "" for name in ("a", "@s/b", ".cache", ".pnpm")})
    (project.root / "node_modules/@s/own").symlink_to("../../packages/own")
    (project.root / "absolute").symlink_to(project.root / "packages")
    (project.root / "outside").symlink_to("../home")
    copy = copied(project)
    for shared in (".venv", "node_modules/a", "node_modules/@s/b", "node_modules/.pnpm"):
        assert (copy / shared).resolve() == project.root / shared
    assert (copy / "node_modules/@s/own").resolve() == copy / "packages/own"
    assert (copy / "absolute").resolve() == copy / "packages"
    assert (copy / "outside").resolve() == project.box / "home"
    assert os.listdir(copy / "node_modules/.cache") == []


def test_git_answers_in_the_copy_and_cannot_push_to_the_original(project):
    project.write("a", "1")
    head = project.commit()
    project.write("a", "2")
    script = "git rev-parse HEAD; git status --porcelain; git remote"
    said = subprocess.check_output(script, shell=True, cwd=copied(project), env=project.env)
    assert said.decode() == f"{head}\n M a\n"


def test_a_change_is_undone_and_leaves_no_stale_bytecode(project):
    project.write({"a.py": "old", "b.py": "old"})[0].chmod(0o444)
    copy = copied(project)
    (copy / "__pycache__").mkdir()
    (copy / "__pycache__/a.cpython-311.pyc").touch()
    with scratch.changed(copy, {"a.py": b"new", "b.py": None, "c/d.py": b"new"}):
        assert {p.name: p.read_text() for p in copy.rglob("*.py*")} == {
            "a.py": "new",
            "d.py": "new",
        }
    assert {p.name: p.read_text() for p in copy.rglob("*.py*")} == {"a.py": "old", "b.py": "old"}


def test_a_change_never_goes_through_a_link_to_the_original(project):
    project.write("node_modules/a/index.js", "old")
    with (
        pytest.raises(Refusal, match="scratch/outside"),
        scratch.changed(copied(project), {"node_modules/a/index.js": b"new"}),
    ):
        pass
    assert project.read("node_modules/a/index.js") == "old"


def test_a_file_that_cannot_be_copied_is_named(project):
    project.write("a/b", "")

    def in_the_way(path):
        if path == "a":
            (project.box / "copy/a").touch()
        return False

    with pytest.raises(Refusal, match=r"a: cannot copy this.*\n.*inputs: '!/a'"):
        copied(project, in_the_way)


def test_toolchains_are_pointed_at_the_copy(project):
    sources = ["src/ns/a/b.py", "lib/pkg/sub/c.py", "cloud/storage/d.py", "main.rs"]
    project.write(dict.fromkeys([*sources, "lib/pkg/__init__.py", "Cargo.lock"], ""))
    project.write({"cloud/storage/__init__.py": "", "cloud/logging/__init__.py": ""})
    inherited, copy = {"PYTHONPATH": f"{project.root}/tests:/elsewhere"}, project.box / "copy"
    env = toolchains.redirected(project.root, copy, "crates/a", inherited, sources)
    assert env["PYTHONPATH"] == f"{copy}/lib:{copy}/src:{copy}/tests:/elsewhere"
    assert env["CARGO_TARGET_DIR"] == f"{copy}/target"
