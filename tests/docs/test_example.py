"""The worked example runs as it is, and the tutorial says what really happens to it."""

import re
import shutil
import subprocess

import pytest
import yaml

from harness import REPOSITORY, Project, needs_observation, require, unavailable
from pages import assert_shown, blocks

EXAMPLE = "examples/durations"
TUTORIAL = "docs/tutorial.md"
MANIFEST = yaml.safe_load((REPOSITORY / EXAMPLE / "manifests/pipeline.yaml").read_text())


@pytest.fixture
def checkout(project):
    """A repository that holds the example as this one does."""
    require("cargo", "node", "npm")
    version = subprocess.check_output(["node", "--version"], text=True)
    if [int(number) for number in re.findall(r"\d+", version)] < [20, 11]:
        unavailable("the example needs Node 20.11, the first to write LCOV")
    made = shutil.ignore_patterns("target", "build", ".gatewright", "__pycache__", ".coverage")
    shutil.copytree(REPOSITORY / EXAMPLE, project.root / EXAMPLE, ignore=made)
    shutil.copy(REPOSITORY / "pyproject.toml", project.root)
    # The example's own coverage runs must not join the one that measures these tests.
    project.env = {k: v for k, v in project.env.items() if not k.startswith("COVERAGE_")}
    project.write(project.box / "home/.gitconfig", "[user]\nname=test\nemail=test@example.invalid")
    project.commit()
    return project


@needs_observation
def test_the_example_passes_in_place_and_is_then_reused(checkout):
    example = Project(checkout.box, f"repo/{EXAMPLE}", git=False)
    example.env = checkout.env
    first = example.doit("ci")
    assert first.having("passed") == sorted(MANIFEST["tasks"]), first.out
    second = example.doit("ci")
    assert second.having("reused") == sorted(MANIFEST["tasks"]), second.out
    assert checkout.git("status", "--short") == ""


def play(command, folder, env, given=None):
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=env,
        input=given or "",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    status = re.search(r"# exits with (\d+)$", command)
    assert done.returncode == (int(status[1]) if status else 0), f"{command}\n{done.stdout}"
    return done.stdout


@needs_observation
def test_the_tutorial_happens_as_written(checkout):
    folder, output = checkout.root, ""
    for language, text, _ in blocks(TUTORIAL):
        if language == "sh":
            output = ""
            for command in text.splitlines():
                if command.startswith("cd "):
                    folder = (folder / command.removeprefix("cd ")).resolve()
                else:
                    output += play(command, folder, checkout.env)
        elif language == "diff":
            play("git apply", folder, checkout.env, text)
        elif language == "text":
            assert_shown(text, output)
    assert "PASSED" in output


def test_the_tutorial_quotes_the_examples_manifest():
    (quoted,) = (block.text for block in blocks(TUTORIAL) if block.language == "yaml")
    tasks = yaml.safe_load(quoted)["tasks"]
    assert tasks == {name: MANIFEST["tasks"][name] for name in tasks}


@pytest.mark.parametrize("excerpt", ["b\na", "a\nc", "a in", "b ... c"])
def test_an_excerpt_that_was_not_printed_is_noticed(excerpt):
    assert_shown("a\n...\nb in 2ms", "a\nx\nb in 1.5s")
    with pytest.raises(AssertionError):
        assert_shown(excerpt, "a\nx\nb")
