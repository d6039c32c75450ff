import json
import subprocess
import sys

import pytest

from gatewright.kinds.corpus import server
from harness import codes
from patience import growing_limit, wait_until_ended

SERVER = """
    import json, os, sys
    replies = open(os.environ["REPLIES"], "w", buffering=1)
    print("ready", file=replies)
    for request in map(json.loads, sys.stdin):
        number, text = request["id"], request["input"]
        line = json.dumps({{"id": number, "value": text}})
        if text == "odd":
            line = {odd}
        print(line, file=replies)
"""


def misbehaving(statement):
    return f"""
        import ctypes, os, subprocess, sys, time
        def a(text):
            if text == "odd":
                {statement}
            return text
        b = str
    """


AMONG_OTHERS = [*map(str, range(40)), "odd", *map(str, range(40))]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("ctypes.string_at(0)", "a crashed: SIGSEGV"),
        ("os._exit(0)", "a crashed: exit status 0"),
        ("subprocess.Popen(['sleep', '600']); os._exit(3)", "a crashed: exit status 3"),
        ("sys.exit(2)", "a crashed: SystemExit: N"),
        ("{}['key']", "a crashed: KeyError: '...'"),
        ("bytearray(2 << 30)", "a crashed: MemoryError"),
        ("return {1, 2}", "a crashed: TypeError: it returned a set, which is not a JSON value"),
        ("return 'x' * (17 << 20)", "a crashed: its reply is over 16.0 MB"),
    ],
)
def test_a_crash_is_pinned_to_its_case_and_the_rest_still_run(corpus, statement, message):
    project = corpus(AMONG_OTHERS, misbehaving(statement), case_memory="1GB")
    verdict = project.gate("t", "--no-shrink")
    (finding,) = verdict.findings
    assert (finding.code, finding.message) == ("corpus/crash", message)
    assert (finding.location.path, verdict.passed) == ("cases/40.txt", 80)


@growing_limit
def test_a_hang_is_pinned_and_its_processes_are_ended(corpus, limit):
    hang = "open('pid', 'w').write(str(subprocess.Popen(['sleep', '600']).pid)); time.sleep(600)"
    project = corpus(["1", "odd", "2"], misbehaving(hang), case_timeout=limit)
    verdict = project.gate("t", "--no-shrink")
    assert [(f.code, f.location.path) for f in verdict.findings] == [
        ("corpus/timeout", "cases/1.txt")
    ]
    assert verdict.passed == 2
    wait_until_ended(int(project.read("pid")))


@growing_limit
def test_the_same_crash_or_hang_on_both_sides_is_not_agreement(corpus, limit):
    side = {"run": "case $(cat) in hang) sleep 600;; die) kill -SEGV $$;; *) echo 1;; esac"}
    project = corpus(["hang", "die", "1", "2"], a=side, b=side, case_timeout=limit)
    assert [finding.message for finding in project.gate("t", "--no-shrink").findings] == [
        "a and b crashed: SIGSEGV",
        "a and b timed out",
    ]


def test_a_crash_is_not_a_rejection(corpus):
    code = """
        def a(text):
            return a(text) if text == "odd" else text
        def b(text):
            return int("x") if text == "odd" else text
    """
    side = {"rejects": ["Exception"]}
    verdict = corpus(["odd", "x"], code, side, side).gate("t", "--no-shrink")
    assert [finding.message[:25] for finding in verdict.findings] == ["a crashed: RecursionError"]


def test_a_server_that_stops_reading_has_crashed(corpus):
    deaf = {"serve": "exec <&-; echo ready > $REPLIES; sleep 0.1; exit 5"}
    (finding,) = (
        corpus(["x" * 200_000], a=deaf).gate("t", "--case", "cases/0.txt", "--no-shrink").findings
    )
    assert finding.message == "a crashed: exit status 5"


