"""`gatewright init`, and the first manifest that it writes."""

import json

import pytest

from gatewright import kinds
from gatewright.manifest import starter
from gatewright.manifest.load import load
from harness import REPOSITORY, Project, require

PYTEST = "python3 -m pytest --junitxml=build/junit.xml"
MATURIN = '[build-system]\nbuild-backend = "maturin"\n[project]\nname = "my-lib"\n'


@pytest.fixture
def installed(project, monkeypatch):
    """Make these the only programs on PATH. A name with a slash is a path in the repository."""

    def install(*programs):
        paths = [project.root / p if "/" in p else project.box / "bin" / p for p in programs]
        for path in paths:
            project.write(path).chmod(0o755)
        monkeypatch.setenv("PATH", ":".join(dict.fromkeys(str(path.parent) for path in paths)))

    return install


def tasks(project):
    project.write("manifests/pipeline.yaml", starter.manifest(project.root)[0].encode())
    return {name: t for name, t in load(str(project.root), kinds).tasks.items() if t.steps}


def started(project):
    return {name: task.steps[0] for name, task in tasks(project).items()}


def left_out(project):
    return starter.manifest(project.root)[1]


def package(project, folder=".", **keys):
    project.write(f"{folder}/package.json", json.dumps(keys))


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


def test_init_names_the_checks_that_it_leaves_out(project):
    package(project, scripts={"lint": "eslint --fix ."})
    result = project.gatewright("init", PATH="")
    assert "left out lint: npm is not installed;" in result.out
    assert "  # lint: npm run lint\n" in project.read("manifests/pipeline.yaml")


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [("package.json", "{\n,", "package.json:2: Expecting"), ("pyproject.toml", "a\n", "line 1")],
)
def test_a_broken_project_file_is_a_finding(project, name, text, said):
    project.write({name: text, "test_a.py": ""})
    result = project.gatewright("init")
    assert result.code == 3 and said in result.out
    assert not (project.root / "doit.cfg").exists()


def test_python_tools_are_those_that_the_project_uses(project, installed):
    installed()
    config = "[tool.black]\n[tool.mypy]\nstrict = true\n"
    project.write({"pyproject.toml": config, ".flake8": "", "lib/__init__.py": ""})
    project.write({".venv/bin/mypy": "", "tests/test_a.py": "import unittest", "src/lib.rs": ""})
    assert started(project) == {
        "types": ".venv/bin/mypy lib",
        "test": "python3 -m unittest discover -s tests",
    }
    assert left_out(project) == ["fmt: black is not installed", "lint: flake8 is not installed"]


def test_unittest_does_not_stand_in_where_it_would_miss_tests(project, installed):
    installed()
    project.write({"setup.py": "", "tests/test_a.py": "from unittest import mock\ndef test(): 1"})
    assert left_out(project) == ["test: pytest is not installed"]


@pytest.mark.parametrize(
    ("programs", "files", "command"),
    [
        (["python3", "pytest"], [], PYTEST),
        (["other/python3", "pytest"], [], PYTEST.removeprefix("python3 -m ")),
        (["python3", "pytest"], ["venv/bin/pytest"], f"venv/bin/{PYTEST}"),
        ([".venv/bin/python3", ".venv/bin/pytest"], [], PYTEST),
        (["python3", "pytest", "uv"], ["uv.lock"], f"uv run {PYTEST}"),
        (["python3", "pytest"], ["uv.lock"], PYTEST),
    ],
)
def test_pytest_is_the_projects_own(project, installed, programs, files, command):
    installed(*programs)
    project.write(dict.fromkeys(["setup.py", "test_a.py", *files], 'name = "pytest"'))
    assert started(project) == {"test": command}


def test_tests_import_this_checkout_and_not_an_installed_copy(project):
    test = "import lib\ndef test_a():\n    assert lib.RIGHT\n"
    project.write({"setup.py": "", "src/lib/__init__.py": "RIGHT = 0", "tests/test_a.py": test})
    stale = project.write("../site/lib/__init__.py", "RIGHT = 1").parent.parent
    project.gatewright("init")
    assert "assert 0" in project.doit("ci", PYTHONPATH=str(stale)).out
    project.write("src/lib/native.c")  # only the installed copy has it compiled
    assert not tasks(project)["test"].env


