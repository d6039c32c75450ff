import re
import shlex

import pytest

from harness import codes
from patience import growing_limit

WORDS = """
    def a(text):
        if "!" in text:
            raise ValueError(f"stray ! at {text.index('!')}")
        return {"words": [{"word": word} for word in text.split()]}
    def b(text):
        return {"words": [{"word": word.replace("CONTAINS", "Contains")} for word in text.split()]}
"""
REJECTS = {"rejects": ["ValueError"]}


def test_divergences_are_grouped_shrunk_and_replayable(corpus):
    cases = ["one CONTAINS two", "a long way to CONTAINS", "fine", "x ! CONTAINS", "!"]
    project = corpus(cases, WORDS, REJECTS)
    verdict = project.gate("t")
    trees, verdicts = verdict.findings
    assert verdict.tables[1].rows[0][1:] == (2, "cases/0.txt", '"CONTAINS"', '"Contains"')
    assert verdicts.message == "b accepts, a rejects: ValueError: stray ! at N (2 cases)"
    assert str(trees) == (
        'cases/0.txt: a and b differ at $..word: "CONTAINS" against "Contains" (2 cases)'
        " [corpus/divergence]\n"
        "  case: cases/0.txt\n"
        "  at $.words[1].word\n"
        '    a: "CONTAINS"\n'
        '    b: "Contains"\n'
        '  minimal: "CONTAINS"\n'
        "    at $.words[0].word\n"
        '      a: "CONTAINS"\n'
        '      b: "Contains"\n'
        f"    in {(file := trees.detail.split('  in ')[1].splitlines()[0])}\n"
        "  also: cases/1.txt\n"
        "  replay: doit t -- --case cases/0.txt\n"
        "  hint: mend it, or run `gatewright accept t --like cases/0.txt --reason 'WHY'`"
    )
    assert project.read(file) == "CONTAINS"
    replayed = project.gate("t", *shlex.split(trees.detail.splitlines()[-1])[4:])
    assert [finding.location.path for finding in replayed.findings] == ["cases/0.txt"]


def test_shrinking_does_not_slide_into_another_disagreement(corpus):
    code = """
        a = lambda text: {"n": int("needle" in text), "short": len(text) < 8}
        b = lambda text: {"n": 0, "short": False}
    """
    project = corpus(["hay hay needle hay hay"], code)
    assert 'minimal: "needle"' in project.gate("t").findings[0].detail


@pytest.mark.parametrize(
    ("case", "form", "test", "least"),
    [
        (b"\xff\x00\x01ab\xfe\x02", "bytes", "b'\\xfe' in case", '"\\udcfe"'),
        (b'{"a": [5, {"b": 9}], "c": 1}', "json", "'9' in str(case)", '"{\\"a\\":9}"'),
        (b"left BOOM right", "path", "'BOOM' in open(case).read()", '"BOOM"'),
    ],
)
def test_bytes_json_and_files_shrink_without_touching_the_case(corpus, case, form, test, least):
    code = f"a = lambda case: {test}\nb = lambda case: False"
    project = corpus([case], code, {"input": form}, {"input": form})
    assert f"minimal: {least}" in project.gate("t").findings[0].detail
    assert (project.root / "cases/0.txt").read_bytes() == case


def test_a_message_that_quotes_the_case_still_groups_and_shrinks(corpus):
    verdict = corpus(["1", "it's 2", "three"], "a = int\nb = len", REJECTS, min_compared=1).gate(
        "t"
    )
    (finding,) = verdict.findings
    assert finding.message.endswith("for int() with base N: '...' (2 cases)")
    assert re.search('minimal: "."', finding.detail)


def test_a_divergence_that_does_not_recur_still_fails_and_says_so(corpus):
    side = {"run": "mkdir once 2>/dev/null; echo $?"}
    (finding,) = corpus(a=side, b={"run": "echo 1"}).gate("t").findings
    assert "it did not recur alone" in finding.detail


@growing_limit
def test_a_hang_is_shrunk(corpus, limit):
    side = {"run": "grep -q Z && sleep 600; echo 1"}
    project = corpus(["a Z", "b"], a=side, b={"run": "echo 1"}, case_timeout=limit)
    (finding,) = project.gate("t").findings
    assert finding.code == "corpus/timeout"
    assert "minimal:" in finding.detail


def test_many_differing_names_are_one_group(corpus):
    names = [a + b for a in "abcdef" for b in "abcdef"]
    verdict = corpus([*names, "zz", "zz"], "a = str\nb = str.upper").gate("t", "--no-shrink")
    assert [finding.message for finding in verdict.findings] == [
        "a and b differ at $ (36 cases)",
        'a and b differ at $: "zz" against "ZZ" (2 cases)',
    ]


def test_long_texts_are_shown_where_they_part(corpus):
    project = corpus(["x" * 5000], "a = lambda t: t + 'a'\nb = lambda t: t + 'b'")
    assert f'a: "...{"x" * 40}a"' in project.gate("t", "--no-shrink").findings[0].detail


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ("2 1 1", "a is the odd one out at $"),
        ("1 2 1", "b is the odd one out at $"),
        ("1 1 2.0", "c is the odd one out at $: an integer against a float"),
        ("1 2 3", "a and b and c differ at $"),
        ("1 reject 1", "b is the odd one out: a and c accept, b rejects"),
        ("reject reject 1", "c is the odd one out: c accepts, a and b reject"),
        ("accept 1 2", "b and c differ at $"),
    ],
)
def test_with_three_sides_the_odd_one_is_named(corpus, answers, message):
    endings = {"reject": "exit 2", "accept": "exit 3"}
    sides = {
        name: {"run": endings.get(answer, f"echo {answer}"), "rejects": [2], "accepts": [3]}
        for name, answer in zip("abc", answers.split(), strict=True)
    }
    assert corpus(sides=sides).gate("t", "--no-shrink").findings[0].message == message