def test_the_adapter_speaks_the_documented_protocol(project):
    code = """
        import array, dataclasses, sys
        Point = dataclasses.make_dataclass("Point", ["x"])
        class Late(KeyError): pass
        def f(text): return eval(text)
    """
    exchanges = {
        "Point(array.array('b', b'a')), b'a'": {"value": [{"x": [97]}, {"$bytes": "61"}]},
        "[][0]": {"rejected": "IndexError: list index out of range"},
        "exec('raise Late')": {"accepted": "Late: "},
        "sys.exit(3)": {"crashed": "SystemExit: 3", "restart": True},
        "exec('raise MemoryError')": {"crashed": "MemoryError: ", "restart": True},
        "{1}": {
            "crashed": "TypeError: it returned a set, which is not a JSON value",
            "restart": False,
        },
    }
    project.write("side.py", code)
    side = {"call": "side.py:f", "rejects": ["builtins.Exception"], "accepts": ["KeyError"]}
    subprocess.run(
        [sys.executable, "-m", "gatewright.kinds.corpus.adapter", json.dumps(side)],
        input="".join(json.dumps({"id": 1, "input": text}) + "\n" for text in exchanges).encode(),
        cwd=project.root,
        env=project.env | {"REPLIES": "replies"},
        check=True,
    )
    ready, *lines = project.read("replies").splitlines()
    replies = [{k: v for k, v in json.loads(line).items() if k != "trace"} for line in lines]
    assert (ready, replies) == ("ready", [{"id": 1, **reply} for reply in exchanges.values()])


@growing_limit
def test_a_slow_start_is_not_charged_to_a_case(corpus, limit):
    code = f"import time\ntime.sleep({limit + 0.2})\na = b = str"
    assert codes(corpus(code=code, b={"call": "builtins:str"}, case_timeout=limit).gate("t")) == []


def test_printing_and_reading_cannot_disturb_the_protocol(corpus):
    noise = "input_ = sys.stdin.read(); os.write(1, b'{\"id\":1}\\n' * (3 << 20)); os.close(1)"
    verdict = corpus(AMONG_OTHERS, misbehaving(noise)).gate("t")
    assert (codes(verdict), verdict.passed) == ([], 81)


def test_a_crash_shows_only_the_end_of_what_was_printed(corpus):
    last = "os.write(2, b'spam\\n' * 100_000 + b'last \\x1b[2J words'); os.abort()"
    (finding,) = corpus(["odd", "x"], misbehaving(last)).gate("t", "--no-shrink").findings
    assert "| last \\x1b[2J words" in finding.detail
    assert len(finding.detail) < 500


def test_cases_larger_than_a_pipe_get_through(corpus):
    assert corpus(["é" * 300_000] * 4).gate("t").passed == 4


@pytest.mark.parametrize(
    ("side", "said"),
    [
        ({"call": "sides.py:missing"}, "no attribute 'missing'"),
        ({"call": "no_such_module:f"}, "No module named"),
        ({"python": "venv/bin/python"}, "venv/bin/python"),
        ({"serve": "echo oops; exit 4"}, "oops"),
        ({"serve": "echo '{}' > $REPLIES; cat"}, "not the line `ready`"),
        ({"run": "no-such-program"}, "no-such-program"),
    ],
    ids=str,
)
def test_a_side_that_cannot_start_is_one_finding(corpus, side, said):
    (finding,) = corpus(["1", "2", "3"], a=side).gate("t").findings
    assert finding.code == "corpus/broken-side"
    assert said in finding.message + finding.detail


def test_a_server_that_never_says_ready_is_refused(corpus, monkeypatch):
    monkeypatch.setattr(server, "START_SECONDS", 0)
    (finding,) = corpus(a={"serve": "cat"}, case_timeout="100ms").gate("t").findings
    assert finding.message.endswith("it never wrote the line `ready` to $REPLIES")


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ("'hello'", "its reply is not JSON"),
        ("'[1]'", "its reply breaks the protocol"),
        ("json.dumps({'id': number + 1, 'value': text})", "its reply breaks the protocol"),
        ("json.dumps({'id': number, 'value': text, 'rejected': 'x'})", "breaks the protocol"),
        ("json.dumps({'id': number, 'accepted': False})", "its reply breaks the protocol"),
        ("'[' * 100_000", "nested over"),
    ],
)
def test_a_reply_that_breaks_the_protocol_is_a_crash_of_that_case(corpus, odd, message):
    project = corpus(AMONG_OTHERS, a={"serve": "python server.py"})
    project.write("server.py", SERVER.format(odd=odd))
    verdict = project.gate("t", "--no-shrink")
    (finding,) = verdict.findings
    assert (finding.code, finding.location.path) == ("corpus/crash", "cases/40.txt")
    assert message in finding.message
    assert verdict.passed == 80


