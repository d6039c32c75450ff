import json
import random
import shutil

import pytest

from gatewright import cli
from gatewright.engine import shards
from gatewright.manifest import graph
from gatewright.model.contracts import contract, violations
from gatewright.model.document import Document
from gatewright.model.task import Task
from harness import Project

PIPELINE = """
build: {run: mkdir -p out && echo built > out/app, outputs: [out]}
test: {run: cat out/app "$CASE.txt", needs: build, matrix: {CASE: [a, b, c]}}
lint: grep clean a.txt
known: {run: "false", pending: not yet}
assets: {uses: catalog, files: ["*.txt"], listed_in: LIST.md}
deploy: {run: "false", manual: true}
"""


def run_shards(project, count=3):
    folders = [project.box / f"shard-{index}" for index in range(1, count + 1)]
    for index, folder in enumerate(folders, 1):
        runner = project.clone(f"runner{index}/repo")
        runner.doit("ci", "--shard", f"{index}/{count}")
        shutil.copytree(runner.root / ".gatewright", folder)
    return folders


def prepared(project):
    project.write({f"{name}.txt": f"clean {name}\n" for name in "abc"})
    project.write({".gitignore": "out\n", "LIST.md": "a.txt b.txt c.txt\n"})
    project.manifest(PIPELINE)
    project.commit()
    return project


@pytest.fixture(scope="module")
def green(tmp_path_factory):
    project = prepared(Project(tmp_path_factory.mktemp("shards")))
    return project, run_shards(project)


@pytest.fixture
def folders(green, tmp_path, monkeypatch):
    """Copies of three green shards, and the aggregate job's checkout as the working folder."""
    shutil.copytree(green[0].root, tmp_path / "checkout")
    monkeypatch.chdir(tmp_path / "checkout")
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    return [shutil.copytree(folder, tmp_path / folder.name) for folder in green[1]]


def verify(*args):
    code = cli.main(["verify", *map(str, args)])
    with open(".gatewright/run.json") as file:
        record = json.load(file)
    assert violations(contract("records/run"), Document("run.json", "", record)) == []
    assert (code, record["status"]) in [(0, "passed"), (1, "failed")]
    return record


def faults(record):
    assert record["status"] == "failed"
    return sorted({finding["code"] for finding in record.get("findings", ())})


def edit(folder, change):
    record = json.loads((folder / "run.json").read_text())
    change(record)
    (folder / "run.json").write_text(json.dumps(record))


def verdicts(record):
    return {n: t["status"].replace("reused", "passed") for n, t in record["tasks"].items()}


def test_three_green_shards_give_the_verdict_of_one_machine(green, folders, tmp_path):
    merged, whole = verify(*folders), green[0].doit("ci").record
    assert merged["status"] == "passed" and verdicts(merged) == verdicts(whole)
    assert (merged["commit"], merged["manifest"]) == (whole["commit"], whole["manifest"])
    log = tmp_path / "checkout" / merged["tasks"]["test:b"]["log"]
    assert log.read_text() == "built\nclean b\n"
    assert verify(green[0].root)["status"] == "passed"


def test_three_shards_with_a_failure_give_the_verdict_of_one_machine(project):
    (prepared(project).root / "b.txt").unlink()
    project.write("LIST.md", "a.txt c.txt\n")
    project.commit()
    merged = project.gatewright("verify", *map(str, run_shards(project)))
    assert (merged.code, merged.having("failed")) == (1, ["test:b"])
    assert "b.txt: No such file" in merged.out and "findings" not in merged.record
    assert verdicts(merged.record) == verdicts(project.doit("ci").record)


@pytest.mark.parametrize("dropped", range(3))
def test_a_dropped_shard_turns_it_red(folders, dropped, capfd):
    kept = folders[:dropped] + folders[dropped + 1 :]
    record = verify(*kept, kept[0] / "run.json")
    assert faults(record) == ["shard/missing", "shard/unproven"]
    assert record["tasks"]["ci"]["status"] == "failed"
    assert f"shard {dropped + 1} of 3 has no record" in capfd.readouterr().out


def test_no_artifact_at_all_replaces_a_green_report(folders):
    verify(*folders)
    assert faults(verify("shards/*")) == ["shard/missing", "shard/no-record"]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"status": "interrupted"}, "shard/incomplete"),
        ({"status": "unfinished"}, "shard/incomplete"),
        ({"status": "failed"}, "shard/incomplete"),
        ({"status": "invalid"}, "shard/incomplete"),
        ({"commit": "0" * 40}, "shard/mismatch"),
        ({"commit": ""}, "shard/unknown"),
        ({"manifest": "0" * 64}, "shard/mismatch"),
        ({"gatewright": "0.0.1"}, "shard/mismatch"),
        ({"args": ["-k", "one"]}, "shard/mismatch"),
        ({"base": "other"}, "shard/mismatch"),
        ({"tasks": {}}, "shard/unproven"),
        ({"version": 2}, "report/bad-record"),
    ],
    ids=str,
)
def test_a_shard_that_proves_something_else_turns_it_red(folders, change, code):
    edit(folders[1], lambda record: record.update(change))
    assert code in faults(verify(*folders))


