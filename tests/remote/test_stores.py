"""One suite for every store. `stores` gives one to write to, and a way to read it as another run
would: on the same disk for the local store, and from an empty one for a shared store."""

import hashlib
import random
import stat

import pytest

from gatewright.cache import remote, results
from gatewright.cache.results import MAX_SHAPES, Output, Result, Shape
from gatewright.cache.store import LocalStore


@pytest.fixture(params=["local", "strict", "nginx"])
def another(request, tmp_path):
    """Ends the last run's store, and gives the next run's."""
    if request.param == "local":
        yield lambda: LocalStore(str(tmp_path))
        return
    url = request.getfixturevalue(request.param.replace("strict", "server"))
    environ = {"GATEWRIGHT_REMOTE": getattr(url, "url", url), "GATEWRIGHT_REMOTE_WRITE": "1"}
    opened = []

    def reopen():
        if opened:
            opened[-1].close()
        opened.append(remote.connect(LocalStore(str(tmp_path / str(len(opened)))), environ))
        return opened[-1]

    yield reopen
    opened[-1].close()
    assert [warning for store in opened for warning in store.warnings] == []


def save(store, task, inputs, contents=(), shape=None):
    outputs = {
        f"out/é {n}": Output("f1", stat.S_IFREG | 0o644, *store.add_blob([data]))
        for n, data in enumerate(contents)
    }
    outputs["out/link"] = Output("l1", stat.S_IFLNK | 0o777, "../target", 0)
    details = {"saved": 1.5, "notes": ["one"], "tests": {"passed": 2}}
    result = Result({"task": task}, {"inputs": inputs}, outputs, {"left": "f2"}, {}, details)
    results.save(store, shape or Shape({".": f".\0{inputs}"}, []), result)
    return result


def test_what_is_stored_comes_back_whole_and_nothing_else_does(another):
    draw = random.Random(1)
    contents = [b"", b"x", *(draw.randbytes(draw.randrange(1 << n)) for n in range(8, 23, 2))]
    store = another()
    result, refuted = save(store, "build", "a", contents), save(store, "flaky", "a")
    results.refute(store, refuted.fingerprint.digest)

    store = another()
    assert results.load(store, result.fingerprint.digest) == result
    assert list(results.shapes(store, result.fingerprint.key)) == [Shape({".": ".\0a"}, [])]
    for data in contents:
        with store.open_blob(hashlib.sha256(data).hexdigest(), len(data)) as blob:
            assert blob.read() == data
    assert results.load(store, refuted.fingerprint.digest) is None
    assert store.get("0" * 64) is None


def test_shapes_of_several_runs_are_merged_newest_first_up_to_the_limit(another):
    store = another()
    for n in range(MAX_SHAPES):
        save(store, "test", f"old{n}")
    key = save(another(), "test", "new").fingerprint.key

    names = [shape.files["."][2:] for shape in results.shapes(another(), key)]
    assert names == ["new", *(f"old{n}" for n in range(MAX_SHAPES - 1, 0, -1))]
