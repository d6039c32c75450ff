"""The corpus gate: every case goes through two or more sides, which must agree."""

from collections.abc import Iterator

from gatewright.kinds.context import Context, Settings
from gatewright.kinds.corpus import bench, cases, outcomes, rules, sides
from gatewright.kinds.corpus.bench import Bench, Outcomes
from gatewright.kinds.corpus.cases import Case
from gatewright.kinds.corpus.divergence import judge
from gatewright.kinds.corpus.golden import Golden
from gatewright.kinds.corpus.minimal import minimal
from gatewright.kinds.corpus.tally import Tally
from gatewright.kinds.ledger import accept_command
from gatewright.kinds.trial import causes, known, options, workers
from gatewright.kinds.trial.causes import Failure
from gatewright.kinds.trial.options import Options
from gatewright.model.canonical import sha256
from gatewright.model.checks import Check, Note, Passed
from gatewright.model.findings import Finding, Refusal
from gatewright.model.units import plural

MAX_SHRUNK = 100  # groups in one run


class _Run:
    """What `check`, `accept` and `inventory` all start from."""

    def __init__(self, settings: Settings, context: Context, chosen: Options) -> None:
        sides.validate(settings, context)
        self.context, self.options = context, chosen
        every = settings["sides"].items()
        self.golden = next(
            (Golden(n, side, context) for n, side in every if "golden" in side), None
        )
        valued = sum(side.get("output") != "none" for _, side in every) > 1
        paths = rules.read(settings, context)
        self.tally = Tally(rules.Place.root(paths), set(() if chosen.elsewhere else paths), valued)
        # The ledger's ids are those of the task's own cases.
        self.known = known.Known(None, {}) if chosen.elsewhere else known.read(context)
        name = self.golden.file_name if self.golden else ""
        self.corpus = cases.Corpus(settings, context, name, chosen.elsewhere)
        self.cases = options.select(context, chosen, self.corpus, lambda case: case.id)

    def covers(self, case: str) -> bool:
        """A case that could not be read may still diverge, so its entry is not stale."""
        unread = self.corpus.problems and case not in self.corpus
        return self.options.selects(case) and not unread and case not in self.tally.unjudged

    def results(self, running: Bench) -> Iterator[tuple[Case, Outcomes]]:
        """With the expected outcome first, where there is one."""
        for done, (case, answers) in enumerate(running.run(self.cases, self.tally.skip), 1):
            self.context.progress(done, len(self.options.cases) or self.corpus.estimate, "cases")
            try:
                if self.golden and (expected := self.golden.expected(case)):
                    answers = {self.golden.name: expected, **answers}
            except Refusal as refusal:
                self.tally.skip(case, refusal)
                continue
            yield case, answers

    def lacks_golden(self, case: Case, answers: Outcomes, hint: str) -> bool:
        if not self.golden or self.golden.name in answers:
            return False
        message = f"this case has no expected value in {self.golden.file(case)}"
        self.tally.skip(case, Refusal(Finding("corpus/incomplete", message, case.location, hint)))
        return True

    def problems(self) -> Iterator[Finding]:
        yield from self.corpus.problems
        yield from sorted(set(self.tally.problems), key=lambda finding: finding.location or ())
        if self.golden and not (self.options.cases or self.corpus.problems or self.tally.problems):
            yield from self.golden.orphans(self.corpus)


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    run = _Run(settings, context, options.parse(context, options.ELSEWHERE))
    ids = [case.id for case in run.cases]
    if run.corpus.problems:
        raise Refusal(*run.corpus.problems)
    return iter(ids)


