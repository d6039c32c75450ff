"""The manifest's errors, and what a right one compiles to."""

import json
import resource
import subprocess

import jsonschema
import pytest

from gatewright import kinds
from gatewright.manifest.load import load
from gatewright.manifest.schemas import editor_schema
from gatewright.model import contracts
from gatewright.model.document import parse
from gatewright.model.findings import Refusal
from harness import BIN


def compiled(project, tasks, **top):
    project.manifest(tasks, **top)
    return load(str(project.root), kinds).tasks


def faults(project, tasks=None, **top):
    if tasks:
        project.manifest(tasks, **top)
    with pytest.raises(Refusal) as refusal:
        load(str(project.root), kinds)
    return refusal.value.findings


def test_every_error_is_shown_at_once_with_its_place(project):
    project.manifest("""
        a: {run: x, neds: [b]}
        b: {run: x, needs: [c, tset]}
        c: {run: x, needs: b}
        test: [echo "a: b"]
    """)
    result = project.doit("ci")
    assert result.code == 3
    assert result.out.splitlines() == [
        "manifests/pipeline.yaml:3:15: unknown key 'neds' [schema/unknown-key]",
        "  3 |   a: {run: x, neds: [b]}",
        "    |               ^",
        "  hint: did you mean 'needs'?",
        "manifests/pipeline.yaml:4:3: these tasks wait for each other: b -> c -> b "
        "[manifest/cycle]",
        "  4 |   b: {run: x, needs: [c, tset]}",
        "    |   ^",
        "  hint: remove one edge",
        "manifests/pipeline.yaml:4:26: no task is named 'tset' [manifest/unknown-task]",
        "  4 |   b: {run: x, needs: [c, tset]}",
        "    |                          ^",
        "  hint: did you mean 'test'?",
        "manifests/pipeline.yaml:6:10: an entry of 'test' must be text, not a mapping "
        "[schema/bad-value]",
        '  6 |   test: [echo "a: b"]',
        "    |          ^",
        "  hint: YAML reads ': ' as a mapping; put quotes around the whole value",
    ]


WRONG = {
    "a: x\na: y": "'a' appears twice",
    "a: true": "put quotes around it",
    "a:": "not empty",
    "clean: x": "one of doit's own commands",
    "a b: x": "the name 'a b' must be letters",
    "a: {uses: covrage}": "did you mean 'coverage'?",
    "a: {uses: stress}": "'a' needs 'command'",
    "a: {uses: stress, command: x, run: x}": "not both",
    "a: {uses: measure, variants: {a: x, b: y}, cache: true}": "cannot change 'cache'",
    "a: {description: nothing}": "this task does nothing",
    "a: x\nb: {needs: a, timeout: 1s}": "a group cannot have 'timeout'",
    "a: {run: x, reports: {junit: j}}\nb: {run: x, from: a}": "only a gate reads reports",
    "a: x\nb: {uses: coverage, from: a, floor: 1}": "'a' declares no reports",
    "a: {uses: coverage, floor: 0.9}": "a percentage, such as 90",
    "a: {run: x, timeout: soon}": "a duration such as 30s",
    "a: {run: x, cpus: 0}": "a whole number from 1, or all",
    "a: {run: x, pending: ' '}": "a written reason",
    "a: {run: x, dir: ../up}": "outside the repository",
    "a: {run: x, outputs: ../up}": "cannot be an output",
    "a: {run: x, outputs: '**'}": "cannot be an output",
    "a: {run: x, outputs: .git/config}": "cannot be an output",
    "a: {run: x, inputs: manifest/*}": "did you mean 'manifests'?",
    "a: {run: x, inputs: $nothing}": "no group of files is named 'nothing'",
    "a: {run: x, each: '*.rs'}": "`each` matches no file",
    "a: {run: x, outputs: o}\nb: {run: x, outputs: o}": "'o' is also an output of 'a'",
    "a: {run: x, outputs: o/x}\nb: {run: x, outputs: o/**}": "'o/x' is also an output of 'b'",
    "a: {run: x, matrix: {N: [1, 2]}, outputs: o}": "its own path, with $N",
    "a: {run: x, matrix: {N: [1, 1]}}": "the matrix repeats a value",
    "a: {run: x, matrix: {N: [1]}, pending: {2: why}}": "no task is for '2'",
    "a: {run: x, matrix: {N: [1]}}\na:1: x": "'a:1' is also a task in line 3",
    "a: {run: x, needs: ci}": "a -> ci -> a",
    'a: "x\\0"': "NUL",
    "a: {run: x, inputs: [*.py]}": "put quotes around",
    "a: !important": "as a tag",
    "a: *missing": "no anchor is named 'missing'",
    "a:\n\trun: x": "indent with spaces",
    "a: \x07": "U+0007",
    "? [a]\n: x": "a key must be plain text",
    "a: {<<: x}": "merges only mappings",
}


