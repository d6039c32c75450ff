"""Records and entries from a server that are wrong in one way only."""

import stat

import pytest

from gatewright.cache import action_result, vetting
from gatewright.cache.results import Output, Result
from gatewright.model.canonical import canonical

SHA = "0" * 64
FILE = Output("f1", stat.S_IFREG | 0o644, SHA, 1)
LINK = Output("l1", stat.S_IFLNK | 0o777, "target", 0)
RESULT = Result({"task": "build"}, {"inputs": "a"}, {"a": FILE, "b": LINK}, {}, {}, {"saved": 0})


def field(number, body):
    return bytes([number << 3 | 2, len(body)]) + body


def entry(path=b"\x0a\x01a", sha=SHA, size=b"\x10\x07"):
    return field(2, path + field(2, field(1, sha.encode()) + size))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (entry(path=b""), "no path"),
        (entry(size=field(2, b"7")), "no digest"),
        (entry(sha=SHA[1:] + "/"), "not a SHA-256"),
        (entry() + bytes([9 << 3 | 3]), "no known type"),
        (entry() + field(9, b"worker")[:-1], "cut short"),
    ],
    ids=["path", "size", "digest", "wire type", "length"],
)
def test_a_malformed_entry_is_refused(message, cause):
    assert action_result.decode(entry() + field(9, b"worker")) == {"a": (SHA, 7)}
    with pytest.raises(ValueError, match=cause):
        action_result.decode(message)


@pytest.mark.parametrize(
    "change",
    [
        {"details": {"saved": -1}},
        {"details": {"saved": 1e9}},
        {"outputs": {"a": FILE._replace(size=1.5)}},
        {"outputs": {"b": LINK._replace(blob="tar\0get")}},
        {"outputs": {"b": LINK._replace(size=1)}},
    ],
    ids=["negative time", "endless time", "part of a byte", "NUL in a target", "a link's size"],
)
def test_a_malformed_result_is_refused(change):
    def accepted(result):
        prints = result.fingerprint
        return vetting.is_result(prints.digest, canonical([prints.key, *result]))

    assert accepted(RESULT)
    assert not accepted(RESULT._replace(**change))


@pytest.mark.parametrize(("patterns", "also"), [('"a"', ["git"]), ('["a"]', "git")])
def test_text_does_not_pass_for_a_list_in_a_shape(patterns, also):
    assert vetting.is_shape(canonical([{".": './[[],["a"]]'}, ["git"]]))
    assert not vetting.is_shape(canonical([{".": f"./[[],{patterns}]"}, also]))
