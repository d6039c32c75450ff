import json
import os
import random
import shlex

import pytest
import yaml

from gatewright.kinds.hostile import changes, symptoms
from gatewright.workspace.processes import Completed
from harness import codes, require
from patience import growing_limit

REQUEST = '{"name": "box", "sizes": [4, 5]}'
STRICT = "cmp -s $CASE request.json || exit 2"


def hostile(project, command, *args, **settings):
    project.write("request.json", REQUEST)
    task = {"uses": "hostile", "cases": "request.json", "command": command, "exits": [0, 2]}
    project.manifest({"h": task | settings})
    return project.gate("h", *args)


def made(text, suffix, **options):
    families = changes.families(
        text if isinstance(text, bytes) else text.encode(), suffix, **options
    )
    return {name: make() for name, make in changes.pick(families, random.Random(0), None, ())}


def test_clean_errors_pass_and_every_field_gets_every_junk_value(project):
    verdict = hostile(project, STRICT)
    assert (codes(verdict), verdict.passed) == ([], 5 * (len(changes.JUNK) + 1) + 2 + 64)
    assert len(project.inventory("h")) == verdict.passed


def test_a_traceback_is_grouped_located_shrunk_and_replayed(project):
    program = """
        import json, sys
        def area(request):
            return [1 / size for size in request.get("sizes", ())]
        area(json.load(open(sys.argv[1])))
    """
    project.write("app.py", program)
    cases = [f"--case=request.json::$.sizes[{n}] = 0" for n in (0, 1)]
    [finding] = hostile(project, "python -S app.py $CASE", *cases, exits=[0, 1]).findings
    assert finding.message.startswith("ZeroDivisionError in ")
    assert finding.message.endswith(" at app.py:3 (2 cases)")
    assert 'shrunk to: {"sizes":[0]}' in finding.detail
    assert project.read(".gatewright/out/h/1-request.json") == '{"sizes":[0]}'
    replay = shlex.split(finding.detail.splitlines()[-1])[4:]
    assert codes(project.gate("h", *replay, "--no-shrink")) == ["hostile/crashed"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("kill -KILL $$", "SIGKILL"), ("exit 7", "exit status 7, which is not listed")],
)
def test_a_bad_end_fails_and_text_is_shrunk(project, fault, cause):
    command = f'grep -q \'"name": "bo$\' $CASE && {fault}; {STRICT}'
    [finding] = hostile(project, command, "--case", "request.json::cut at 12").findings
    assert finding.message == cause
    assert 'shrunk to: "name": "bo\n' in finding.detail


@growing_limit
def test_a_hang_fails(project, limit):
    command = f"test -s $CASE || sleep 100; {STRICT}"
    verdict = hostile(project, command, "--case=request.json::emptied", case_timeout=limit)
    assert [finding.message for finding in verdict.findings] == ["a hang"]


def test_an_uncaught_error_in_node_fails_though_its_status_is_listed(project):
    require("node")
    project.write("app.js", "function f(r) { r.name.length }\nf(require(process.argv[2]))")
    args = "--case=request.json::$.name = null", "--no-shrink"
    [finding] = hostile(project, "node app.js $CASE", *args, exits=[0, 1]).findings
    assert finding.message == "TypeError in f at app.js:1"


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("thread 'main' (7) panicked at request.json:3:5:\nboom", "a panic at request.json:3"),
        ("thread 'main' panicked at 'boom', /rustc/a/vec.rs:9:1", "a panic at vec.rs:9"),
        ("panic: boom\n\ngoroutine 1 [running]:", "a panic"),
        ("==1==ERROR: AddressSanitizer: heap-use-after-free", "a sanitizer report"),
        ('Traceback (most recent call last):\n  File "/x.py", line 1, in f\n\x1b[35mE\x1b[0m', "E"),
        ("error: expected a number at line 3:5", None),
    ],
)
def test_what_a_crash_looks_like(project, said, cause):
    project.write("request.json")
    project.manifest({"h": {"uses": "hostile", "cases": "request.json", "command": "true"}})
    symptom = symptoms.read(Completed(2, b"", said.encode(), 0), project.context("h"))
    assert (symptom and symptom.cause) == cause


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("exit 2", "does not accept this case as it is"),
        (f"echo 'goroutine 1 [running]'; {STRICT}", "as it is: a panic"),
        ("cat request.json", "does the same with this case, with garbage, and with no file"),
        ("echo $$", "does the same"),
    ],
)
def test_a_trial_that_could_show_nothing_fails_the_control(project, command, words):
    [finding] = hostile(project, command).findings
    assert finding.code == "hostile/control"
    assert words in finding.message


