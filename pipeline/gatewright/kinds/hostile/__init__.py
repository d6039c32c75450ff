"""`hostile`: change one thing at a time in valid input. A clean error is fine; a crash is not."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from gatewright.kinds import arguments
from gatewright.kinds.context import Context, Settings
from gatewright.kinds.hostile import changes, symptoms
from gatewright.kinds.trial import causes, known, options, shrink, workers
from gatewright.model.checks import Check, Fact, Note, Passed
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.units import plural, show_size
from gatewright.workspace.processes import Completed

MAX_CASE = 1 << 20
_SHOWN = 400  # characters of a shrunk input
_SHRUNK = 12  # groups; a program with more causes than this has larger troubles
_GARBAGE = b"\x00\xff{[<\"' not a valid input\n"


class Input(NamedTuple):
    id: str
    file: Path  # the valid one that it comes from
    make: Callable[[], bytes]


def check(settings: Settings, context: Context) -> Iterator[Check]:
    chosen, listed = _options(context, options.NO_SHRINK), known.read(context)
    with workers.hire(context) as crew:
        inputs, failures, refused = _run(context, crew, chosen, listed)
        judged = known.judge(context, listed, failures, chosen.selects)
        groups = causes.group(judged.new)

        def reduce(worker: workers.Worker, number: int) -> str:
            return _shrunk(worker, inputs[groups[number][0].case], groups[number][0].cause, number)

        numbers = range(min(len(groups), _SHRUNK) if chosen.shrink else 0)
        shrunk = dict(workers.attempt_all(crew, numbers, reduce, "shrinking"))
    for number, members in enumerate(groups):
        hint = known.hint(context, members[0].case, seed=chosen.seed or None)
        yield causes.finding(context, "hostile/crashed", members, hint, shrunk.get(number, ""))
    yield from judged.findings
    yield Passed(len(inputs) - len(judged.new))
    counts = {"accepted": len(inputs) - len(failures) - refused, "refused": refused}
    counts["crashed"] = len(failures)
    shown = ", ".join(f"{count:,} {what}" for what, count in counts.items())
    yield Note(f"{plural(len(inputs), 'changed input')}: {shown}")
    yield Fact("inputs", counts)


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    chosen = _options(context)
    return iter(_inputs(context, _files(context), chosen, known.read(context).entries))


def accept(settings: Settings, context: Context) -> Iterator[Check]:
    chosen = _options(context, *options.ACCEPTING)
    with workers.hire(context) as crew:
        _, failures, _ = _run(context, crew, chosen, known.read(context))
    yield from known.accept(context, chosen, failures, chosen.selects)


def _options(context: Context, *flags: arguments.Flag) -> options.Options:
    """The same inputs every time unless `--seed` asks for others, so that a pass can be reused."""
    return options.parse(context, options.SEED, *flags, seed=0)


def _files(context: Context) -> list[Path]:
    if not (files := context.files(context.task.settings["cases"])):
        message = "`cases` matches no file"
        where = context.where("cases")
        raise Refusal(Finding("hostile/no-cases", message, where, "mend the globs"))
    return files


def _inputs(
    context: Context, files: list[Path], chosen: options.Options, listed: Collection[str]
) -> dict[str, Input]:
    """Whatever the sample, it holds the inputs that the command line or the ledger names."""
    settings, inputs = context.task.settings, []
    for file in files:
        lead = f"{context.show(file)}::"
        named = {
            case.removeprefix(lead) for case in (*chosen.cases, *listed) if case.startswith(lead)
        }
        families = changes.families(
            context.read_bytes(file, MAX_CASE), file.suffix, settings["junk"]
        )
        picked = changes.pick(families, chosen.random(lead), settings.get("sample"), named)
        inputs += [Input(lead + name, file, make) for name, make in picked]
    return {item.id: item for item in options.select(context, chosen, inputs, lambda i: i.id)}


def _run(
    context: Context, crew: list[workers.Worker], chosen: options.Options, listed: known.Known
) -> tuple[dict[str, Input], list[causes.Failure], int]:
    """The inputs, their failures, and how many were cleanly refused."""
    inputs = _inputs(context, _files(context), chosen, listed.entries)
    files = sorted({item.file for item in inputs.values()})
    controls = workers.attempt_all(crew, files, _control, "controls")
    if faults := sorted(fault for _, fault in controls if fault):
        raise Refusal(*faults)

    def attempt(worker: workers.Worker, item: Input) -> causes.Failure | int:
        data = item.make()
        done = _feed(worker, item.file, data)
        if not (symptom := symptoms.read(done, context)):
            return done.code
        where = symptom.location or Location(context.show(item.file))
        return causes.Failure(
            item.id, symptom.cause, where, done.tail(8), symptom.pinned, len(data)
        )

    ends = [end for _, end in workers.attempt_all(crew, list(inputs.values()), attempt, "inputs")]
    failures = [end for end in ends if isinstance(end, causes.Failure)]
    return inputs, failures, len(ends) - len(failures) - ends.count(0)


def _feed(worker: workers.Worker, file: Path, data: bytes | None) -> Completed:
    """Run the command on `data`, under the valid file's name. None leaves the file missing."""
    with worker.scratch() as folder:
        case, scratch = folder / "case" / file.name, folder / "scratch"
        case.parent.mkdir()
        scratch.mkdir()
        if data is not None:
            case.write_bytes(data)
        command = worker.context.task.settings["command"]
        return worker.play(command, {"CASE": case, "SCRATCH": scratch})


def _control(worker: workers.Worker, file: Path) -> Finding | None:
    """Changes to input that is refused anyway, or never read, reach nothing."""
    context, data = worker.context, worker.context.read_bytes(file)
    where, valid = Location(context.show(file)), _feed(worker, file, data)
    symptom = symptoms.read(valid, context)
    if symptom or not valid.ok:
        why = symptom.cause if symptom else workers.ending(valid.code)
        message = f"the command does not accept this case as it is: {why}"
        hint = "every case must be valid input, on which the command exits with 0"
        return Finding("hostile/control", message, where, hint, valid.tail())
    for other in (_GARBAGE, None):
        done = _feed(worker, file, other)
        # Output that holds a time differs on any input, and so shows nothing.
        if not done.ok or (done != valid and _feed(worker, file, data) == valid):
            return None
    message = "the command does the same with this case, with garbage, and with no file"
    return Finding("hostile/control", message, where, "have it read $CASE and keep its exit status")


def _shrunk(worker: workers.Worker, item: Input, cause: str, number: int) -> str:
    """Lines for a finding. The whole input is left in the task's folder."""
    context, data = worker.context, item.make()

    def same(candidate: bytes) -> bool:
        symptom = symptoms.read(_feed(worker, item.file, candidate), context)
        return bool(symptom and symptom.cause == cause)

    small = shrink.shrink_file(data, same, attempts=400, seconds=10)
    saved = context.out / f"{number + 1}-{item.file.name}"
    saved.write_bytes(small)
    text = small.decode(errors="backslashreplace")
    shown = text[:_SHOWN] if text.isprintable() and text else repr(small[:_SHOWN])[1:]
    shown += f"... ({show_size(len(small))})" if len(text) > _SHOWN else ""
    return f"shrunk to: {shown}\nsaved as: {context.show(saved)}"
