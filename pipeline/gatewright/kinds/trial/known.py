"""The ledger of failures that have a written reason: `contracts/ledgers/known.json`."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from gatewright.kinds import ledger
from gatewright.kinds.context import Context
from gatewright.kinds.ledger import accept_command
from gatewright.kinds.trial.causes import Failure, group
from gatewright.kinds.trial.options import Options, flag, replay
from gatewright.model.checks import Check, Note
from gatewright.model.findings import Finding, Refusal
from gatewright.model.units import plural

if TYPE_CHECKING:
    from gatewright.model.document import Document

CONTRACT = "ledgers/known"

# Says whether this run speaks for a case. A full run speaks for all, even those that are gone.
Covers = Callable[[str], bool]


class Known(NamedTuple):
    """Read it before the trial, so that a broken ledger is refused at once."""

    document: "Document | None"
    entries: dict[str, tuple[int, str]]  # for each case, the index of its reason and what was seen


class Judged(NamedTuple):
    new: list[Failure]  # for the kind to report
    excused: list[Failure]
    findings: list[Finding]  # entries that are gone or have changed


def read(context: Context) -> Known:
    """The task's `ledger`. One that is not yet written excuses nothing."""
    if not (document := ledger.read(context, CONTRACT)):
        return Known(None, {})
    entries: dict[str, tuple[int, str]] = {}
    for index, entry in enumerate(document.data.get("known", ())):
        for case, seen in entry["cases"].items():
            if entries.setdefault(case, (index, seen))[0] != index:
                code, keys = f"{context.task.kind}/duplicate", ("known", index, "cases", case)
                raise Refusal(document.finding(keys, code, f"'{case}' is listed twice", "keep one"))
    return Known(document, entries)


def hint(context: Context, case: str, mend: str = "mend it, or", seed: int | None = None) -> str:
    """How to excuse a new failure, and the others that share its cause in the run with `seed`."""
    words = [*flag("--like", case), *(flag("--seed", str(seed)) if seed is not None else ())]
    return f"{mend} run `{accept_command(context, *words)} --reason 'WHY'`"


def judge(context: Context, known: Known, failures: Iterable[Failure], covers: Covers) -> Judged:
    found = {failure.case: failure for failure in failures}
    unlisted, listed, stale = ledger.reconcile(found, known.entries)
    judged = Judged([found[case] for case in unlisted], [], [])

    def report(case: str, what: str, message: str, mend: str, detail: str = "") -> None:
        assert known.document
        where = known.document.locate(("known", known.entries[case][0], "cases", case))
        judged.findings.append(Finding(f"{context.task.kind}/{what}", message, where, mend, detail))

    for case in sorted(listed):
        was, now = known.entries[case][1], found[case].pinned
        if was == now:
            judged.excused.append(found[case])
            continue
        mend = f"mend it, or run `{accept_command(context, *flag('--case', case))} --reason 'WHY'`"
        lines = f"was: {was}", f"now: {now}", found[case].detail, f"replay: {replay(context, case)}"
        detail = "\n".join(filter(None, lines))
        report(case, "changed", f"'{case}' now fails in another way", mend, detail)
    for case in filter(covers, stale):
        message = f"'{case}' is listed, but no longer fails or no longer exists"
        report(case, "stale", message, f"remove it, or run `{accept_command(context)}`")
    return judged


def accept(
    context: Context, options: Options, failures: Iterable[Failure], covers: Covers
) -> Iterator[Check]:
    """Drop the entries that are gone. List new and changed failures only under `--reason`."""
    kind, entries = context.task.kind, read(context).entries
    found = {failure.case: failure for failure in sorted(failures, key=lambda f: f.case)}
    gone = [case for case in ledger.reconcile(found, entries).stale if covers(case)]
    unexcused = [f for case, f in found.items() if f.pinned != entries.get(case, (0, None))[1]]
    if options.like:
        if options.like not in found:
            raise Refusal(Finding(f"{kind}/no-such-case", f"'{options.like}' is not a failure"))
        unexcused = [f for f in unexcused if f.cause == found[options.like].cause]
    added = {failure.case: failure.pinned for failure in unexcused} if options.reason else {}
    with ledger.editing(context, CONTRACT) as data:
        for case in [*gone, *(case for case in added if case in entries)]:
            del data["known"][entries[case][0]]["cases"][case]
        if added:
            reasons = data.setdefault("known", [])
            if not (same := [entry for entry in reasons if entry["reason"] == options.reason]):
                reasons.append({"reason": options.reason, "cases": {}})
            (same or reasons)[-1]["cases"].update(added)
        for index in reversed(range(len(data.get("known", ())))):
            if not data["known"][index]["cases"]:
                del data["known"][index]
        if data.get("known") == []:
            del data["known"]
    shown = context.show(ledger.path(context))
    yield Note(f"{shown}: listed {plural(len(added), 'case')}, removed {len(gone):,}")
    for members in group(f for f in unexcused if f.case not in added):
        first = members[0]
        message = f"no reason was given for {plural(len(members), 'case')}: {first.cause}"
        yield Finding(f"{kind}/no-reason", message, first.location, hint(context, first.case))