def test_each_side_has_its_own_interpreter_and_variables(corpus):
    project = corpus(
        a={"call": "mylib:version", "python": "old/python"},
        b={"call": "mylib:version", "env": {"PYTHONPATH": "new"}},
    )
    for name in ("old", "new"):
        project.write(f"{name}/mylib.py", f"version = lambda text: '{name}'")
    project.write("old/python", f'#!/bin/sh\nPYTHONPATH=old exec {sys.executable} "$@"').chmod(
        0o755
    )
    assert project.gate("t", "--case", "cases/0.txt").notes[:2] == ('a: "old"', 'b: "new"')


def test_an_adapter_imports_its_own_neighbours_and_not_ours(corpus):
    project = corpus(
        {"sub/cases/a": "x"}, dir="sub", a={"call": "/sides.py:a"}, b={"call": "rules:b"}
    )
    project.write("sub/rules.py", "b = str")
    assert codes(project.gate("t")) == []


def test_cases_are_bytes(corpus):
    code = "a = lambda data: data\nb = lambda path: open(path, 'rb').read()"
    cases = [b"\xff\x00", b"\xef\xbb\xbfx\r\n"]
    assert corpus(cases, code, {"input": "bytes"}, {"input": "path"}).gate("t").passed == 2
    project = corpus(cases, "a = bytes\nb = str.encode", {"input": "bytes"})
    (finding,) = project.gate("t", "--no-shrink").findings
    assert (finding.code, finding.location.path) == ("corpus/unfit", "cases/0.txt")
    assert finding.message == "b cannot be given the case: it is not UTF-8 text"


def test_a_json_side_gets_values_and_may_return_rich_ones(corpus):
    code = """
        import array, dataclasses
        @dataclasses.dataclass
        class Point:
            at: object
        a = lambda value: Point(array.array("i", value))
        b = lambda value: {"at": tuple(value)}
    """
    verdict = corpus(["[1, 2]", "[1,"], code, {"input": "json"}, {"input": "json"}).gate("t")
    assert (codes(verdict), verdict.passed) == (["corpus/unfit"], 1)


@pytest.mark.parametrize(
    ("side", "outcome"),
    [
        ({"run": "cat"}, '{"k": 1.0}'),
        ({"run": "cp $CASE $SCRATCH/c; cat $SCRATCH/c"}, '{"k": 1.0}'),
        ({"run": "printf 'a\\r\\n\\377'", "output": "lines"}, '["a\\r", "\\udcff"]'),
        ({"run": "echo hi", "output": "none"}, "accepted without a value"),
        ({"run": "exit 3", "accepts": [3]}, "accepted without a value"),
        ({"run": "echo $CASE: no >&2; exit 2", "rejects": [2]}, "rejected: $CASE: no"),
        ({"run": "exit 1", "rejects": [2]}, "crashed: exit status 1"),
        (
            {"run": "python -c 1/0", "rejects": [1]},
            "crashed: an uncaught error, with exit status 1",
        ),
        ({"run": "echo hi"}, "crashed: its output is not JSON"),
        ({"run": "head -c 17000000 /dev/zero"}, "crashed: its output is over 16.0 MB"),
        ({"output": "none"}, "accepted without a value"),
    ],
    ids=str,
)
def test_how_a_command_ends_decides_its_outcome(corpus, side, outcome):
    files = {"l.json": json.dumps([{"id": "k", "input": {"k": 1.0}}])}
    project = corpus(files, a=side, b={"golden": "out.json"}, source={"lists": "l.json"})
    assert project.gate("t", "--case", "l.json::k").notes[0].startswith(f"a: {outcome}")
