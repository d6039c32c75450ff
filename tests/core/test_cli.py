"""`gatewright init`, `graph`, `schema`, `inventory` and `accept`."""

import json

import pytest

from gatewright import kinds
from gatewright.manifest import starter
from gatewright.manifest.load import load
from harness import REPOSITORY, Project, require


def started(project):
    project.write("manifests/pipeline.yaml", starter.manifest(project.root).encode())
    tasks = load(str(project.root), kinds).tasks
    return {name: task.steps[0] for name, task in tasks.items() if task.steps}


def test_init_in_a_mixed_repository_runs_as_it_is(project):
    require("cargo", "npm")
    project.write(
        {
            ".gitignore": "target\nbuild\n",
            "pyproject.toml": "[tool.ruff]\n",
            "tests/test_a.py": "def test_a():\n    assert True\n",
            "core/Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
            "core/src/lib.rs": "pub fn a() {}\n",
            "web/package.json": '{"scripts": {"test": "node a.js"}}',
            "web/a.js": "",
        }
    )
    assert project.gatewright("init").code == 0
    assert project.read("doit.cfg") == (REPOSITORY / "doit.cfg").read_text()
    result = project.doit("ci")
    assert result.code == 0, result.out
    assert {"lint:python", "test:python", "test:rust", "test:node"} <= set(result.ran)
    project.doit("ci")  # cargo wrote Cargo.lock beside the other tasks
    assert project.doit("ci").ran == []
    project.write("web/a.js", "throw 1")
    assert project.doit("ci").having("failed") == ["test:node"]


def test_init_overwrites_nothing_and_can_be_repeated(tmp_path):
    project = Project(tmp_path, git=False)
    project.write({"dodo.py": "# mine\n", "doit.cfg": "[GLOBAL]\nverbosity = 2"})
    project.gatewright("init")
    files = {
        name: project.read(name) for name in ("dodo.py", "doit.cfg", "manifests/pipeline.yaml")
    }
    assert files["dodo.py"] == "# mine\n" and files["doit.cfg"].startswith(
        "[GLOBAL]\nverbosity = 2\n"
    )
    assert project.gatewright("init").out.count("kept") == 3
    assert files == {name: project.read(name) for name in files}
    assert project.doit("ci").code == 0
    project.write("merged.txt", "<" * 7 + " HEAD\n")
    assert project.doit("ci").code == 1


@pytest.mark.parametrize(
    ("config", "code"),
    [("[COMMAND]\nx = a:B\n[GLOBAL]\n", 0), ("[COMMAND]\nrun = a:B\n", 3), ("x", 3)],
)
def test_init_and_other_plugins(project, config, code):
    project.write("doit.cfg", config)
    assert project.gatewright("init").code == code
    assert (project.read("doit.cfg") == config) == bool(code)
    assert code or project.read("doit.cfg").endswith("Ignore\nx = a:B\n[GLOBAL]\n")


def test_python_tools_are_those_that_the_project_uses(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    config = "[tool.black]\n[tool.mypy]\nstrict = true\n"
    project.write({"pyproject.toml": config, ".flake8": "", "lib/__init__.py": ""})
    project.write({".venv/bin/mypy": "", "tests/test_a.py": "import unittest"})
    assert started(project) == {
        "types": ".venv/bin/mypy lib",
        "test": "python3 -m unittest discover -s tests",
    }
    assert "# Once black is installed:" in project.read("manifests/pipeline.yaml")


def test_an_npm_workspace_is_one_project(project):
    require("npm")
    root = {
        "workspaces": ["packages/*"],
        "scripts": {"test": "echo no test specified", "lint": "x --fix"},
    }
    member = {"scripts": {"build": "tsc", "test": "vitest"}}
    project.write({"package.json": json.dumps(root), "packages/a/package.json": json.dumps(member)})
    project.write("package-lock.json", "{}")
    assert started(project) == {
        "install": "npm ci",
        "build": "npm run build --workspaces --if-present",
        "test": "npm run test --workspaces --if-present",
    }
    project.write("package.json", "{\n,")
    (project.root / "manifests/pipeline.yaml").unlink()
    assert "package.json:2: Expecting" in project.gatewright("init").out


def test_graph(project):
    project.write('t/a"b')
    project.manifest("""
        build: x
        test: {run: x, needs: build, each: t/*}
        late: {run: x, after: test, manual: true}
    """)
    assert project.gatewright("graph").out.splitlines() == [
        "ci",
        "├── build",
        '└── test:t/a"b',
        "    └── build",
        "late (manual)",
        "└── test (after)",
        '    └── test:t/a"b (see above)',
    ]
    assert (
        '  t1["test:t/a#34;b"]\n' in project.gatewright("graph", "test", "--format", "mermaid").out
    )
    assert '  "build" -> "test:t/a\\"b";' in project.gatewright("graph", "--format", "dot").out


def test_schema_and_usage_errors(project):
    assert "tasks" in json.loads(project.gatewright("schema").out)["properties"]
    assert "items" in json.loads(project.gatewright("schema", "ledgers/surface").out)["properties"]
    assert project.gatewright("nonsense").code == 3


def test_inventory_and_accept(project):
    project.write("lib/__init__.py", "def f(): pass\n")
    project.manifest(
        {"api": {"uses": "surface", "python": "lib", "ledger": "api.yaml"}, "plain": "true"}
    )
    assert project.gatewright("inventory", "api").out == "lib.f\n"
    project.gatewright("accept", "api")
    assert "lib.f" in project.read("api.yaml")
    result = project.gatewright("accept", "plain")
    assert result.code == 3 and "these have: api" in result.out
    project.write("lib/__init__.py", "def f(:\n")
    assert project.gatewright("inventory", "api").code == 1