def test_a_sample_is_the_same_until_the_seed_changes_and_holds_the_ledgers_cases(project):
    command = f"grep -q 'name\": 0.5' $CASE && exit 9; {STRICT}"
    hostile(project, command, sample=8, ledger="known.yaml")
    assert project.inventory("h") == project.inventory("h") != project.inventory("h", "--seed=1")
    project.accept("h", "--case", "request.json::$.name = 0.5", "--reason", "not yet checked")
    assert dict(project.gate("h").facts)["inputs"]["crashed"] == 1
    assert codes(project.gate("h")) == []
    assert codes(hostile(project, STRICT, sample=8, ledger="known.yaml")) == ["hostile/stale"]


def test_missing_and_oversized_cases_are_refused(project):
    assert codes(hostile(project, STRICT, cases="none/*")) == ["hostile/no-cases"]
    os.truncate(project.write("big.json"), (1 << 20) + 1)
    assert codes(project.accept("h")) == ["hostile/no-cases"]
    assert codes(hostile(project, STRICT, cases="big.json")) == ["input/too-large"]


def test_each_format_has_its_fields():
    assert made(REQUEST, "", extra=["x"])['$.name = "x"'] == b'{"name": "x", "sizes": [4, 5]}'
    assert made('{"a b": 1}\n\n{"c": 2}', ".jsonl")['$[0]["a b"] removed'] == b'{}\n{"c": 2}\n'
    changed = made("a:\n  - b: 1\n    c: on\n", ".yaml")["$.a[0].b = [null]"]
    assert yaml.safe_load(changed) == {"a": [{"b": [None], "c": "on"}]}
    xml = made('<a n="1">text</a>', ".xml")
    assert xml["line 1 column 6 = -1"] == b'<a n="-1">text</a>'
    assert xml["line 1 column 10 = a word"] == b'<a n="1">junk</a>'
    assert made("SF:a.py\nDA:3,1\n", ".info")["line 2 column 6 = NaN"] == b"SF:a.py\nDA:3,NaN\n"
    assert made("t=1d2h", ".ini")["line 1 column 3 before its unit = -1"] == b"t=-1d2h"
    assert made('s = "5MB"', ".toml")["line 1 column 5 before its unit = 0"] == b's = "0MB"'
    binary = made(b"\xff\x00\n", ".bin")
    assert (binary["byte 1 flipped"], binary["line 1 repeated"]) == (b"\xff\x01\n", b"\xff\0\n" * 2)
    assert "line 1 column 201 = 0" in made("[" * 200 + "1" + "]" * 200, ".json")


def test_a_file_saved_on_windows_has_the_same_fields():
    def fields(data):
        return {name: data for name, data in made(data, ".yaml").items() if name[0] == "$"}

    assert fields("\ufeffé: 1\r\n\r\n") == fields("é: 1\n") != {}


def leaves(value, path=()):
    if not isinstance(value, dict):
        return {(path, json.dumps(value))}
    return {leaf for key, member in value.items() for leaf in leaves(member, (*path, key))}


@pytest.mark.parametrize("seed", range(10))
def test_a_change_touches_one_field_only(seed):
    rng = random.Random(seed)

    def tree(depth):
        return {k: tree(depth - 1) for k in rng.sample("abcd", 2)} if depth else rng.random()

    value = tree(rng.randint(1, 3))
    for name, data in made(json.dumps(value), ".json").items():
        if name.startswith("$.") and name.endswith(("= null", "= NUL", "= 2^53+1", "removed")):
            path = tuple(name.split()[0].split(".")[1:])
            differing = leaves(value) ^ leaves(json.loads(data))
            assert {at[: len(path)] for at, _ in differing} == {path}
