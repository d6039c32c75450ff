"""A pull request from first push to green, each run in a new checkout as on GitHub Actions."""

import itertools
import json

import pytest

from gatewright.report.readme import END, START
from reports.runner import errors, obeyed

PIPELINE = """
    test:
      run: python -m pytest -q -p no:cacheprovider tests --junitxml=build/junit.xml
      env: {PYTHONPATH: src, PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1"}
      reports: {junit: build/junit.xml}
    surface: {uses: surface, python: src/shop, from: test}
    spelling: "! grep teh docs/guide.txt && echo '::error::forged by a task'"
"""
CART = """
    class Cart:
        def total(self):
            return 0
"""
TESTS = """
    from shop import Cart

    def test_total():
        assert Cart().total() == 0
"""
LEDGER = """
    version: 1
    items:
      shop.Cart.total: {class: release-tested, tests: ["tests/test_cart.py::test_total"]}
"""


def append(project, path, text):
    project.write(path, (project.read(path) + text).encode())


@pytest.fixture
def github(project):
    """Runs the pipeline for a push to main, or for the pull request of the current branch."""
    numbers = itertools.count()

    def run(event):
        runner = project.clone(f"runner{next(numbers)}/work")
        tip, summary = project.git("rev-parse", "HEAD"), runner.root.parent / "summary.md"
        if event == "pull_request":
            runner.git("checkout", "-q", "--detach", "origin/main")
            runner.git("merge", "-q", "--no-ff", "-m", "Merge", tip)
        sides = {"head": {"sha": tip}, "base": {"ref": "main"}}
        (project.box / "event.json").write_text(json.dumps({event: sides}))
        result = runner.doit(
            "ci",
            CI="true",
            GITHUB_ACTIONS="true",
            GITHUB_EVENT_NAME=event,
            GITHUB_EVENT_PATH=str(project.box / "event.json"),
            GITHUB_SHA=runner.git("rev-parse", "HEAD"),
            GITHUB_RUN_ID=runner.root.parent.name,
            GITHUB_WORKSPACE=str(runner.root),
            GITHUB_STEP_SUMMARY=str(summary),
        )
        return result, summary.read_text()

    return run


def test_a_new_public_method_is_red_until_it_is_classified_and_tested(project, github):
    project.manifest(PIPELINE)
    project.write(
        {
            ".gitignore": "build/\n__pycache__/\n",
            "docs/guide.txt": "the guide\n",
            "src/shop/__init__.py": CART,
            "tests/test_cart.py": TESTS,
            "manifests/surface.yaml": LEDGER,
        }
    )
    main = project.commit()
    first, _ = github("push")
    assert (first.code, first.ran) == (0, ["spelling", "surface", "test"]), first.out
    assert "::error::forged by a task" in first.out and errors(first.out) == []
    assert "base" not in first.record

    project.git("checkout", "-q", "-b", "discounts")
    append(project, "src/shop/__init__.py", "\n    def discount(self):\n        return 5\n")
    project.commit()
    red, summary = github("pull_request")
    assert (red.code, red.ran, red.record["base"]) == (1, ["surface", "test"], main), red.out
    (error,) = errors(red.out)
    assert (error.properties["file"], error.properties["line"]) == ("src/shop/__init__.py", "5")
    assert error.properties["title"] == "surface: surface/unclassified"
    assert "❌ Failed" in summary and "shop.Cart.discount" in summary

    append(project, "tests/test_cart.py", "\ndef test_off():\n    assert Cart().discount() == 5\n")
    entry = '{class: release-tested, tests: ["tests/test_cart.py::test_off"]}'
    append(project, "manifests/surface.yaml", f"  shop.Cart.discount: {entry}\n")
    project.commit()
    green, summary = github("pull_request")
    assert (green.code, green.ran) == (0, ["surface", "test"]), green.out
    assert green.having("reused") == ["spelling"]
    assert {command.name for command in obeyed(green.out)} == {"group", "endgroup"}
    assert "✅ Passed" in summary and "| added | shop.Cart.discount |" in summary


def test_a_failed_test_is_one_annotation_on_its_line(project, github):
    project.manifest(PIPELINE.partition("    surface:")[0])
    project.write({"src/shop/__init__.py": CART.replace("0", "1"), "tests/test_cart.py": TESTS})
    project.commit()
    (error,) = errors(github("push")[0].out)
    assert (error.properties["file"], error.properties["line"]) == ("tests/test_cart.py", "4")
    assert "assert 1 == 0" in error.data


def test_a_broken_manifest_is_an_annotation_too(project, github):
    project.manifest("test: {rn: pytest}")
    project.commit()
    result, summary = github("push")
    (error,) = errors(result.out)
    assert (error.properties["file"], error.properties["line"]) == ("manifests/pipeline.yaml", "3")
    assert result.code == 3 and "Could not start" in summary


@pytest.mark.parametrize("observe", [True, False])
def test_rewriting_the_readme_makes_no_task_stale(project, observe):
    project.manifest(
        "prose: {run: grep -q Shop README.md, inputs: [README.md]}",
        readme="README.md",
        observe=observe,
    )
    project.write("README.md", f"# Shop\n{START}\n{END}\n")
    project.commit()
    assert project.doit("ci").ran == ["prose"]
    assert "| `prose` | passed |" in project.read("README.md")
    assert project.doit().ran == []
    project.commit()
    assert project.gatewright("report", "readme", "--check").code == 0
    project.write("README.md", project.read("README.md").replace("Shop", "Store"))
    assert project.doit("ci").having("failed") == ["prose"]
    assert "| `prose` | failed |" in project.read("README.md")
