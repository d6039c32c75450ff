"""`crash`: kill a save while it is writing, and check what it leaves."""

from collections.abc import Iterator
from typing import NamedTuple

from gatewright.kinds.context import Context, Settings
from gatewright.kinds.crash import control
from gatewright.kinds.crash.aim import Moment, Save, Write
from gatewright.kinds.crash.bench import bench
from gatewright.kinds.trial import causes, known, options, workers
from gatewright.model.checks import Check, Fact, Note, Passed
from gatewright.model.findings import Finding
from gatewright.model.units import plural, show_seconds

_LONG_PAUSE = 0.002  # seconds between two writes in which a timer can land
_AT_EACH_END = 3  # saves go wrong as they begin and as they commit, so these are tried first


class Kill(NamedTuple):
    landed: bool  # after the save's first write, and before its last
    failure: causes.Failure | None


class Trial(NamedTuple):
    writes: list[Write]
    exact: bool
    kills: list[tuple[Moment, Kill]]

    @property
    def failures(self) -> list[causes.Failure]:
        return [kill.failure for _, kill in self.kills if kill.failure]

    def covers(self, case: str) -> bool:
        """Those that were tried, and those that the save no longer has."""
        tried = any(_name(moment.write) == case for moment, _ in self.kills)
        return tried or case not in map(_name, range(1, len(self.writes)))


def check(settings: Settings, context: Context) -> Iterator[Check]:
    chosen, listed = options.parse(context, options.SEED), known.read(context)
    trial = _run(context, chosen, listed)
    judged = known.judge(context, listed, trial.failures, trial.covers)
    for members in causes.group(judged.new):
        mend = "write a new file and rename it into place, or"
        hint = known.hint(context, members[0].case, mend, chosen.seed)
        yield causes.finding(context, "crash/damaged", members, hint, seed=chosen.seed)
    yield from judged.findings
    landed = sum(kill.landed for _, kill in trial.kills)
    wanted = 1 if chosen.cases else settings.get("min_mid_save", -(-settings["kills"] // 4))
    if landed < wanted:
        message = f"{plural(landed, 'kill')} landed mid-save, and at least {wanted} must"
        hint = "the save must make two or more changes to files under $SCRATCH"
        yield Finding("crash/too-few", message, context.where("save"), hint)
    yield Passed(sum(not kill.failure for _, kill in trial.kills) + len(judged.excused))
    counts = f"{plural(len(trial.kills), 'kill')}, {landed:,} mid-save"
    yield Note(f"{counts}, in a save of {plural(len(trial.writes), 'write')}; seed {chosen.seed}")
    if not trial.exact:
        yield Note("ptrace is not available here, so kills were aimed by polling and can be late")
    yield Fact("kills", {"all": len(trial.kills), "mid_save": landed, "exact": trial.exact})


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    """The writes of one whole save that a kill can follow."""
    seed = options.parse(context, options.SEED).seed
    with workers.hire(context, 1) as crew:
        return map(_name, range(1, len(_rehearse(crew, seed).writes)))


def accept(settings: Settings, context: Context) -> Iterator[Check]:
    chosen = options.parse(context, options.SEED, *options.ACCEPTING)
    trial = _run(context, chosen, known.read(context))
    yield from known.accept(context, chosen, trial.failures, trial.covers)


def _name(write: int) -> str:
    return f"write-{write}"


def _rehearse(crew: list[workers.Worker], seed: int) -> Save:
    """On a worker's thread, as every aimed save must be."""
    [(_, save)] = workers.attempt_all(crew, [seed], control.rehearse, "controls")
    return save


def _run(context: Context, chosen: options.Options, listed: known.Known) -> Trial:
    with workers.hire(context) as crew:
        rehearsal = _rehearse(crew, chosen.seed)
        writes = rehearsal.writes
        moments = _moments(context, chosen, listed, writes)

        def attempt(worker: workers.Worker, moment: Moment) -> Kill:
            return _kill(worker, moment, chosen.seed, len(writes))

        return Trial(writes, rehearsal.exact, list(workers.attempt_all(crew, moments, attempt)))


def _moments(
    context: Context, chosen: options.Options, listed: known.Known, writes: list[Write]
) -> list[Moment]:
    """Straight after as many different writes as the budget allows; then in the long pauses, where
    a save may be writing to mapped memory."""
    numbers = list(options.select(context, chosen, range(1, len(writes)), _name))
    if not numbers:
        return []
    random, budget = chosen.random("moments"), context.task.settings["kills"]
    pauses = {n: writes[n].time - writes[n - 1].time for n in numbers}
    long = [n for n in numbers if pauses[n] > _LONG_PAUSE]
    ends = [*numbers[:_AT_EACH_END], *numbers[-_AT_EACH_END:]]
    order = list(dict.fromkeys([*ends, *random.sample(numbers, len(numbers))]))
    first = {*order[: budget - (budget // 5 if long else 0)]}
    first |= {n for n in numbers if _name(n) in listed.entries}
    moments = [Moment(n) for n in sorted(first)]
    while len(moments) < budget:
        if long and len(moments) % 2:
            [number] = random.choices(long, [pauses[n] for n in long])
            moments.append(Moment(number, random.random() * pauses[number]))
        else:  # threads may order the same writes in another way
            moments.append(Moment(random.choice(numbers)))
    return moments


def _kill(worker: workers.Worker, moment: Moment, seed: int, total: int) -> Kill:
    with bench(worker, seed) as place:
        control.require(place, place.prepare(), "prepare", "preparing the folder failed")
        save = place.save(moment)
        if not save.killed:
            control.require(place, save.done, "save", "a save that was not killed failed")
        left, verified = place.listing(), place.verify()
    landed = save.killed and 0 < len(save.writes) < total
    if verified.ok:
        return Kill(landed, None)
    later = f"{show_seconds(moment.delay)} after" if moment.delay else "after"
    what = save.writes[moment.write - 1].what if len(save.writes) >= moment.write else "not reached"
    lines = [f"killed {later} write {moment.write} of {total}: {what}", f"left: {left}"]
    ending = "hangs" if verified.timed_out else f"ends with {workers.ending(verified.code)}"
    failure = causes.Failure(
        _name(moment.write),
        f"after a kill mid-save, `verify` {ending}",
        worker.context.where("save"),
        "\n".join([*lines, place.tidy(verified.tail(10))]),
        size=moment.write,
    )
    return Kill(landed, failure)