def test_where_a_case_says_what_is_right_the_others_are_blamed_however_many(corpus):
    refusing = {"run": "echo no; exit 2", "rejects": [2]}
    sides = {"a": {"run": "echo 1"}, "b": refusing, "c": refusing}
    finding = corpus([""], sides=sides, expect={"cases": "accept"}).gate("t").findings[0]
    assert finding.message == "b and c reject a case that must be accepted: no"
    assert finding.detail.count("b: rejected") == finding.detail.count("minimal:") == 1
    finding = corpus([""], sides=sides, expect={"cases": "reject"}).gate("t").findings[0]
    assert finding.message == "a accepts a case that must be rejected; the rest say no"


SPARING = """
    class Unplanned(ValueError): pass
    def a(text):
        if text != "value":
            raise {"no": ValueError, "plan": Unplanned}[text]()
        return text
    b = a
"""


@pytest.mark.parametrize(
    ("cases", "settings", "passes"),
    [
        (["no", "no"], {}, False),
        (["no", "no"], {"expect": {"cases": "reject"}}, True),
        (["value", "no", "no", "no"], {}, True),
        (["value", "plan"], {}, True),
        (["value", "plan", "plan"], {}, False),
        (["value", "plan", "plan"], {"min_compared": "33%"}, True),
        (["value", "value"], {"min_compared": 3}, False),
    ],
)
def test_too_few_compared_cases_fail(corpus, cases, settings, passes):
    side = {"rejects": ["ValueError"], "accepts": ["Unplanned"]}
    verdict = corpus(cases, SPARING, side, side, **settings).gate("t")
    assert codes(verdict) == ([] if passes else ["corpus/too-few"])


def test_adapters_that_return_nothing_prove_nothing_unless_only_verdicts_are_wanted(corpus):
    code = "a = b = lambda text: None"
    assert codes(corpus(code=code).gate("t")) == ["corpus/too-few"]
    assert codes(corpus(code=code, a={"output": "none"}).gate("t")) == []


def test_a_rule_that_matches_nothing_fails(corpus):
    compare = {"ignore": ["$..span", "$..spam"], "unordered": "$.n"}
    project = corpus(code="a = b = lambda text: {'n': {'span': 1}}", compare=compare)
    assert [finding.message for finding in project.gate("t").findings] == [
        "'$..spam' matches nothing",
        "'$.n' matches no list",
    ]


@pytest.fixture
def known(corpus):
    project = corpus(["CONTAINS a", "b CONTAINS", "!", "ok"], WORDS, REJECTS, ledger="known.yaml")
    assert codes(project.accept("t", "--reason", "old faults")) == []
    return project


def test_accept_never_invents_a_reason_and_its_hint_works(corpus):
    project = corpus(["CONTAINS a", "b CONTAINS", "!"], WORDS, REJECTS, ledger="known.yaml")
    assert codes(project.accept("t")) == ["corpus/no-reason"] * 2
    assert not (project.root / "known.yaml").exists()
    command = project.gate("t", "--no-shrink").findings[0].hint.split("`")[1]
    project.accept(*shlex.split(command)[2:])
    verdict = project.gate("t", "--no-shrink")
    assert ([f.location.path for f in verdict.findings], verdict.passed) == (["cases/2.txt"], 2)


def test_known_divergences_pass_until_they_are_gone(known):
    assert codes(known.gate("t")) == []
    known.write("cases/0.txt", "mended")
    (known.root / "cases/2.txt").unlink()
    assert [(f.code, f.location.line) for f in known.gate("t").findings] == [
        ("corpus/stale", 5),
        ("corpus/stale", 7),
    ]
    assert codes(known.gate("t", "--case", "cases/1.txt")) == []
    known.accept("t")
    assert codes(known.gate("t")) == []


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("sides.py", '"Contains")', '"contains")'),  # the same path, another value
        ("sides.py", '"Contains")', '"Contains").replace("b", "c")'),  # one more difference
        ("cases/1.txt", "b", "c"),
    ],
)
def test_a_known_divergence_that_changes_fails(known, file, old, new):
    known.write(file, known.read(file).replace(old, new))
    assert set(codes(known.gate("t"))) == {"corpus/changed"}
    assert set(codes(known.accept("t"))) == {"corpus/no-reason"}
    assert set(codes(known.gate("t"))) == {"corpus/changed"}


def test_rewording_a_rejection_changes_nothing(known):
    known.write("sides.py", known.read("sides.py").replace("stray", "unexpected"))
    assert codes(known.gate("t")) == []


def test_accept_keeps_the_entries_of_cases_that_it_could_not_read(corpus):
    files = {"l.jsonl": '"ok"\n"CONTAINS"\n'}
    project = corpus(files, WORDS, source={"lists": "l.jsonl"}, ledger="known.yaml")
    project.accept("t", "--reason", "old fault")
    before = project.read("known.yaml")
    project.write("l.jsonl", '"ok"\n"CONTAINS\n')
    assert codes(project.accept("t")) == ["corpus/bad-list"]
    assert project.read("known.yaml") == before
