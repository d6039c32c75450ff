"""A work tree's way to a worker, without the network between."""

import random
import shutil
from pathlib import Path

import pytest

from gatewright import kinds
from gatewright.engine import plan
from gatewright.engine.checkout import Checkout
from gatewright.engine.cluster import depot, executor
from gatewright.engine.cluster.depot import Depot, batches, blobs_of
from gatewright.engine.cluster.mirror import Mirror
from gatewright.engine.cluster.snapshot import Snapshot
from gatewright.engine.flags import Flags
from gatewright.engine.keys import Keys
from gatewright.manifest.load import load
from gatewright.model.findings import Refusal
from harness import Project


@pytest.fixture(autouse=True)
def worker(project, monkeypatch):
    """This process as the worker. Every run gets one copy, as it would once the last has ended."""
    monkeypatch.setenv("HOME", project.env["HOME"])
    monkeypatch.setenv("GATEWRIGHT_CACHE_DIR", str(project.box / "worker"))
    monkeypatch.setattr("fcntl.flock", lambda *args: None)
    project.manifest("a: 'true'")


def keys_of(root):
    checkout = Checkout(str(root), load(str(root), kinds))
    return Keys(checkout, Flags(), plan.make(checkout.tasks, Flags()), {})


def ship(root, meanwhile=lambda: None):
    """The copy, the sizes of the files that were sent, and that of git's pack."""
    ours = Depot(f"{root}/.gatewright/cluster")
    (root / ".gatewright/.gitignore").write_text("*")
    snapshot = Snapshot(keys_of(root), ours)
    meanwhile()
    mirror = Mirror("project", snapshot.tree)
    lacking, had = mirror.wants()
    pack = snapshot.pack(had)
    for batch in batches(lacking | blobs_of([pack] if pack else [])):
        mirror.depot.write(ours.read(batch))
    mirror.update(pack)
    ours.close()
    mirror.depot.close()
    return (
        Project(Path(mirror.folder), "tree", git=False),
        sorted(lacking.values()),
        pack and pack.size,
    )


def contents(project):
    paths = (p for p in project.root.rglob("*") if {".git", ".gatewright"}.isdisjoint(p.parts))
    return {
        path.relative_to(project.root): (
            path.readlink() if path.is_symlink() else (path.stat().st_mode, path.read_bytes())
        )
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def history(project):
    questions = "status --short --branch", "log --all --decorate --format=%H%d", "diff HEAD"
    return [project.git(*question.split()).replace("...origin/main", "") for question in questions]


def test_the_copy_follows_any_series_of_edits(project, monkeypatch):
    monkeypatch.setattr(depot, "BATCH", 300)
    draw = random.Random(4)
    project.commit()
    for _ in range(12):
        for _ in range(4):
            path = project.root.joinpath(*draw.choices(["a", "b é"], k=draw.randint(1, 3)))
            for place in [*reversed(path.parents), path]:
                if place.is_symlink() or place.is_file():
                    place.unlink()
            shutil.rmtree(path, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            if (kind := draw.random()) < 0.2:
                path.symlink_to("../manifests")
            elif kind < 0.8:
                path.write_bytes(draw.randbytes(draw.choice([0, 300, 1000])))
                path.chmod(draw.choice([0o644, 0o755, 0o600]))
        draw.choice([project.commit, lambda: project.git("add", "-A"), str])()
        copy, *_ = ship(project.root)
        assert (contents(copy), history(copy)) == (contents(project), history(project))
        copy.write({"left by a task": "x", "dodo.py": "edited by a task"})


def test_contents_and_history_travel_once(project):
    project.write({"large": random.Random(5).randbytes(100_000), "small": "1"})
    project.commit()
    assert ship(project.root)[2] > 100_000
    assert ship(project.root)[1:] == ([], None)
    project.write("small", "22")
    project.commit()
    _, sent, pack = ship(project.root)
    assert sent == [2] and pack < 1000


def test_ignored_files_go_only_if_named_and_a_workers_own_stay(project):
    project.write({".gitignore": "*.env\ntarget\n", "named.env": "1", "private.env": "2"})
    project.manifest("a: {run: 'true', inputs: [named.env]}")
    project.git("config", "http.extraheader", "Authorization: hunter2")
    copy = ship(project.root)[0]
    assert [file.name for file in copy.root.glob("*.env")] == ["named.env"]
    assert "hunter2" not in copy.read(".git/config")
    copy.write("target/built")
    project.manifest("a: 'true'")
    ship(project.root)
    assert (copy.root / "target/built").exists() and not (copy.root / "named.env").exists()


def test_refs_follow_and_a_shallow_history_may_deepen(project):
    for message in "abc":
        project.commit(message)
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(project.box / "shallow"))
    clone = Project(project.box, "shallow")
    clone.git("branch", "topic")
    assert history(ship(clone.root)[0]) == history(clone)
    clone.git("fetch", "-q", "--unshallow")
    clone.git("branch", "-m", "topic", "topic/two")
    assert history(ship(clone.root)[0]) == history(clone)
    clone.git("branch", "-m", "topic/two", "topic")
    clone.git("tag", "-a", "v1", "-m", "one", "HEAD^")
    clone.git("checkout", "-q", "HEAD~2")
    (clone.root / ".git/info/exclude").unlink(missing_ok=True)
    assert history(ship(clone.root)[0]) == history(clone)


def test_a_project_in_a_folder_brings_its_repository_and_nested_ones(project):
    inner = Project(project.root, "apps/web", git=False)
    inner.manifest("a: {run: 'true', outputs: [generated]}")
    inner.write("generated", "tracked")
    nested = Project(project.root, "vendor/library")
    nested.write("code", "1")
    nested.commit()
    project.commit()
    expected = contents(project)
    copy = ship(inner.root, lambda: inner.write("generated", "restored meanwhile"))[0]
    assert contents(copy) == expected and copy.read("vendor/library/code") == "1"


def test_a_folder_without_git_goes_whole(tmp_path):
    plain = Project(tmp_path, "plain", git=False)
    plain.manifest("a: 'true'")
    assert contents(ship(plain.root)[0]) == contents(plain)


def test_a_file_edited_after_the_run_began_is_not_taken_for_the_old_one(project):
    project.write("code", "old")
    with pytest.raises(OSError, match="code changed after the run began"):
        ship(project.root, lambda: project.write("code", "new"))


def test_secrets_cross_a_network_only_under_tls(project, monkeypatch):
    """Nothing is dialled here."""
    project.manifest("a: {run: echo $MODE $HOME, secrets: [TOKEN], pass_env: [RUSTFLAGS]}")
    given = {"MODE": "1", "TOKEN": "2", "RUSTFLAGS": "3", "CI": "4"}
    for name, value in (given | {"UNNAMED": "5", "CFLAGS": "6"}).items():
        monkeypatch.setenv(name, value)
    keys = keys_of(project.root)
    for address in ("tls://dask.invalid:1", "127.0.0.1:1", "tcp://localhost:1", "tcp://[::1]:1"):
        assert executor._describe(keys, address).variables == given
    for address in ("tcp://dask.invalid:1", "192.0.2.1:1"):
        with pytest.raises(Refusal, match="the secret TOKEN would cross the network unencrypted"):
            executor._describe(keys, address)