@pytest.mark.parametrize(("tasks", "message"), WRONG.items())
def test_one_fault_gives_one_finding(project, tasks, message):
    (finding,) = faults(project, tasks)
    assert message in str(finding) and finding.location.line >= 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "must be a mapping, not empty"),
        (b"version: 2\ntasks: {a: x}", "'version' must be 1, not 2"),
        (b"version: 1\ntasks: {a: x}\n---\n", "a second document"),
        (b"version: 1\ntasks: {a: caf\xe9}", "pipeline.yaml:2: this file is not UTF-8"),
        (b"#" * (17 << 20), "larger than the limit of 16.0 MB"),
        (None, "run `gatewright init`"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_manifest(project, content, message):
    if content is not None:
        project.write("manifests/pipeline.yaml", content)
    assert message in str(faults(project)[0])


def test_a_file_as_windows_saves_it(project):
    clean = compiled(project, "é: |\n  echo é\n  echo b")
    text = project.read("manifests/pipeline.yaml")
    project.write(
        "manifests/pipeline.yaml", f"{text}\n\n".replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert load(str(project.root), kinds).tasks == clean


def test_values_mean_what_they_look_like(project):
    tasks = compiled(
        project,
        """
        on: &base {run: x, env: {A: 3.10, B: no, C: 1:30, D: 010, E: true}, timeout: 1m30s}
        off: {<<: *base, run: y, dir: sub, outputs: [a, /b]}
        """,
    )
    written = {"A": "3.10", "B": "no", "C": "1:30", "D": "010", "E": "true"}
    assert tasks["on"].env == tasks["off"].env == written
    assert (tasks["off"].steps, tasks["off"].outputs, tasks["off"].timeout) == (
        ("y",),
        ("sub/a", "b"),
        90,
    )


def test_names_make_groups_and_a_manifest_may_define_ci(project):
    tasks = compiled(project, "t: x\nt:a: x\nt:b: {run: x, manual: true}\nu: {run: x, needs: t}")
    assert tasks["u"].needs == ("t", "t:a") and tasks["ci"].needs == ("t", "t:a", "u")
    assert compiled(project, "a: x\nb: x\nci: {needs: a}")["ci"].needs == ("a",)


def test_a_remembered_manifest_notices_that_an_input_is_gone(project):
    project.write("only")
    project.manifest({"a": {"run": "true", "inputs": "on*"}})
    assert project.doit("ci").code == 0
    (project.root / "only").unlink()
    assert "'on*' matches no file" in project.doit("ci").out


def test_a_long_chain(project):
    chain = {f"t{n}": {"needs": f"t{n + 1}"} for n in range(1500)} | {"t1500": "true"}
    project.manifest(chain)
    assert project.doit("t0").ran == ["t1500"]
    assert project.gatewright("graph", "t0").out.count("\n") == 1501


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
WIDE = json.dumps({"run": "x", "matrix": {axis: list(range(100)) for axis in "ABCDE"}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "aliases expand to over"),
        ("[" * 1_000_000, "nested over 64 deep"),
        (f"version: 1\ntasks: {{a: {WIDE}}}", "over 100,000 tasks"),
    ],
    ids=["aliases", "nesting", "matrix"],
)
def test_input_past_a_limit_is_refused_in_little_memory(project, text, message):
    project.write("manifests/pipeline.yaml", text.encode())
    done = subprocess.run(
        [BIN / "gatewright", "graph"],
        cwd=project.root,
        env=project.env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (300 << 20,) * 2),
    )
    assert done.returncode == 3 and message in done.stderr


def test_aliases_cannot_nest_past_the_limit():
    deep = "[" * 40 + "{}" + "]" * 40
    with pytest.raises(Refusal, match="nested over"):
        parse(f"a: &a {deep.format('x')}\nb: {deep.format('*a')}", "file")


def test_a_kind_that_cannot_be_loaded_is_a_finding(project, monkeypatch):
    monkeypatch.setattr(kinds, "schema", lambda name: {"properties": {"timeout": {}}})
    assert "'timeout' is already a key" in faults(project, "a: {uses: layers}")[0].message


def test_every_contract_is_a_valid_schema_without_one_of():
    for path in contracts.FOLDER.rglob("*.json"):
        schema = contracts.contract(str(path.relative_to(contracts.FOLDER).with_suffix("")))
        jsonschema.Draft202012Validator.check_schema(schema)
        assert '"oneOf"' not in path.read_text()


@pytest.mark.parametrize("name", kinds.BUILT_IN)
def test_a_kind_describes_each_key_and_takes_no_task_key(name):
    keys = kinds.schema(name)["properties"]
    assert all("description" in schema for schema in keys.values())
    assert not keys.keys() & contracts.contract("task")["properties"].keys()


def test_the_editor_schema_knows_each_kinds_keys():
    validator = jsonschema.Draft202012Validator(editor_schema(kinds))
    tasks = {"a": "x", "b": {"uses": "coverage", "from": "a", "floor": 90}}
    assert validator.is_valid({"version": 1, "tasks": tasks})
    assert not validator.is_valid({"version": 1, "tasks": {"b": {"run": "x", "floor": 90}}})
