import json
import shlex
import subprocess
from importlib import metadata
from types import SimpleNamespace

import pytest
import yaml

from gatewright.cli.workflow import WORKFLOW
from harness import REPOSITORY, require

SOURCE = ("--install", "gatewright @ git+https://git.example/gatewright@0123abc")
PIP = "python -m pip install"
EVERYTHING = (*SOURCE, "--shards", "3", "--remote", "https://cache.example/a")


@pytest.fixture(autouse=True)
def pipeline(project):
    project.manifest("""
        test: {run: pytest, secrets: [API_KEY]}
        login: {run: login, manual: true, secrets: [DEPLOY_KEY]}
        speed: {uses: measure, variants: {a: make a, b: make b}, needs: [login]}
    """)


@pytest.fixture(autouse=True)
def origin(monkeypatch):
    """Where pip says that this gatewright came from; at first, nowhere."""
    known = {}
    installed = SimpleNamespace(read_text=lambda name: json.dumps(known))
    monkeypatch.setattr(metadata, "distribution", lambda name: installed)
    return known


@pytest.fixture
def generate(cli):
    def run(*args):
        code, out = cli("workflow", *args, "--output", "-")
        assert code == 0, out
        return yaml.safe_load(out)

    return run


def step(workflow, job, name):
    return next(step for step in workflow["jobs"][job]["steps"] if step.get("name") == name)


@pytest.mark.parametrize(
    "args",
    [
        SOURCE,
        EVERYTHING,
        ("--entry", "./dev", "--branch", "release+1", "--python", "3.10"),
        (*SOURCE, "--setup", 'echo "a: b" # c', "--setup", "if true; then\n  echo 2\nfi"),
    ],
)
def test_the_workflow_passes_actionlint_and_its_first_line_repeats_it(project, cli, args):
    require("actionlint")
    assert cli("workflow", *args)[0] == 0
    done = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    header = project.read(WORKFLOW).partition("\n# Require")[0].replace("\n# ", "\n")
    assert cli(*shlex.split(header)[4:], "--check")[0] == 0


def test_our_own_workflow_is_the_generated_one(cli, monkeypatch):
    require("actionlint")
    monkeypatch.chdir(REPOSITORY)
    command = shlex.split((REPOSITORY / WORKFLOW).read_text().partition("\n")[0])[4:]
    code, out = cli(*command, "--check")
    assert code == 0, out
    assert subprocess.run(["actionlint", WORKFLOW]).returncode == 0


@pytest.mark.parametrize("args", [SOURCE, EVERYTHING])
def test_the_aggregate_job_always_runs_and_accepts_only_success(generate, args):
    job = generate(*args)["jobs"]["gates"]
    last = job["steps"][-1]
    assert (job["if"], last["if"], job["needs"]) == ("always()", "always()", "pipeline")
    assert last["env"] == {"RESULT": "${{ needs.pipeline.result }}"}
    for result in ("success", "failure", "skipped", "cancelled", ""):
        done = subprocess.run(["/bin/sh", "-ec", last["run"]], env={"RESULT": result})
        assert (done.returncode == 0) == (result == "success")


def test_each_job_gets_only_what_it_needs(generate):
    workflow = generate(*SOURCE)
    assert workflow["permissions"] == {"contents": "read"}
    run, measure = (
        step(workflow, "pipeline", "Run the pipeline"),
        step(workflow, "measure", "Run the task"),
    )
    assert set(run["env"]) == {"GATEWRIGHT_CACHE_DIR", "API_KEY"}
    assert set(measure["env"]) == {"TASK", "DEPLOY_KEY"}
    assert workflow[True]["workflow_dispatch"]["inputs"]["task"]["default"] == "speed"
    checkout = workflow["jobs"]["pipeline"]["steps"][0]["with"]
    assert checkout == {"fetch-depth": 0, "persist-credentials": False}
    for name in ("Restore the cache", "Save the cache"):
        assert (
            step(workflow, "pipeline", name)["with"]["path"] == run["env"]["GATEWRIGHT_CACHE_DIR"]
        )


def test_shards_are_verified_and_only_the_default_branch_writes_the_shared_cache(generate):
    workflow = generate(*EVERYTHING)
    job, run = workflow["jobs"]["pipeline"], step(workflow, "pipeline", "Run the pipeline")
    assert job["strategy"] == {"fail-fast": False, "matrix": {"shard": [1, 2, 3]}}
    assert run["env"]["SHARD"] == "${{ matrix.shard }}/3"
    assert step(workflow, "gates", "Verify the shards")["run"].startswith("gatewright verify ")
    trusted = (
        "${{ github.event_name == 'push' && github.ref_name == github.event.repository.default"
    )
    guarded = run["env"]["GATEWRIGHT_REMOTE_WRITE"], run["env"]["GATEWRIGHT_REMOTE_TOKEN"]
    assert all(value.startswith(trusted) for value in (*guarded, job["environment"]))
    assert json.dumps(workflow).count("WRITE_TOKEN") == 1


