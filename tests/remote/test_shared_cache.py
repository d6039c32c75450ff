"""The shared cache, through `doit`."""

import json
import signal
import stat
import zlib

import pytest

import cache_servers
from gatewright.cache import action_result
from gatewright.model.canonical import canonical, sha256
from harness import wait_for

PIPELINE = """
build:
  run: mkdir -p out && cp source.txt out/app && chmod +x out/app && ln -s app out/latest
  outputs: [out]
test: {run: cat out/latest && grep -q good out/app, needs: build}
"""


@pytest.fixture
def repo(project):
    project.write({"source.txt": "good\n", ".gitignore": "out\n"})
    project.manifest(PIPELINE)
    project.commit()
    return project


def stranger(repo, name, url):
    """A clone at another path, with an empty cache."""
    clone = repo.clone(f"{name}/clone")
    clone.env |= {"GATEWRIGHT_CACHE_DIR": str(repo.box / name / "cache"), "GATEWRIGHT_REMOTE": url}
    return clone


def fill(repo, url):
    result = repo.doit("ci", GATEWRIGHT_REMOTE=url, GATEWRIGHT_REMOTE_WRITE="1")
    assert (result.code, result.record.get("warnings")) == (0, None), result.out


def test_a_clone_with_an_empty_cache_reuses_everything_from_nginx(repo, nginx):
    fill(repo, nginx)
    clone, log = stranger(repo, "b", nginx), repo.box / "nginx/access.log"

    assert "would run" not in clone.doit("ci", "--dry-run").out
    assert not (repo.box / "b/cache").exists() and not (clone.root / "out").exists()

    result = clone.doit("ci")
    assert result.having("reused") == ["build", "test"], result.out
    assert clone.read("out/latest") == clone.read(result.task("test")["log"]) == "good\n"
    assert (clone.root / "out/app").stat().st_mode & stat.S_IXUSR

    requests = log.read_text()
    assert clone.doit("ci").having("reused") == ["build", "test"]
    assert log.read_text() == requests

    clone.write("source.txt", "bad\n")
    assert clone.doit("ci").having("failed") == ["test"]
    assert "PUT" not in log.read_text()[len(requests) :]


def test_a_wrong_blob_costs_one_warning_and_a_run(repo, nginx):
    fill(repo, nginx)
    (repo.box / "nginx/data/team/cas" / sha256(b"good\n")).write_bytes(b"evil\n")
    clone = stranger(repo, "b", nginx)
    result = clone.doit("ci")
    assert result.code == 0 and "build" in result.ran and clone.read("out/app") == "good\n"
    assert len(result.record["warnings"]) == result.out.count("warning:") == 1


def test_a_dead_server_leaves_the_verdict_and_shows_no_credentials(repo):
    url = f"http://me:hunter2@127.0.0.1:{cache_servers.free_port()}"
    repo.manifest(PIPELINE + "spy: {run: 'env; exit 1', pass_env: [GATEWRIGHT_*]}")
    extra = {"GATEWRIGHT_REMOTE_TOKEN": "hunter3", "GATEWRIGHT_REMOTE_WRITE": "1"}
    result = repo.doit("ci", GATEWRIGHT_REMOTE=url, **extra)
    assert (result.code, result.having("passed")) == (1, ["build", "test"])
    assert result.record["warnings"] == [f"the shared cache at {url[18:]} could not be reached"]
    written = [*(repo.root / ".gatewright").rglob("*"), *(repo.box / "cache").rglob("*")]
    assert "hunter" not in result.out
    assert [file for file in written if file.is_file() and b"hunter" in file.read_bytes()] == []


def test_a_shape_that_only_the_server_lacks_is_sent(repo, server):
    assert repo.doit("ci").code == 0
    repo.write("source.txt", "good again\n")
    repo.commit()
    fill(repo, server.url)
    assert stranger(repo, "b", server.url).doit("ci").ran == []


def forge(server, change):
    """Rewrite the outputs in the stored result of `build`."""
    for path, message in list(server.stored.items()):
        files = action_result.decode(message) if path.startswith("ac/") else {}
        if "result" in files:
            record = json.loads(zlib.decompress(server.stored[f"cas/{files['result'][0]}"]))
            if "out/app" in record[3]:
                record[3] |= change(record[3])
                data = zlib.compress(canonical(record))
                server.stored[f"cas/{sha256(data)}"] = data
                server.stored[path] = action_result.encode({"result": (sha256(data), len(data))})


def test_a_result_cannot_write_outside_its_outputs(repo, server):
    fill(repo, server.url)
    honest = dict(server.stored)
    link = ["l1", stat.S_IFLNK | 0o777, str(repo.box), 0]
    forgeries = {
        "which is not an output": lambda made: {"dodo.py": made["out/app"]},
        "through the link": lambda made: {"out/way": link, "out/way/planted": made["out/app"]},
    }
    for number, (words, change) in enumerate(forgeries.items()):
        server.stored = dict(honest)
        forge(server, change)
        clone = stranger(repo, str(number), server.url)
        result = clone.doit("build")
        assert result.ran == ["build"] and words in result.task("build")["reason"]
        assert clone.read("dodo.py") == "" and not (repo.box / "planted").exists()
        assert sorted(file.name for file in (clone.root / "out").iterdir()) == ["app", "latest"]


def test_a_signal_ends_the_wait_for_the_server(repo, server):
    server.meddle = lambda handler: server.stopping.wait() and 404
    process = repo.start("doit", "ci", GATEWRIGHT_REMOTE=server.url)
    wait_for(lambda: server.requests)
    process.send_signal(signal.SIGTERM)
    result = repo.finish(process)
    assert (result.code, result.ran, result.record.get("warnings")) == (143, [], None)