def check(settings: Settings, context: Context) -> Iterator[Check]:
    run = _Run(settings, context, options.parse(context, options.NO_SHRINK, options.ELSEWHERE))
    tally, accepting = run.tally, f"`{accept_command(context)}`"
    with bench.assemble(settings, context) as running:
        for case, answers in run.results(running):
            if not run.lacks_golden(case, answers, f"write it, or run {accepting}"):
                tally.add(case, answers)
            if run.options.cases:
                yield from (Note(f"{n}: {outcomes.describe(o, 2000)}") for n, o in answers.items())
        judged = known.judge(context, run.known, tally.failures(), run.covers)
        groups = causes.group(judged.new)
        shrunk = dict(_shrink(run, running, groups[:MAX_SHRUNK] if run.options.shrink else []))
    yield from run.problems()
    for members in groups:
        first = members[0]
        hint = "" if run.options.elsewhere else known.hint(context, first.case)
        if run.golden and not run.golden.frozen and tally.codes[first.cause] == "corpus/divergence":
            hint += f"; if the new result is right, run {accepting}"
        detail = shrunk.get(first.case, "")
        yield causes.finding(context, tally.codes[first.cause], members, hint.lstrip("; "), detail)
    yield from judged.findings
    if not run.options.cases and not tally.unjudged:
        floor = 1 if run.options.elsewhere else settings["min_compared"]
        yield from tally.shortfalls(floor, context)
    yield Passed(tally.totals["cases"] - tally.totals["diverged"] + len(judged.excused))
    yield from tally.summary(len(judged.excused))
    if groups:
        yield tally.side_by_side(settings["sides"], groups)


def _shrink(run: _Run, running: Bench, groups: list[list[Failure]]) -> Iterator[tuple[str, str]]:
    """For the first case of each group, the lines that show its minimal input."""

    def attempt(worker: workers.Worker, case: Case) -> tuple[bytes, str] | None:
        return minimal(running, worker, case, run.tally.rules)

    # What a case is expected to do says nothing of its smaller variants.
    wanted = [g[0] for g in groups if run.tally.codes[g[0].cause] != "corpus/expectation"]
    firsts = [run.tally.diverged[failure.case] for failure in wanted]
    for case, result in workers.attempt_all(running.crew, firsts, attempt, "groups shrunk"):
        if result:
            data, detail = result
            shown = outcomes.show(data.decode(errors="surrogateescape"), 400)
            file = run.context.out / f"minimal-{sha256(case.id.encode())[:8]}"
            file.write_bytes(data)
            lines = [f"minimal: {shown}", *detail.splitlines(), f"in {run.context.show(file)}"]
            yield case.id, "\n  ".join(lines)
        elif not (run.golden or case.folder):
            yield case.id, "it did not recur alone: a side may be flaky, or carry state"


def accept(settings: Settings, context: Context) -> Iterator[Check]:
    run = _Run(settings, context, options.parse(context, *options.ACCEPTING))
    golden, tally, written = run.golden, run.tally, 0
    with bench.assemble(settings, context) as running:
        for case, answers in run.results(running):
            if golden and _is_to_write(run, golden, case, answers):
                ran = [outcome for name, outcome in answers.items() if name != golden.name]
                best = next((outcome for outcome in ran if outcome.kind == outcomes.VALUE), ran[0])
                golden.record(case, best)
                written += 1
            elif not run.lacks_golden(case, answers, "the sides that run must first agree on it"):
                tally.add(case, answers)
    failures = tally.failures()
    if golden:
        if not (golden.frozen or run.options.cases or run.corpus.problems or tally.problems):
            golden.prune(run.corpus)
        golden.save()
        yield Note(f"wrote {plural(written, 'expected value')}")
    yield from run.problems()
    if run.known.document or run.options.reason or not golden:
        yield from known.accept(context, run.options, failures, run.covers)
    if golden and not run.options.reason:
        for members in causes.group(f for f in failures if f.case not in run.known.entries):
            code = tally.codes[members[0].cause]
            if golden.frozen and code == "corpus/divergence":
                hint = "the expected values are frozen, and were not rewritten"
                yield causes.finding(context, "corpus/frozen", members, hint)
            elif not run.known.document:
                yield causes.finding(context, code, members, "nothing was written for it")


def _is_to_write(run: _Run, golden: Golden, case: Case, answers: Outcomes) -> bool:
    """Only what the sides that run agree on. A known divergence keeps its expected value."""
    ran = {name: outcome for name, outcome in answers.items() if name != golden.name}
    if judge(ran, case.expect, run.tally.rules):
        return False
    if golden.name not in answers:
        return True
    kept = golden.frozen or run.options.reason or case.id in run.known.entries
    return not kept and judge(answers, "", run.tally.rules) is not None
