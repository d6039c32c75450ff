"""Each check on a stored output, with input that no other check would refuse."""

import os
import stat

import pytest

from gatewright.cache import outputs
from gatewright.cache.results import Output, Unusable
from gatewright.cache.store import LocalStore

FILE = Output("f", stat.S_IFREG | 0o644, "", 0)


def check(root, path, stored=(), allowed=True, leaving=()):
    every = dict.fromkeys([path, *stored], FILE)
    outputs.check(str(root), every, [path], lambda _: allowed, leaving)


@pytest.mark.parametrize("path", ["a/./b", "../a", "/a", "a\0b", "a/.GIT/b"])
def test_a_path_that_is_not_plain_is_refused(tmp_path, path):
    check(tmp_path, "a/b")
    with pytest.raises(Unusable, match="not an output"):
        check(tmp_path, path)


def test_a_path_that_was_not_declared_is_refused(tmp_path):
    with pytest.raises(Unusable, match="not an output"):
        check(tmp_path, "a/b", allowed=False)


def test_nothing_is_written_through_a_link(tmp_path):
    with pytest.raises(Unusable, match="through the link a"):
        check(tmp_path, "a/b", stored=["a"])
    (tmp_path / "a").symlink_to("elsewhere")
    with pytest.raises(Unusable, match="through the link a"):
        check(tmp_path, "a/b")
    check(tmp_path, "a/b", leaving=["a"])


def test_a_socket_or_pipe_is_not_stored(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    holder = os.open(tmp_path / "pipe", os.O_RDWR)  # so that opening it would not block

    class Unread:
        def add_blob(self, chunks):
            return "", 0

    with pytest.raises(Unusable, match="is not a file"):
        outputs.capture(Unread(), str(tmp_path), "pipe", "", [])
    os.close(holder)


def test_a_blob_that_was_altered_or_is_not_named_by_a_digest_is_refused(tmp_path):
    store = LocalStore(str(tmp_path))
    digest, size = store.add_blob([b"made"])
    outputs.stage(store, FILE._replace(blob=digest, size=size), f"{tmp_path}/good")
    with open(f"{store.folder}/blobs/{digest}", "wb") as blob:
        blob.write(b"fake")
    with pytest.raises(Unusable, match="damaged"):
        outputs.stage(store, FILE._replace(blob=digest, size=size), f"{tmp_path}/altered")
    with pytest.raises(Unusable, match="damaged"):
        outputs.stage(store, FILE._replace(blob="../.gitignore"), f"{tmp_path}/misnamed")
    assert not (tmp_path / "misnamed").exists()