@pytest.mark.parametrize("args", [(), ("--install", "gatewright"), ("--install", "gatewright==1")])
def test_it_never_installs_by_bare_name(project, cli, args):
    project.write("requirements.txt", "gatewright\n")
    code, out = cli("workflow", *args)
    assert code == 3 and "workflow/no-source" in out
    assert not (project.root / WORKFLOW).exists()


def test_the_source_is_the_one_that_is_required_or_else_installed(project, generate, origin):
    origin |= {"url": "https://git.example/g", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    installed = step(generate(), "pipeline", "Install")["run"]
    assert installed == f"{PIP} 'gatewright @ git+https://git.example/g@abc'"
    project.write("requirements-dev.txt", b"\xef\xbb\xbfgatewright[cluster] @ https://x/g.whl\r\n")
    assert step(generate(), "pipeline", "Install")["run"] == f"{PIP} -r requirements-dev.txt"


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"Cargo.lock": "", "pyproject.toml": "[tool.ruff]"}, []),
        ({"package-lock.json": "", "yarn.lock": ""}, ["npm ci"]),
        ({"pyproject.toml": "[project]"}, [f"{PIP} -e ."]),
        ({"pyproject.toml": "project.optional-dependencies.test = []"}, [f"{PIP} -e '.[test]'"]),
        (
            {"pyproject.toml": "dependency-groups = {dev = [], docs = []}"},
            [f"{PIP} 'pip>=25.1'", f"{PIP} --group dev"],
        ),
    ],
)
def test_the_projects_tools_are_installed_unless_told_how(project, generate, files, commands):
    project.write(files)
    assert step(generate(*SOURCE), "pipeline", "Install")["run"].split("\n")[1:] == commands
    told = step(generate(*SOURCE, "--setup", "make: x"), "pipeline", "Install")["run"]
    assert told.split("\n")[1:] == ["make: x"]


@pytest.mark.parametrize("command", ["*x", "true", "a: b #c", " lead\nmore", "2027-13-45", "é\n"])
def test_a_command_arrives_as_it_was_typed(generate, command):
    workflow = generate("--entry", "./dev", "--setup", command)
    assert step(workflow, "pipeline", "Install")["run"] == command


def test_a_file_that_differs_is_replaced_only_by_force(project, cli):
    assert cli("workflow", *SOURCE, "--check")[0] == 1
    assert not (project.root / WORKFLOW).exists()
    project.write(WORKFLOW, "name: mine\n")
    code, out = cli("workflow", *SOURCE)
    assert (code, project.read(WORKFLOW)) == (1, "name: mine\n")
    assert "-name: mine" in out
    assert cli("workflow", *SOURCE, "--force")[0] == 0
    assert cli("workflow", *SOURCE) == (0, f"{WORKFLOW} is up to date\n")


def test_a_pipeline_in_a_subfolder_of_a_clone(project, cli, monkeypatch):
    project.git("checkout", "-q", "-b", "trunk")
    project.write("backend/manifests/pipeline.yaml", "{version: 1, tasks: {a: make}}")
    project.commit()
    clone = project.clone()
    monkeypatch.chdir(clone.root / "backend")
    assert cli("workflow", *SOURCE)[0] == 0
    workflow = yaml.safe_load(clone.read(WORKFLOW))
    assert workflow[True]["push"] == {"branches": ["trunk"]}
    assert workflow["defaults"] == {"run": {"working-directory": "backend/"}}
    assert step(workflow, "pipeline", "Upload the report")["with"]["path"] == "backend/.gatewright"
    assert workflow["jobs"]["gates"]["steps"][-1]["working-directory"] == "."


@pytest.mark.parametrize(
    "args",
    [("--shards", "0"), ("--shards", "two"), ("--remote", "https://me:hunter2@cache.example")],
)
def test_a_bad_option_is_refused(cli, args):
    code, out = cli("workflow", *SOURCE, *args)
    assert code == 3 and args[0] in out and "hunter2" not in out


def test_a_broken_pyproject_is_named(project, cli):
    project.write("pyproject.toml", "[project\n")
    code, out = cli("workflow", *SOURCE)
    assert code == 3 and out.startswith("pyproject.toml: ") and "line 1" in out