def test_shards_that_agree_must_still_be_of_this_checkout(folders, tmp_path, monkeypatch):
    Project(tmp_path, "checkout").commit()
    assert faults(verify(*folders)) == ["shard/mismatch"]
    (tmp_path / "bare").mkdir()
    monkeypatch.chdir(tmp_path / "bare")
    assert verify(*folders)["status"] == "passed"


def test_a_shard_with_uncommitted_edits_does_not_count(green, folders):
    runner = green[0].clone("edited/repo")
    runner.write("c.txt", "clean, but another\n")
    assert runner.doit("ci", "--shard", "2/3").code == 0
    record = verify(folders[0], runner.root, folders[2])
    assert faults(record) == ["shard/mismatch"] and "edits" in record["findings"][0]["message"]


def test_the_worst_result_of_a_repeated_task_counts(folders):
    edit(folders[2], lambda record: record["tasks"]["build"].update(status="failed"))
    assert verify(*folders)["tasks"]["build"]["status"] == "failed"


def test_a_gates_files_come_along_but_none_from_outside_the_download(folders, tmp_path):
    (tmp_path / "private").write_text("private")
    for folder in folders:
        (folder / "out/assets").mkdir(parents=True, exist_ok=True)
        (folder / "out/assets/found.txt").write_text("found")
        (folder / "out/assets/link").symlink_to(tmp_path / "private")
        edit(folder, lambda r: [t.update(log="../private") for t in r["tasks"].values()])
    verify(*folders)
    copied = [f for f in (tmp_path / "checkout/.gatewright").rglob("*") if f.is_file()]
    assert "found.txt" in [file.name for file in copied]
    assert not any(b"private" in file.read_bytes() for file in copied)


def test_timings_are_written_and_then_decide_the_split(folders, tmp_path):
    for folder in folders:
        edit(folder, lambda record: record["tasks"]["lint"].update(seconds=600))
    verify(*folders, "--timings")
    project = Project(tmp_path, "checkout")
    assert json.loads(project.read(shards.TIMINGS))["seconds"]["lint"] == 600
    assert project.doit("ci", "--shard", "1/2").ran == ["lint"]

    project.write(shards.TIMINGS, '{"version": 1,\n "seconds": {"lint": -1}}')
    result = project.doit("ci", "--shard", "1/2")
    assert result.code == 3 and "manifests/timings.json:2:" in result.out


def test_a_part_may_be_empty(project):
    project.manifest("only: 'true'")
    project.commit()
    assert project.gatewright("verify", *map(str, run_shards(project, 2))).code == 0


def parts(tasks, count, seconds):
    split = shards.split(tasks, graph.in_order(tasks, tasks), count, seconds)
    return [graph.in_order(tasks, goals) for goals in split]


def test_tasks_that_need_the_same_build_stay_together():
    tasks = {f"build{n}": Task(f"build{n}", steps=("x",)) for n in range(3)}
    for n in range(12):
        tasks[f"test{n}"] = Task(f"test{n}", steps=("x",), needs=(f"build{n % 3}",))
    seconds = {name: 60 if name.startswith("build") else 10 for name in tasks}
    assert [len(part) for part in parts(tasks, 3, seconds)] == [5, 5, 5]


def test_any_graph_is_covered_evenly_and_in_one_way():
    draw = random.Random(3)
    for _ in range(150):
        tasks, count, density = {}, draw.randint(1, 6), draw.choice([0, 0.05, 0.2])
        for name in map(str, range(draw.randint(1, 30))):
            needs = tuple(other for other in tasks if draw.random() < density)
            steps = () if needs and draw.random() < 0.2 else ("x",)
            tasks[name] = Task(name, steps=steps, **{draw.choice(["needs", "after"]): needs})
        seconds = {name: draw.randint(1, 100) for name, task in tasks.items() if task.steps}
        found = parts(tasks, count, seconds)
        assert set().union(*found) >= seconds.keys()
        assert found == parts(dict(reversed(tasks.items())), count, seconds)
        if not density:
            heaviest = max(sum(map(seconds.get, part)) for part in found)
            assert heaviest <= sum(seconds.values()) / count + max(seconds.values())
