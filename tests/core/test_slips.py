"""A file with a slip from pasting is refused with a hint that names the slip."""

import pytest

from gatewright.kinds.corpus import lists
from gatewright.model import contracts
from gatewright.model.findings import Refusal
from gatewright.readers import jsonfile


def ledger(text, path):
    contracts.load(text, path, "ledgers/seeds")


def cases(text, path):
    list(lists.entries(text, path))


@pytest.mark.parametrize(
    ("read", "path", "text", "hint"),
    [
        (ledger, "a.yaml", "```yaml\nversion: 1\n```\n", "remove the Markdown fence on line 1"),
        (ledger, "a.yaml", "version:\xa01\nseeds: {}\n", "line 1 has a no-break space"),
        (ledger, "a.yaml", 'version: "1"\n', "remove the quotes"),
        (ledger, "a.yaml", "a: |\n  // text\nb: c: d\n", "put quotes around"),
        (ledger, "a.json", '// mine\n[\n {\n  "a": 1\n }\n]', "JSON has no comments"),
        (cases, "a.json", '[\n "a",\n]\n', "JSON allows no comma"),
        (cases, "a.jsonl", '"a"\n{"input": "b",}\n', "JSON allows no comma"),
        (cases, "a.jsonl", '[\n "a"\n]\n', "JSON Lines has one value a line"),
        (jsonfile.parse, "a.json", '{\n // mine\n "a": 1}', "JSON has no comments"),
    ],
)
def test_the_hint_names_the_slip(read, path, text, hint):
    with pytest.raises(Refusal) as refused:
        read(text, path)
    [finding] = refused.value.findings
    assert finding.hint.startswith(hint)


def test_another_fault_gets_no_such_hint():
    with pytest.raises(Refusal) as refused:
        jsonfile.parse('{"a": [1, 2], "b": }', "a.json")
    assert refused.value.findings[0].hint == ""
