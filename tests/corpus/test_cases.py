import json

import pytest

from gatewright.kinds.corpus import lists
from gatewright.model.findings import Refusal
from harness import codes

FEATURE = '''Feature: Sums
  Scenario Outline: adding
    Given having run:
      """
      setup
      """
    When executing:
      """
      1 + <n>
      """
    When checking:
      """
      control
      """
    Examples:
      | n |
      | 2 |
      | 3 |

  Scenario: again
    When executing:
      """
      1 + 2
      """
'''
FUSSY = """
    def a(text):
        if text.startswith("bad"):
            raise ValueError("no")
        return text
    b = a
"""
REJECTS = {"rejects": ["ValueError"]}


def test_files_are_found_with_their_first_folder_as_category(corpus):
    files = {"cases/top.txt": "1", "cases/valid/deep/a.txt": "2", "cases/skip/b.txt": "3"}
    project = corpus(files, source=["cases/**/*.txt", "!cases/skip"])
    assert project.inventory("t") == ["cases/top.txt", "cases/valid/deep/a.txt"]
    verdict = project.gate("t")
    assert (codes(verdict), verdict.passed) == ([], 2)
    assert verdict.tables[0].rows == [["cases", 1, 1, 0, 0], ["valid", 1, 1, 0, 0]]


def test_a_glob_that_matches_nothing_fails_beside_one_that_matches(corpus):
    project = corpus(source=["cases", "csaes/*.txt"])
    assert codes(project.gate("t")) == ["corpus/no-cases"]
    with pytest.raises(Refusal, match="csaes"):
        project.inventory("t")


@pytest.mark.parametrize("setting", [{"require": ["unicode"]}, {"expect": {"unicode": "accept"}}])
def test_a_named_category_cannot_be_empty(corpus, setting):
    project = corpus({"cases/unicod/a": "x"}, **setting)
    (finding,) = project.gate("t").findings
    assert (finding.code, finding.hint) == ("corpus/empty-category", "did you mean 'unicod'?")
    project.write("cases/unicode/a", "y")
    assert codes(project.gate("t")) == []


def test_agreeing_on_the_wrong_verdict_fails(corpus):
    files = {"cases/valid/a": "ok", "cases/valid/b": "bad", "cases/invalid/a": "fine"}
    expect = {"valid": "accept", "invalid": "reject"}
    project = corpus(files | {"cases/invalid/b": "bad"}, FUSSY, REJECTS, REJECTS, expect=expect)
    assert [(f.code, f.location.path, f.message) for f in project.gate("t").findings] == [
        ("corpus/expectation", "cases/valid/b", "it must be accepted, but every side rejects it"),
        ("corpus/expectation", "cases/invalid/a", "it must be rejected, but every side accepts it"),
    ]


def test_folders_are_given_as_paths_and_must_be_complete(corpus):
    code = "def a(path):\n    return open(path + '/in').read()\nb = lambda path: 'x'"
    files = {"parts/one/in": "x", "parts/two/other": "x"}
    source = {"folders": "parts/*", "holding": "in", "category": "solid"}
    verdict = corpus(files, code, source=source, require="solid").gate("t")
    assert [(f.code, f.location.path) for f in verdict.findings] == [
        ("corpus/incomplete", "parts/two")
    ]
    assert verdict.passed == 1


ENTRIES = ["plain", {"id": "two", "input": "bad", "expect": "reject", "category": "no"}, [1, "é"]]
LISTS = {
    "l.json": "[\n" + ",\n".join(json.dumps(e, ensure_ascii=False) for e in ENTRIES) + "\n]",
    "l.jsonl": "\n" + "\n".join(map(json.dumps, ENTRIES)) + "\n\n",
    "l.YML": "# cases\n- plain\n- {id: two, input: bad, expect: reject, category: no}\n- [1, é]\n",
}


@pytest.mark.parametrize("name", LISTS)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_every_list_format_gives_the_same_cases_and_lines(corpus, name, saved):
    code = FUSSY + "    b = lambda text: 0 if text[0] == '[' else a(text)\n"
    project = corpus({name: saved(LISTS[name])}, code, REJECTS, REJECTS, source={"lists": name})
    ids = [case.partition("::")[2] for case in project.inventory("t")]
    assert ids[:2] == ["a116c9ed46d6", "two"]
    verdict = project.gate("t", "--no-shrink")
    (finding,) = verdict.findings
    assert finding.location.line == 4
    assert 'a: "[1, \\"é\\"]"' in finding.detail
    assert [row[:2] for row in verdict.tables[0].rows] == [["l", 2], ["no", 1]]


