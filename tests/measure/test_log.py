import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from gatewright.kinds.measure import log
from gatewright.model.canonical import canonical
from gatewright.model.contracts import contract
from gatewright.model.findings import Refusal
from harness import REPOSITORY, wait_for
from measure.lanes import sample


def rounds_in(path):
    return [one["round"] for one in log.read(path, "log").values()]


def test_a_line_cut_at_any_byte_costs_only_that_sample(tmp_path):
    path, whole, line = tmp_path / "log", canonical(sample()) + b"\n", canonical(sample(round=2))
    for cut in [*range(15), *range(15, len(line), 13), len(line) - 1, len(line)]:
        path.write_bytes(whole + line[:cut])
        kept = [1, 2] if cut == len(line) else [1]
        assert rounds_in(path) == kept
        log.append(path, [sample(round=3)])
        assert [json.loads(text)["round"] for text in path.read_text().splitlines()] == [*kept, 3]


def test_the_log_survives_a_kill_while_it_is_written(tmp_path):
    path, script = tmp_path / "log", [sys.executable, Path(__file__).with_name("crash_log.py")]
    with subprocess.Popen([*script, "save", path]) as writer:
        wait_for(path.exists)
        writer.kill()
    assert subprocess.run([*script, "verify", path]).returncode == 0


@pytest.mark.parametrize(("start", "ending"), [("\ufeff", "\n"), ("", "\r\n"), ("\n", "\n \n")])
def test_a_log_that_an_editor_saved_reads_the_same(tmp_path, start, ending):
    lines = [json.dumps(sample("é", round=n), ensure_ascii=False) for n in (1, 2)]
    (tmp_path / "log").write_bytes((start + ending.join(lines)).encode())
    log.append(tmp_path / "log", [sample(round=3)])
    assert rounds_in(tmp_path / "log") == [1, 2, 3]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("<<<<<<< HEAD", "not JSON"),
        (canonical(sample()).decode()[:50], "not JSON"),
        ("[]", "must be a mapping"),
        ("[" * 100_000, "too large or too deep"),
        ("1" * (log.MAX_LINE + 1), "longer than the limit"),
        (json.dumps(sample(version=2)), "'version' must be 1"),
        (json.dumps(sample(colour="red")), "unknown key 'colour'"),
        (json.dumps(sample(seconds=-1)), "'seconds' must be at least 0"),
        (json.dumps(sample(seconds=float("nan"))), "NaN is no number"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "log").write_text(f"{json.dumps(sample())}\n{line}\n")
    with pytest.raises(Refusal) as refusal:
        log.read(tmp_path / "log", "log")
    (finding,) = refusal.value.findings
    assert (finding.code, str(finding.location)) == ("measure/bad-sample", "log:2")
    assert cause in finding.message


def test_our_own_samples_hold_to_the_contract_and_name_no_path():
    text = (REPOSITORY / "measurements/measure.jsonl").read_text()
    validator = jsonschema.Draft202012Validator(contract("records/sample"))
    assert text and all(validator.is_valid(json.loads(line)) for line in text.splitlines())
    assert '"/' not in text and " /" not in text
