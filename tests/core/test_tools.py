"""What real tools keep between runs, and how that could leave a result stale or lose an edit."""

import os
import subprocess

import pytest

from harness import needs_observation

both = pytest.mark.parametrize("observe", [pytest.param(True, marks=needs_observation), False])


@both
@pytest.mark.parametrize("command", ["test -e conf || echo made > conf", "echo made > conf"])
def test_a_hit_never_replaces_an_edit_to_a_tracked_output(project, observe, command):
    project.manifest({"make": {"run": command, "outputs": "conf"}}, observe=observe)
    project.doit("ci")
    project.commit()
    project.write("conf", "mine\n")
    assert project.doit("ci").ran == ["make"]
    assert project.read("conf") == ("mine\n" if "test" in command else "made\n")


def test_an_unobserved_formatter_sees_each_tracked_file_among_its_outputs(project):
    project.write("src/a", "")
    fix = 'for f in src/*; do test $(wc -l < "$f") = 2 || echo >> "$f"; done'
    project.manifest({"fix": {"run": fix, "outputs": "src"}}, observe=False)
    project.commit()
    assert [project.doit("ci").ran for _ in range(4)] == [["fix"]] * 3 + [[]]
    project.write("src/b", "")
    project.commit()
    assert project.doit("ci").ran == ["fix"]


def test_an_output_folder_that_is_not_made_again_fails(project):
    project.write(".gitignore", "stamp\nout")
    build = "test -e stamp || { mkdir -p out; touch out/a stamp; }"
    project.manifest({"build": {"run": build, "outputs": "out"}})
    assert project.doit("ci").code == 0
    assert "it did not make out" in project.doit("ci", "--force").out


def test_build_info_is_cleared_with_the_outputs(project):
    project.write({".gitignore": "*.tsbuildinfo\ndist", "tsconfig.json": "{}", "a.tsbuildinfo": ""})
    build = "mkdir -p dist; test -e a.tsbuildinfo || touch dist/a.js a.tsbuildinfo"
    tasks = {"build": {"run": build, "outputs": "dist"}, "types": "touch types.tsbuildinfo"}
    project.manifest(tasks)
    project.doit("build")
    assert (project.root / "dist/a.js").exists()
    project.doit("types")
    project.doit("build", "--force")
    assert (project.root / "dist/a.js").exists() and (project.root / "types.tsbuildinfo").exists()
    project.doit("clean")
    assert not (project.root / "a.tsbuildinfo").exists()


def test_build_info_beside_an_output_elsewhere_is_cleared(project):
    project.write({"b/tsconfig.json": "{}", "a/a.tsbuildinfo": ""})
    build = {"run": "! test -e ../a/*.tsbuildinfo", "dir": "b", "outputs": "/*/dist"}
    project.manifest({"build": build})
    assert project.doit("ci").code == 0


@needs_observation
def test_a_target_of_dodo_py_overtakes_its_reader(project):
    project.write({"src": "good", "out": "good"})
    project.manifest({"check": "grep good out"})
    make = {"actions": ["cp src out"], "file_dep": ["src"], "targets": ["out"]}
    project.write("dodo.py", f"def task_make(): return {make}")
    project.doit("check")
    project.write("src", "bad")
    assert project.doit("ci").having("failed") == ["check"]


@needs_observation
@pytest.mark.parametrize("measure", ["coverage run", "coverage run -p"])
def test_a_coverage_report_follows_the_tests(project, measure):
    project.env = {k: v for k, v in project.env.items() if not k.startswith("COVERAGE_")}
    project.write({"m.py": "def f():\n    pass\n", "t.py": "import m\nm.f()\n"})
    project.write(".gitignore", ".coverage*\n__pycache__")
    steps = ["coverage combine"] * ("-p" in measure) + ["coverage report --fail-under=100"]
    project.manifest(
        {"test": f"{measure} --include=m.py t.py", "floor": {"run": steps, "needs": "test"}}
    )
    assert project.doit("ci").code == project.doit("ci").code == 0
    project.write("t.py", "import m\n")
    assert project.doit("ci").having("failed") == ["floor"]