@pytest.mark.parametrize(
    ("name", "text", "code", "line"),
    [
        ("l.jsonl", '"a"\n{"id": "b"}', "corpus/incomplete", 2),
        ("l.jsonl", '"a"\n{"input": "b", "expct": "reject"}', "corpus/incomplete", 2),
        ("l.jsonl", '"a"\n{"input": "b", "expect": "fail"}', "corpus/incomplete", 2),
        ("l.jsonl", '{"id":1,"input":"a"}\n{"id":1,"input":"b"}', "corpus/duplicate-id", 2),
        ("l.jsonl", '"a"\n{"input": ', "corpus/bad-list", 2),
        ("l.jsonl", "[" * 500 + "]" * 500, "corpus/bad-list", 1),
        ("l.json", "[" * 100_000, "corpus/bad-list", 1),
        ("l.json", '[\n"a",\n]', "corpus/bad-list", (2, 3)),
        ("l.json", '{"input": "a"}', "corpus/bad-list", 1),
        ("l.json", "[]", "corpus/incomplete", 0),
        ("l.yaml", "input: a", "corpus/bad-list", 1),
        ("l.yaml", "- input: a\n  input: b", "yaml/duplicate-key", 2),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_list_is_named_with_its_line(corpus, name, text, code, line):
    project = corpus({name: text, "cases/a": "x"}, source=["cases", {"lists": name}])
    (finding,) = project.gate("t").findings
    assert (finding.code, finding.location.path) == (code, name)
    assert finding.location.line in (line if isinstance(line, tuple) else [line])


@pytest.mark.parametrize("last", ["plain", "*first", '"two\n- lines"', "|\n  - block", "[unclosed"])
def test_a_long_yaml_list_reads_as_a_short_one_does(monkeypatch, last):
    def read():
        try:
            return list(lists.entries(f"- &first a\n\n- b\n- c\n- {last}\n- z\n", "l.yaml"))
        except Refusal as refusal:
            return refusal.findings

    whole = read()
    monkeypatch.setattr(lists, "_PART", 1)
    assert read() == whole


def test_field_reads_lists_that_were_written_for_something_else(corpus):
    files = {"l.json": '[{"sql": "x", "author": "y"}, {"sql": "x"}, "z"]'}
    assert len(corpus(files, source={"lists": "l.json", "field": "sql"}).inventory("t")) == 2


def test_each_distinct_query_of_a_feature_is_a_case(corpus):
    project = corpus({"f/s.feature": FEATURE, "f/README": ""}, source={"gherkin": "f"})
    assert project.inventory("t") == ["f/s.feature::adding[2]", "f/s.feature::adding[3]"]
    assert project.gate("t", "--case", "f/s.feature::adding[3]").notes[0] == 'a: "1 + 3"'
    project = corpus({}, source={"gherkin": "f", "step": "check"})
    assert project.gate("t", "--case", "f/s.feature::adding[2]").notes[0] == 'a: "control"'


def test_a_scenario_without_a_query_is_incomplete(corpus):
    files = {"s.feature": FEATURE + "  Scenario: none\n    When nothing\n", "t.feature": ""}
    finding, empty = corpus(files, source={"gherkin": "*.feature"}).gate("t").findings
    assert empty.message == "this feature has no scenarios"
    assert (finding.code, finding.location.line) == ("corpus/incomplete", 25)


def test_other_cases_can_be_named_on_the_command_line(corpus, tmp_path):
    project = corpus(code="a = str\nb = lambda text: text.replace('3', '4')", require="cases")
    project.write("../tck/s.feature", FEATURE)
    (finding,) = project.gate("t", "--cases", "gherkin", f"{tmp_path}/tck").findings
    replay = f"doit t -- --cases gherkin {tmp_path}/tck --case '../tck/s.feature::adding[3]'"
    assert finding.detail.endswith(replay)
    assert codes(project.gate("t", "--cases", "features", "x")) == ["corpus/usage"]


def test_an_unreadable_or_oversized_case_fails(corpus):
    project = corpus()
    (project.root / "cases/link").symlink_to("gone")
    with open(project.root / "cases/huge", "wb") as file:
        file.truncate(65 << 20)
    assert codes(project.gate("t")) == ["input/too-large", "input/unreadable"]


def test_odd_file_names_have_one_line_ids(corpus):
    project = corpus({"cases/a\nb \udcff": "x"}, b={"run": "cat $CASE", "output": "lines"})
    (case,) = project.inventory("t")
    assert case == "cases/a\\nb \\udcff"
    assert project.gate("t", "--case", case).notes[:2] == ('a: "x"', 'b: ["x"]')


@pytest.mark.parametrize(
    "settings",
    [
        {"source": {"files": "cases", "lists": "x"}},
        {"source": {"files": "cases", "step": "x"}},
        {"source": {"category": "x"}},
        {"a": {"run": "true", "serve": "true"}},
        {"a": {"frozen": True}},
        {"a": {"output": "lines"}},
        {"a": {"rejects": [1]}},
        {"a": {"run": "true", "rejects": ["Error"]}},
        {"a": {"golden": "a.json"}, "b": {"golden": "b.json"}},
        {"compare": {"ignore": "span"}},
        {"compare": {"ignore": "$.a..["}},
        {"compare": {"ignore": "$..*"}},
    ],
    ids=str,
)
def test_settings_that_do_not_go_together_are_refused(corpus, settings):
    (finding,) = corpus(**settings).gate("t").findings
    assert (finding.code, finding.location.path) == ("corpus/settings", "manifests/pipeline.yaml")
