"""`gatewright init`: adds what is missing, and overwrites nothing."""

import argparse
import configparser
import re
from pathlib import Path

from gatewright.manifest import starter
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.task import MANIFEST
from gatewright.model.text import read_text
from gatewright.workspace import files

DODO = '"""Tasks come from manifests/pipeline.yaml. Your own `task_*` functions can go here."""\n'
COMMANDS = {
    name: f"gatewright.engine.commands:{name.title()}"
    for name in ("run", "list", "info", "clean", "forget", "ignore")
}
_HEADER = "# Hands doit's commands to gatewright, for this repository only.\n[COMMAND]\n"


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(options: argparse.Namespace) -> int:
    root = Path.cwd()
    config = _wired(read_text("doit.cfg", "doit.cfg") if Path("doit.cfg").exists() else "")
    first, left_out = (None, []) if Path(MANIFEST).exists() else starter.manifest(root)
    wanted = {
        "doit.cfg": config,
        "dodo.py": None if Path("dodo.py").exists() else DODO,
        MANIFEST: first,
    }
    for name, text in wanted.items():
        verb = "kept" if text is None else "extended" if Path(name).exists() else "wrote"
        if text is not None:
            files.rewrite(root / name, text)
        print(f"{verb:<8} {name}")
    for line in left_out:
        print(f"left out {line}; it is in the manifest as a comment")
    print("\nNext: `doit list` shows the tasks, and `doit ci` runs them.")
    return 0


def _wired(text: str) -> str | None:
    """doit.cfg with our commands added; None if it has them all."""
    parser = configparser.RawConfigParser(allow_no_value=True, delimiters=("=",))
    try:
        parser.read_string(text)
    except configparser.Error as error:
        where = Location("doit.cfg", getattr(error, "lineno", 0))
        raise Refusal(Finding("init/config", error.message.partition("\n")[0], where)) from None
    present = dict(parser["COMMAND"]) if "COMMAND" in parser else {}
    for name in (name for name in COMMANDS if present.get(name, COMMANDS[name]) != COMMANDS[name]):
        message = f"doit's `{name}` command is already replaced, by {present[name]}"
        raise Refusal(Finding("init/config", message, Location("doit.cfg"), "remove that line"))
    lines = "".join(
        f"{name} = {place}\n" for name, place in COMMANDS.items() if name not in present
    )
    if not lines:
        return None
    if "COMMAND" in parser:
        return re.sub(
            r"(?m)^\[COMMAND\].*\n?", lambda m: f"{m[0].rstrip()}\n{lines}", text, count=1
        )
    return (text and text.rstrip("\n") + "\n\n") + _HEADER + lines