@needs_observation
def test_coverage_data_that_is_only_read_is_an_input(project):
    project.write(".coverage", "good")
    project.manifest({"floor": "grep good 0<> .coverage"})  # as SQLite opens it
    project.doit("ci")
    assert project.doit("ci").ran == []
    project.write(".coverage", "bad")
    assert project.doit("ci").code == 1


@needs_observation
def test_a_tagged_folder_hides_neither_mesons_programs_nor_tracked_files(project):
    project.write({"build/meson-info/a": "", "build/app": "good", "fixture/data": "good"})
    project.write({"build/CACHEDIR.TAG": "", "fixture/CACHEDIR.TAG": "", ".gitignore": "build"})
    project.manifest({"built": "grep good build/app", "tracked": "grep good fixture/data"})
    project.commit()
    project.doit("ci")
    assert project.doit("ci").ran == []
    project.write({"build/app": "bad", "fixture/data": "bad"})
    assert project.doit("ci").having("failed") == ["built", "tracked"]


@needs_observation
def test_reading_through_a_moved_folder_or_by_the_last_run_prevents_reuse(project):
    project.write("src/f", "good")
    moving = "mv src aside; grep good aside/f; mv aside src"
    own = "mkdir ~/new; touch ~/new/f; mv ~/new ~/made; cat ~/made/f; rm -r ~/made"
    project.manifest({"moving": moving, "own": own, "last": "true --lf"})
    assert "it moved the folder src, and then read in it" in project.doit("ci").out
    assert project.doit("ci").ran == ["last", "moving"]


def test_a_link_to_an_older_file_gives_it_a_new_time(project):
    project.write({"a": "one", "b": "two"})
    os.utime(project.root / "b", (1, 1))
    (link := project.root / "link").symlink_to("a")
    project.manifest({"read": "cat link"})
    project.doit("ci")
    link.unlink()
    link.symlink_to("b")
    project.doit("ci")
    assert link.stat().st_mtime > 1 and project.doit("ci").ran == []


def test_declared_inputs_that_another_task_makes_later_are_noticed(project):
    make = {"run": "echo good > out", "outputs": "out"}
    project.manifest(
        {"check": {"run": "grep good out", "inputs": "out"}, "make": make}, observe=False
    )
    result = project.doit("ci", "-n1")
    assert result.code == 0 and "add `needs: make`" in result.out


def test_a_file_that_is_taken_for_a_product_is_named_and_can_be_taken_back(project):
    project.write(".gitignore", ".env")
    tasks = {"slow": "test -e .env || echo BAD > .env", "test": "! grep -s BAD .env"}
    project.manifest(tasks, observe=False)
    project.doit("test")
    assert "slow: its products are taken to include .env" in project.doit("slow").out
    project.doit("forget", "slow")
    assert project.doit("test").code == 1


def test_a_hook_checks_what_is_about_to_be_committed(project):
    project.write("a", "clean\n")
    project.manifest({"spaces": "git diff --cached --check"})
    project.commit()
    project.write(".git/hooks/pre-commit", "#!/bin/sh\nexec doit ci\n").chmod(0o755)
    commit = ["git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "-qam."]
    for text, code in (("fine\n", 0), ("trailing \n", 1)):
        project.write("a", text)
        done = subprocess.run(commit, cwd=project.root, env=project.env, capture_output=True)
        assert done.returncode == code, done.stderr


def test_each_does_not_pass_over_a_file_that_a_task_makes(project):
    project.write({"names": "a", "made/a": "", ".gitignore": "made"})
    make = {"run": "mkdir -p made; cd made; touch $(cat ../names)", "outputs": "made"}
    check = {"each": "made/*", "run": 'test -e "$FILE"', "needs": "make", "inputs": "$FILE"}
    project.manifest({"make": make, "check": check})
    assert project.doit("ci").code == 0
    project.write("names", "a k=v")
    result = project.doit("ci")
    assert result.code == 1 and "make made made/k=v too late for `each`" in result.out
    assert project.doit("check:made/k=v").record["selected"] == ["check:made/k=v"]
    assert project.doit("ci").code == 0
