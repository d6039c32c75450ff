"""Before any kill: the save works, and `verify` can tell a good folder from a damaged one."""

from collections.abc import Callable
from typing import NoReturn

from gatewright.kinds.crash import aim
from gatewright.kinds.crash.bench import Bench, bench
from gatewright.kinds.trial.workers import Worker
from gatewright.model.findings import Finding, Refusal
from gatewright.workspace.processes import Completed

# A format may rightly survive one of these, as a log does the loss of its end.
_DAMAGE: tuple[Callable[[bytes], bytes], ...] = (
    lambda data: data[: len(data) // 2],
    lambda data: b"\xfe" * len(data),
    lambda data: b"",
)


def rehearse(worker: Worker, seed: int) -> aim.Save:
    """A whole save, with the writes that it made. Raises Refusal."""
    with bench(worker, seed) as place:
        key = "prepare" if "prepare" in worker.context.task.settings else "save"
        require(place, place.prepare(), key, f"`{key}` fails with no kill")
        hint = "a kill before the first write leaves this state: make it valid with `prepare`"
        require(place, place.verify(), "verify", f"`verify` fails after a whole `{key}`", hint)
    with bench(worker, seed) as place:  # afresh, since `verify` may repair or tidy
        place.prepare()
        save = place.save()
        hint = "it runs on what `prepare` left, which by default is an earlier save"
        require(place, save.done, "save", "`save` fails with no kill", hint)
        if not any(write.path.is_relative_to(place.scratch) for write in save.writes):
            _refuse(place, "save", "`save` writes nothing under $SCRATCH", "have it save there")
        require(place, place.verify(), "verify", "`verify` fails after a save that was not killed")
        if not _notices_damage(place):
            message = "`verify` passes with every saved file cut short, overwritten or emptied"
            _refuse(place, "verify", message, "have it read the save back, and fail if it is wrong")
    return save


def _notices_damage(place: Bench) -> bool:
    saved = {file: file.read_bytes() for file in place.files()}
    for damage in _DAMAGE:
        for file, data in saved.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)  # it may be read-only, or a hard link to a user's file
            file.write_bytes(damage(data))
        if not place.verify().ok:
            return True
    return False


def require(place: Bench, done: Completed, key: str, message: str, hint: str = "") -> None:
    if done.timed_out:
        _refuse(place, key, f"{message}: it ran out of time", "raise `case_timeout`")
    if not done.ok:
        _refuse(place, key, message, hint, place.tidy(done.tail()))


def _refuse(place: Bench, key: str, message: str, hint: str, detail: str = "") -> NoReturn:
    raise Refusal(Finding("crash/control", message, place.worker.context.where(key), hint, detail))