@pytest.mark.parametrize(
    ("more", "file", "command", "path"),
    [
        ("", "src/lib.rs", "maturin build --out build/wheel", "build/site"),
        ("", "my_lib/__init__.py", "maturin develop --skip-install", "."),
        ('[tool.maturin]\npython-source = "py"', "py/a.py", "maturin develop --skip-install", "py"),
    ],
)
def test_an_extension_is_built_before_its_tests(project, installed, more, file, command, path):
    installed("cargo", "maturin", "python3", "pytest")
    project.write({"pyproject.toml": MATURIN + more, "Cargo.toml": "", "test_a.py": "", file: ""})
    found = tasks(project)
    build, test = found["build:python"], found["test:python"]
    assert (build.steps[0], build.needs) == (command, ("fetch:rust",))
    assert (dict(test.env), test.needs) == ({"PYTHONPATH": path}, ("build:python",))
    (project.box / "bin/maturin").unlink()
    assert "test:python: it needs build:python" in left_out(project)


def test_clippy_is_as_strict_as_the_projects_own_script(project, installed):
    installed("cargo", "cargo-clippy")
    project.write(
        {"a/Cargo.toml": "", "b c/Cargo.toml": "", "a/scripts/check": "clippy -Dwarnings"}
    )
    found = started(project)
    assert found["lint:rust/a"].endswith("-- -D warnings")
    assert found["lint:rust/b-c"].endswith("--all-targets")


@pytest.mark.parametrize("workspaces", [["packages/*"], {"packages": ["packages/*"]}])
def test_an_npm_workspace_is_one_project(project, installed, workspaces):
    installed("npm")
    package(project, workspaces=workspaces, scripts={"test": "echo no test specified"})
    package(project, "packages/a", scripts={"build": "tsc", "test": "vitest"})
    package(project, "packages/b", scripts=["not a mapping"])
    project.write("package-lock.json", "{}")
    assert started(project) == {
        "install": "npm ci",
        "build": "npm run build --workspaces --if-present",
        "test": "npm run test --workspaces --if-present",
    }


def test_a_pnpm_workspace_needs_pnpm(project, installed):
    installed("npm")
    project.write("pnpm-workspace.yaml", "packages: [libs/*]")
    package(project)
    package(project, "libs/a", scripts={"test": "vitest"})
    assert left_out(project) == ["install: pnpm is not installed", "test: pnpm is not installed"]
    installed("pnpm")
    assert started(project) == {"install": "pnpm install", "test": "pnpm -r run test"}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (["pnpm-lock.yaml"], "npm install --no-save"),
        (["pnpm-lock.yaml", "node_modules/a"], None),
        (["package-lock.json", "node_modules/a"], "npm install --no-save --no-audit"),
        (["yarn.lock", "node_modules/a"], "yarn install --frozen-lockfile"),
    ],
)
def test_installing_spoils_nothing(project, installed, files, command):
    installed("npm", "yarn")
    package(project, dependencies={"a": "1"}, scripts={"test": "x"})
    project.write(dict.fromkeys(files, ""))
    assert started(project).get("install") == command


@pytest.mark.parametrize(
    ("lint", "flaw"),
    [
        ("turbo run lint", 'the script "lint:code" rewrites files'),
        ("npm run tidy", 'the script "tidy" rewrites files'),
        ("tsc --watch", 'the script "lint" never ends'),
        ("eslint --fix-dry-run tidy", ""),
    ],
)
def test_a_script_that_is_no_check_is_left_out(project, installed, lint, flaw):
    installed("npm")
    package(project, workspaces=["a"], scripts={"lint": lint, "tidy": "prettier -w ."})
    package(project, "a", scripts={"lint": "run-s lint:*", "lint:code": "eslint --fix"})
    assert left_out(project) == [f"lint: {flaw}"] * bool(flaw)


def test_husky_is_kept_from_gits_configuration(project, installed):
    installed("npm")
    package = {"devDependencies": {"hooks": "1"}, "scripts": {"test": "true"}}
    lock = {"packages": {"node_modules/husky": {}}}
    project.write({"package.json": json.dumps(package), "package-lock.json": json.dumps(lock)})
    assert "env: {HUSKY: 0}" in starter.manifest(project.root)[0]


def test_another_runners_cache_is_switched_off(project, installed):
    installed("npm")
    package(project, scripts={"build": "turbo run build", "test": "turbo run test"})
    project.write("turbo.json", "{}")
    assert [dict(task.env)["TURBO_FORCE"] for task in tasks(project).values()] == ["true"] * 2
