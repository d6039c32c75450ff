"""What each scenario did on each runtime, from the `from` tasks' reports or the gate's command."""

import re
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from gatewright.kinds import evidence
from gatewright.kinds.conformance.scenarios import PLACE, Corpus, Key
from gatewright.kinds.context import Context, Settings, listed
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.task import Task
from gatewright.readers import junit
from gatewright.readers.junit import Case

PASS, SKIP, FAIL = "pass", "skip", "fail"
_WORDS = {"passed": PASS, "skipped": SKIP, "failed": FAIL}
_RANK = {"passed": 0, "skipped": 1, "failed": 2}


class Result(NamedTuple):
    status: str
    case: Case
    folder: Path  # where its runner ran


class Run(NamedTuple):
    results: dict[Key, dict[str, Result]]  # by runtime, which is "" without a matrix
    runtimes: list[str]
    whole: bool  # false in one cell of the gate's own matrix, which sees no other runtime
    scenarios: dict[Key, Location]  # those in the Gherkin files that must run
    unused_tags: list[str]  # those in `skip_tags` that excuse nothing


def gather(settings: Settings, context: Context) -> Run:
    """Raises Refusal if any evidence is missing: every scenario would seem to have vanished."""
    corpus = Corpus(settings, context)
    own_report = [(context.task, _run(settings, context))] if "command" in settings else []
    if (context.sources or not own_report) and (faults := list(evidence.missing(context, "junit"))):
        raise Refusal(*faults)
    reports = [(s.task, _cases(context, s.task, s.junit)) for s in context.sources if s.junit]
    reports += own_report
    named = filter(None, (_runtime(settings, task) for task, _ in reports))
    runtimes = list(dict.fromkeys(named)) or [""]
    results: dict[Key, dict[str, Result]] = {}
    for task, cases in reports:
        own = _runtime(settings, task)
        for key, case in _keyed(cases, corpus).items():
            known = results.setdefault(key, {})
            for runtime in [own] if own else runtimes:
                if runtime not in known or _RANK[case.status] > _RANK[known[runtime].case.status]:
                    known[runtime] = Result(_WORDS[case.status], case, context.root / task.dir)
    unused = dict(settings["skip_tags"])
    for key, tags in corpus.tags.items():
        excuses = [tag for tag in tags if tag.removeprefix("@") in settings["skip_tags"]]
        if excuses and all(result.status == SKIP for result in results.get(key, {}).values()):
            del corpus.places[key]
            results.pop(key, None)
            unused = {tag: why for tag, why in unused.items() if f"@{tag}" not in excuses}
    return Run(results, runtimes, not _runtime(settings, context.task), corpus.places, list(unused))


def _runtime(settings: Settings, task: Task) -> str:
    # `each` splits one suite by file. It does not run it again.
    names = listed(settings.get("runtimes", [name for name in task.values if name != "FILE"]))
    return ":".join(task.values[name] for name in names if name in task.values)


def _run(settings: Settings, context: Context) -> list[Case]:
    default, marker = context.out / "junit.xml", context.out / "output.txt"
    # A report left by an earlier run is told by its change time, which moves in coarse steps.
    time.sleep(0.02)
    marker.write_bytes(b"")
    began = marker.stat().st_ctime_ns
    done = context.run(settings["command"], env={"JUNIT": str(default)})
    marker.write_bytes(done.stdout + done.stderr)
    paths = context.files(settings["junit"]) if "junit" in settings else [default]
    fresh = [path for path in paths if path.is_file() and path.stat().st_ctime_ns >= began]
    # Failures make any small exit status. A signal means that the report is not the whole run.
    if done.code < 0 or 128 < done.code < 160:
        message, hint = f"the command was ended by signal {abs(done.code) % 128}", ""
    elif not fresh:
        message = f"the command exited with {done.code} and wrote no report"
        hint = "have it write JUnit XML to $JUNIT, or name its report in `junit`"
    else:
        cases = _cases(context, context.task, fresh)
        # A matrix would miss what a run that stopped early left out. Without one, nothing would.
        if "ledger" in settings or not done.code or any(case.status == "failed" for case in cases):
            return cases
        message = f"the command exited with {done.code}, and no test in its report failed"
        hint = "it may have stopped early: mend it, or list what must run in a `ledger`"
    where = context.where("command")
    raise Refusal(Finding("conformance/no-report", message, where, hint, done.tail()))


def _cases(context: Context, task: Task, paths: list[Path]) -> list[Case]:
    cases: list[Case] = []
    for case in (case for path in paths for case in junit.read(path, context.show(path))):
        # pytest writes a second case for a test that fails, and then fails in teardown.
        teardown = case.message.startswith("failed on teardown")
        if not (teardown and cases and cases[-1][:4] == case[:4]):
            cases.append(case)
    if not cases:
        where, hint = Location(context.show(paths[0])), "check the runner's filters"
        raise Refusal(Finding("conformance/empty-report", f"{task.name} ran no tests", where, hint))
    return cases


def _keyed(cases: list[Case], corpus: Corpus) -> dict[Key, Case]:
    paired = corpus.pair(cases)
    keyed = {key: cases[index] for index, key in paired.items()}
    repeats = Counter[Key]()
    # Tests that share a name are numbered best first, so that the order of a run does not matter.
    rest = (case for index, case in enumerate(cases) if index not in paired)
    for case in sorted(rest, key=lambda each: _RANK[each.status]):
        key = feature, name = _key(case)
        while key in keyed or key in corpus.places:
            repeats[feature, name] += 1
            key = feature, f"{name} #{repeats[feature, name] + 1}"
        keyed[key] = case
    return keyed


def _key(case: Case) -> Key:
    if PLACE.search(case.name):
        feature = re.sub(r"^Feature: |: (?:(?!: ).)*\.feature$", "", case.suite)
        return feature, PLACE.sub("", case.name).replace("Scenario: ", "", 1)
    # node's runner calls every class "test".
    feature = case.classname if case.classname != "test" else ""
    return feature or case.suite or "test", case.name
