import json

import pytest

from harness import codes

CODE = """
    def a(text):
        if text == "bad":
            raise ValueError(text)
        return {"$outcome": "rejected"} if text == "mark" else {"size": 1 / len(text)}
"""
SIDE = {"rejects": ["ValueError"]}
GOLDEN = {"golden": "out.json"}
FILE = "cases/0.txt.out.json"


def test_accept_writes_what_is_missing_and_then_the_gate_holds_to_it(corpus):
    project = corpus(["ab", "bad", "mark"], CODE, SIDE, GOLDEN)
    assert codes(project.gate("t")) == ["corpus/incomplete"] * 3
    assert project.accept("t").notes == ("wrote 3 expected values",)
    assert project.read(FILE) == '{\n  "size": 0.5\n}\n'
    assert json.loads(project.read("cases/1.txt.out.json")) == {"$outcome": "rejected"}
    verdict = project.gate("t")
    assert (codes(verdict), verdict.passed) == ([], 3)

    project.write("cases/0.txt", "abcd")
    (finding,) = project.gate("t").findings
    assert "at $.size\n  b: 0.5\n  a: 0.25" in finding.detail
    assert "minimal" not in finding.detail
    assert finding.hint.endswith("run `gatewright accept t`")
    assert project.accept("t").notes == ("wrote 1 expected value",)
    assert codes(project.gate("t")) == []


def test_a_frozen_corpus_gains_files_but_is_never_rewritten(corpus):
    project = corpus(["ab", "abcd"], CODE, SIDE, GOLDEN | {"frozen": True})
    project.write(FILE, '{"size": 9.0}')
    assert codes(project.accept("t")) == ["corpus/frozen"]
    assert project.read(FILE) == '{"size": 9.0}'
    assert "0.25" in project.read("cases/1.txt.out.json")


def test_a_value_within_tolerance_is_left_as_it_was_saved(corpus):
    saved = b'\xef\xbb\xbf{"size":\r\n 0.51}\r\n'
    project = corpus(["ab"], CODE, SIDE, GOLDEN, compare={"tolerance": {"$.size": {"abs": 0.1}}})
    file = project.write(FILE, saved)
    project.accept("t")
    assert (file.read_bytes(), codes(project.gate("t"))) == (saved, [])


@pytest.mark.parametrize(("case", "expect"), [("", "accept"), ("bad", "accept"), ("ab", "reject")])
def test_a_crash_or_a_wrong_verdict_is_never_written(corpus, case, expect):
    project = corpus([case], CODE, SIDE, GOLDEN, expect={"cases": expect})
    assert codes(project.accept("t")) == ["corpus/incomplete"]
    assert not (project.root / FILE).exists()
    project.write(FILE, "1")
    assert len(codes(project.accept("t"))) == 1
    assert project.read(FILE) == "1"


def test_a_known_divergence_keeps_its_expected_value(corpus):
    project = corpus(["ab"], CODE, SIDE, GOLDEN, ledger="known.yaml")
    project.write(FILE, '{"size": 9.0}')
    project.accept("t", "--reason", "fillets are approximate")
    assert codes(project.accept("t")) == []
    assert (project.read(FILE), codes(project.gate("t"))) == ('{"size": 9.0}', [])


@pytest.mark.parametrize("source", ["cases", "cases/*.txt", "cases/**/*.{txt,md}"])
def test_an_expected_file_without_its_case_fails(corpus, source):
    project = corpus(["ab", "cd"], CODE, SIDE, GOLDEN, source=source)
    project.accept("t")
    (project.root / "cases/0.txt").unlink()
    assert codes(project.accept("t")) == ["corpus/orphan"]
    assert [(f.code, f.location.path) for f in project.gate("t").findings] == [
        ("corpus/orphan", FILE)
    ]


def test_a_list_has_one_expected_file(corpus):
    files = {"l.yaml": "- {id: z, input: ab}\n- {id: y, input: bad}\n"}
    project = corpus(files, CODE, SIDE, GOLDEN, source={"lists": "l.*"})
    project.accept("t")
    assert list(json.loads(project.read("l.yaml.out.json"))) == ["y", "z"]
    assert codes(project.gate("t")) == []
    project.write("l.yaml", "- {id: z, input: ab}\n")
    assert codes(project.gate("t")) == ["corpus/orphan"]
    project.accept("t")
    assert json.loads(project.read("l.yaml.out.json")) == {"z": {"size": 0.5}}


@pytest.mark.parametrize("broken", ['{"z":\n', "[]"])
def test_a_broken_expected_file_is_reported_once_and_kept(corpus, broken):
    files = {"l.yaml": "- ab\n- cd\n", "l.yaml.out.json": broken}
    project = corpus(files, CODE, SIDE, GOLDEN, source={"lists": "l.yaml"})
    assert codes(project.gate("t")) == codes(project.accept("t")) == ["corpus/bad-golden"]
    assert project.read("l.yaml.out.json") == broken
