"""`stress`: run a command with the ledger's seeds, and then with new ones."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gatewright.kinds import arguments, ledger
from gatewright.kinds.context import Context, Settings
from gatewright.kinds.trial import causes, options, workers
from gatewright.model.checks import Check, Fact, Note, Passed
from gatewright.model.findings import Finding, Refusal
from gatewright.model.units import plural
from gatewright.workspace import files
from gatewright.workspace.processes import Completed, shell

if TYPE_CHECKING:
    from gatewright.model.document import Document

CONTRACT = "ledgers/seeds"

_SEED_BITS = 31  # fits a signed 32-bit integer in any language
_TELLING = re.compile(r"error|assert|panic|fail|exception", re.IGNORECASE)
_VARYING = re.compile(r"0x[0-9a-f]+|\b[0-9a-f]{8,}\b|\d+(\.\d+)?")


def check(settings: Settings, context: Context) -> Iterator[Check]:
    chosen = options.parse(context, options.SEED)
    document, kept = _ledger(context)
    seeds = _seeds(context, chosen, kept)
    if not chosen.cases:
        counts = f"{plural(len(kept), 'kept seed')} and {len(seeds) - len(kept):,} new"
        yield Note(f"{counts}; repeat with: {options.replay(context, seed=chosen.seed)}")
        yield Fact("seed", chosen.seed)
    with workers.hire(context) as crew:
        _control(crew[0], seeds[-1])
        failed = _failures(crew, seeds)
        groups = causes.group(f for s, f in failed.items() if not _excuses(kept.get(s), f.seen))
        again = _failures(crew, [members[0].case for members in groups])
    files.write(_last_run(context), json.dumps({s: f.pinned for s, f in failed.items()}).encode())
    for members in groups:
        seed = members[0].case
        keep = ledger.accept_command(context, "--case", seed)
        code, hint = "stress/failed", f"mend it; `{keep}` keeps the seed as a regression"
        lines = ["it passed when run again, so more than the seed decides it"] * (seed not in again)
        if "reason" in kept.get(seed, {}):
            code, hint = "stress/changed", f"mend it, or run `{keep} --reason 'WHY'`"
            lines.append(f"was: {kept[seed]['showed']}")
        elif seed in kept:
            hint = "this kept seed fails: mend it"
        yield causes.finding(context, code, members, hint, "\n".join(lines))
    for seed in sorted(s for s in seeds if "reason" in kept.get(s, {}) and s not in failed):
        assert document
        message, hint = f"seed {seed} now passes", "remove its reason, and keep the seed"
        yield document.finding(("seeds", seed, "reason"), "stress/stale", message, hint)
    yield Passed(len(seeds) - sum(map(len, groups)))


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    arguments.parse(context)
    return iter(_ledger(context)[1])


def accept(settings: Settings, context: Context) -> Iterator[Check]:
    """Keep the last run's failing seeds, or those of `--case` or of the run that `--seed` names."""
    chosen = options.parse(context, options.SEED, arguments.REASON, seed=-1)
    kept, last = _ledger(context)[1], _last_run(context)
    # Not run again: a seed that fails only now and then is worth keeping most of all.
    failed = json.loads(context.read_text(last)) if last.exists() and chosen.seed < 0 else {}
    failed = {seed: seen for seed, seen in failed.items() if chosen.selects(seed)}
    excused = [seed for seed in kept if "reason" in kept[seed] and chosen.selects(seed)]
    asked = _seeds(context, chosen, kept) if chosen.cases or chosen.seed >= 0 else []
    with workers.hire(context) as crew:
        now = _failures(crew, sorted({*excused, *(seed for seed in asked if seed not in failed)}))
    mended = [seed for seed in excused if seed not in now]
    failed |= {seed: failure.pinned for seed, failure in now.items()}
    with ledger.editing(context, CONTRACT) as data:
        written = {str(seed): entry for seed, entry in data.get("seeds", {}).items()}
        for seed in mended:
            del written[seed]["reason"]
        for seed in sorted(failed.keys() - kept.keys(), key=int):
            written[seed] = ledger.one_line({"showed": failed[seed]})
            data.setdefault("seeds", {})[int(seed)] = written[seed]
        for seed, seen in failed.items() if chosen.reason else ():
            if not _excuses(kept.get(seed), seen):
                written[seed].update(showed=seen, reason=chosen.reason)
    added = plural(len(failed.keys() - kept.keys()), "seed")
    shown = context.show(ledger.path(context))
    yield Note(f"{shown}: added {added}, removed {plural(len(mended), 'reason')}")
    for seed in sorted(set(chosen.cases).difference(failed, kept)):
        yield Finding("stress/passes", f"seed {seed} does not fail, so it was not added")


def _cause(seen: str) -> str:
    ending, colon, words = seen.partition(": ")
    return ending + colon + _VARYING.sub("N", words)


def _excuses(entry: dict[str, str] | None, seen: str) -> bool:
    """A reason is for the failure that is written beside it, and for no other."""
    return bool(entry and "reason" in entry and _cause(entry.get("showed", seen)) == _cause(seen))


def _last_run(context: Context) -> Path:
    return context.out / "failed.json"


def _ledger(context: Context) -> tuple["Document | None", dict[str, Any]]:
    document = ledger.read(context, CONTRACT)
    return document, document.data.get("seeds", {}) if document else {}


def _seeds(context: Context, chosen: options.Options, kept: Iterable[str]) -> list[str]:
    for case in chosen.cases:
        if not re.fullmatch(r"0|[1-9][0-9]{0,39}", case):
            raise Refusal(Finding("stress/usage", f"the seed '{case}' is not a whole number"))
    new = chosen.random("seeds").sample(range(1 << _SEED_BITS), context.task.settings["rounds"])
    return list(dict.fromkeys(chosen.cases or [*kept, *map(str, new)]))


def _play(worker: workers.Worker, seed: str | None) -> Completed:
    command = worker.context.task.settings["command"]
    with worker.scratch() as folder:
        command = command if seed else ["env", "-u", "SEED", *shell(command)]
        return worker.play(command, {"SCRATCH": folder}, SEED=seed or "")


def _control(worker: workers.Worker, seed: str) -> None:
    """A command that ignores its seed passes one case many times over."""
    if not _play(worker, None).ok:
        return
    first = _play(worker, seed)
    if not first.ok or seed.encode() in first.stdout + first.stderr or not _play(worker, "x").ok:
        return
    # Output that holds a time differs with any seed, and so shows nothing.
    if _play(worker, str(int(seed) + 1)) != first and _play(worker, seed) == first:
        return
    message = "nothing shows that the command uses $SEED"
    hint = "have it print the seed, or fail without one"
    raise Refusal(Finding("stress/control", message, worker.context.where("command"), hint))


def _failures(crew: list[workers.Worker], seeds: Sequence[str]) -> dict[str, causes.Failure]:
    def attempt(worker: workers.Worker, seed: str) -> causes.Failure | None:
        done = _play(worker, seed)
        if done.ok:
            return None
        lines = [line.strip() for line in done.tail(60).splitlines() if line.strip()]
        said = [line for line in lines if _TELLING.search(line)][-1:] or lines[-1:]
        seen = ": ".join(["a hang"] if done.timed_out else [workers.ending(done.code), *said])[:160]
        where = worker.context.where("command")
        return causes.Failure(seed, _cause(seen), where, done.tail(), seen, len(seed))

    results = workers.attempt_all(crew, seeds, attempt, "seeds")
    return {seed: failure for seed, failure in results if failure}
