"""The commands that doit.cfg puts in place of doit's own. This is doit's public seam for them."""

import gc
import os
import sys
from itertools import takewhile
from typing import Any

from doit.cmd_base import Command

from gatewright.engine import flags
from gatewright.model.findings import Refusal


class Run(Command):  # type: ignore[misc]
    doc_purpose = "run tasks, and reuse the results that still hold"

    def __init__(self, task_loader: Any, cmds: Any = None, **options: Any) -> None:
        super().__init__(**options)
        self.loader = task_loader

    def help(self) -> str:
        return flags.HELP

    def parse_execute(self, in_args: list[str]) -> int:
        # Little garbage is made, and collecting it takes a third of a large run with nothing to do.
        gc.disable()
        from gatewright.engine import run
        from gatewright.engine.display import say
        from gatewright.engine.dodo import Dodo

        argv, parsed = _as_typed(in_args), flags.Flags()
        started_in = os.getcwd()
        try:
            dodo = Dodo(self.loader, self.opt_vals, list(filter(None, argv)))
            parsed = flags.parse(argv, dodo.take_options)
            if not dodo.tasks:
                _refuse_variables()
            if parsed.help:
                say(flags.HELP.rstrip())
                return 0
            if parsed.watch:
                from gatewright.engine.watch import watch

                return watch(os.getcwd(), started_in)
            return run.run(os.getcwd(), parsed, dodo)
        except Refusal as refusal:
            return run.refuse(os.getcwd(), refusal, parsed)
        except KeyboardInterrupt:
            return 130
        except OSError as error:
            say(f"gatewright: {error}", error=True)
            return 1
        finally:
            gc.freeze()


def _as_typed(in_args: list[str]) -> list[str]:
    """doit has taken every name=value out of the command line, even those after `--`."""
    typed = sys.argv[1:]
    words = takewhile("--".__ne__, typed)
    names = [
        word for word in words if "=" in word and word[0] != "-" and not flags.is_variable(word)
    ]
    if "--" not in typed:
        return [*in_args, *names]
    after = typed[typed.index("--") + 1 :]
    kept = sum(1 for word in after if word[:1] == "-" or "=" not in word)
    before = in_args[: len(in_args) - kept]
    return [*(before[:-1] if before[-1:] == ["--"] else before), *names, "--", *after]


def _refuse_variables() -> None:
    """They are for dodo.py's `get_var`, and would otherwise be dropped without a word."""
    for word in takewhile("--".__ne__, sys.argv[1:]):
        if flags.is_variable(word):
            hint = f"put it before `doit`, and give the task `pass_env: {word.partition('=')[0]}`"
            raise flags.wrong(f"no task would see {word}", hint)


def __getattr__(name: str) -> Any:
    """The other commands need more of doit, and a run should not wait for their import."""
    if name not in ("List", "Info", "Clean", "Forget", "Ignore"):
        raise AttributeError(name)
    from gatewright.engine import inspection

    return getattr(inspection, name)
