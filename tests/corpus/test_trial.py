import dataclasses
import random
import shlex
import threading

import pytest

from gatewright.kinds import arguments
from gatewright.kinds.trial import causes, known, options, workers
from gatewright.kinds.trial.causes import Failure
from gatewright.kinds.trial.shrink import shrink
from gatewright.model.checks import Verdict
from gatewright.model.findings import Refusal
from harness import codes

LEDGER = """\
# Ask before adding to this.
version: 1
known:
  - reason: first  # see the changelog
    cases:
      a: slow
      b: slow
  - reason: second
    cases:
      c: wrong
"""


@pytest.fixture
def context(corpus):
    project = corpus(ledger="known.yaml", case_timeout="100ms", case_memory="200MB")
    project.write("known.yaml", LEDGER)
    return lambda *args: project.context("t", *args)


def test_workers_overlap_and_each_case_has_an_empty_folder(context):
    together, reports = threading.Barrier(2), []
    watched = dataclasses.replace(context(), progress=lambda *report: reports.append(report))

    def attempt(worker, case):
        together.wait(60)
        with worker.scratch() as folder:
            return worker.run(f"ls; touch litter; echo {case}", folder, timeout=60).stdout

    with workers.hire(watched) as crew:
        results = dict(workers.attempt_all(crew, range(6), attempt))
    assert results == {n: f"{n}\n".encode() for n in range(6)}
    assert reports == [(n, 6, "cases") for n in range(1, 7)]
    assert not crew[0].home.exists()


def test_a_worker_holds_a_command_to_the_limits(context):
    with workers.hire(context(), 1) as (worker,):
        assert worker.run("sleep 600").timed_out
        assert b"MemoryError" in worker.run("python -c 'bytearray(300 << 20)'", timeout=60).stderr


@pytest.mark.parametrize(
    ("status", "words"), [(-11, "SIGSEGV"), (134, "SIGABRT"), (2, "exit status 2")]
)
def test_endings(status, words):
    assert workers.ending(status) == words


@pytest.mark.parametrize("case", ["plain", "it's $(x) `y` *", "--seed", "-1 2"])
def test_a_replay_command_gives_back_its_case_and_seed(context, case):
    first = options.parse(context(), options.SEED)
    words = shlex.split(options.replay(context(), case, first.seed))
    again = options.parse(context(*words[3:]), options.SEED)
    assert (words[:3], again.cases) == (["doit", "t", "--"], [case])
    assert again.random(case).random() == first.random(case).random() != first.random("").random()


@pytest.mark.parametrize("args", [["--seed", "1"], ["--case"], ["--reason", " "], ["stray"]])
def test_a_wrong_command_line_is_refused_with_the_usage(context, args):
    with pytest.raises(Refusal, match=r"takes these flags:\n +--case ID .*\n +--reason TEXT "):
        options.parse(context(*args), arguments.REASON)


def test_a_case_that_does_not_exist_is_refused(context):
    chosen = options.parse(context("--case", "one", "--case", "twoo"))
    with pytest.raises(Refusal, match="did you mean 'two'"):
        list(options.select(context(), chosen, ["one", "two"], str))


def test_a_group_is_led_by_its_smallest_case_whatever_the_order(context):
    failures = [Failure(f"c{n}", "many", size=-n) for n in range(8)] + [Failure("x", "few")]
    groups = causes.group(failures)
    assert groups == causes.group(reversed(failures))
    finding = causes.finding(context(), "k/failed", groups[0], seed=0)
    assert finding.message == "many (8 cases)"
    assert finding.detail.endswith("c2\nand 2 more\nreplay: doit t -- --case c7 --seed 0")


def accept(context, failures):
    chosen = options.parse(context, *options.ACCEPTING)
    return Verdict.of(known.accept(context, chosen, failures, chosen.selects))


def test_accept_moves_adds_and_drops_and_keeps_comments(context, project):
    failures = [Failure("a", "slow"), Failure("c", "other"), Failure("d: #1", "other")]
    assert codes(accept(context("--reason", "first"), failures)) == []
    kept = LEDGER[: LEDGER.index("      b:")]
    assert project.read("known.yaml") == kept + "      c: other\n      'd: #1': other\n"
    judged = known.judge(context(), known.read(context()), failures, lambda case: True)
    assert judged == ([], failures, [])
    accept(context(), [])
    assert project.read("known.yaml") == "# Ask before adding to this.\nversion: 1\n"


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [("c: wrong", "a: wrong", "corpus/duplicate"), ("second", "' '", "schema/bad-value")],
)
def test_a_faulty_ledger_is_refused(context, project, old, new, code):
    project.write("known.yaml", LEDGER.replace(old, new))
    assert codes(project.gate("t")) == codes(project.accept("t")) == [code]


def test_accept_needs_a_real_failure(context):
    with pytest.raises(Refusal, match="'zz' is not a failure"):
        accept(context("--like", "zz", "--reason", "why"), [])


def test_shrinking_leaves_only_what_is_needed():
    generator = random.Random(3)
    for _ in range(30):
        hay = [generator.choice("ab (),") for _ in range(generator.randint(0, 300))]
        for needle in "XY":
            hay.insert(generator.randint(0, len(hay)), needle)
        text = "".join(hay)
        assert sorted(shrink(text, lambda t: "X" in t and "Y" in t)) == ["X", "Y"]
        assert shrink(text.encode(), lambda data: b"X" in data) == b"X"


def test_brackets_are_removed_in_pairs():
    def same(text):
        try:
            return eval(text, {"f": lambda n: n}) == 7
        except Exception:
            return False

    assert shrink("f(((f(((f(7)))))))", same) == "7"
    assert (
        shrink("(a (b X c) Y)", lambda t: "X" in t and "Y" in t and t.count("(") == t.count(")"))
        == "XY"
    )


def test_json_values_shrink_in_shape_and_size():
    value = {"keep": [[{"n": 1000, "s": "abc"}], 2], "drop": [float("nan"), float("inf"), True]}
    assert shrink(value, lambda v: "'n'" in str(v)) == {"keep": {"n": 0}}
    assert shrink([-3.5, 1000], lambda v: len(v) == 2 and v[1] > 100) == [0.0, 125]
    assert shrink([float("inf")], lambda v: v == [float("inf")]) == [float("inf")]


def test_shrinking_stops_at_its_budget_with_the_best_so_far():
    calls = []
    result = shrink(b"x" * 1024, lambda data: calls.append(data) or len(data) > 99, attempts=3)
    assert (len(calls), len(result)) == (3, 256)
    assert shrink("abc", lambda text: True, seconds=-1) == "abc"
