"""A gate's own command line: what follows `--`, or the task's name in `gatewright accept`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

from gatewright.kinds.context import Context
from gatewright.model.findings import Finding, Refusal


class Flag(NamedTuple):
    usage: str  # its name, and a word for each value: "--seed N"
    purpose: str
    read: Callable[[str], Any] = str  # raises ValueError, with what the value must be
    repeats: bool = False


def whole(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise ValueError("a whole number") from None


def _reason(text: str) -> str:
    if not text.strip():
        raise ValueError("a written reason")
    return text.strip()


REASON = Flag("--reason TEXT", "why the failures that are new to the ledger are allowed", _reason)


def parse(context: Context, *flags: Flag) -> dict[str, Any]:
    """The value of each flag that was given, by its name without the dashes.

    Call it before any work. `--help` is a refusal too, since the gate then proves nothing.
    """
    if not context.args:
        return {}
    import argparse

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise Refusal(_usage(context, flags, message))

    def reader(flag: Flag) -> Callable[[str], Any]:
        def read(text: str) -> Any:
            try:
                return flag.read(text)
            except ValueError as error:
                parser.error(f"{flag.usage.split()[0]} takes {error}, not '{text}'")

        return read

    parser = Parser(add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
    parser.add_argument("--help", "-h", action="store_true")
    for flag in flags:
        name, *values = flag.usage.split()
        if values:
            action, count = "append" if flag.repeats else "store", len(values)
            nargs = count if count > 1 else None
            parser.add_argument(name, action=action, nargs=nargs, type=reader(flag))
        else:
            parser.add_argument(name, action="store_true")
    given = vars(parser.parse_args(context.args))
    if "help" in given:
        message = "it only showed its flags, and checked nothing"
        raise Refusal(_usage(context, flags, message)._replace(code=f"{context.task.kind}/help"))
    return given


def unread(context: Context) -> Iterator[Finding]:
    """For after a kind's function has ended: arguments that it never asked for are wrong."""
    if context.given_args and "args" not in vars(context):
        yield _usage(context, (), f"unrecognized arguments: {' '.join(context.given_args)}")


def is_help(finding: Finding) -> bool:
    """Its detail is the list of flags."""
    return finding.code.endswith("/help")


def _usage(context: Context, flags: Sequence[Flag], message: str) -> Finding:
    width = max((len(flag.usage) for flag in flags), default=0)
    lines = [f"{context.task.name} takes {'these flags:' if flags else 'no flags here'}"]
    lines += [f"  {flag.usage:{width}}  {flag.purpose}" for flag in flags]
    return Finding(f"{context.task.kind}/usage", message, detail="\n".join(lines))
