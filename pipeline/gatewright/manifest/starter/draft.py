"""A task that `init` proposes, and how it is written."""

import json
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from gatewright.workspace import globs

NOT_PROJECTS = {"tests", "test", "examples", "fixtures", "vendor", "third_party", "docs", "fuzz"}
_WIDTH = 96
_CONFIGURATION = (
    "{pyproject.toml,setup.cfg,tox.ini,noxfile.py,Makefile,justfile,.pre-commit-config.yaml}",
    "requirements*.txt",
    "{.github/workflows/*,.gitlab-ci.yml}",
    "{ci,scripts}/{check,ci,lint,test}*",
)


class Draft(NamedTuple):
    name: str
    keys: dict[str, Any]
    comment: str = ""
    obstacle: str = ""  # why it cannot run as it is, so that it is written as a comment

    def lines(self) -> list[str]:
        if list(self.keys) == ["run"]:
            lines = [f"{self.name}: {_yaml(self.keys['run'])}"]
        else:
            lines = [f"{self.name}:"]
            for key, value in self.keys.items():
                line = f"  {key}: {_yaml(value)}"
                if len(line) > _WIDTH and isinstance(value, dict):
                    lines += [f"  {key}:", *(f"    {k}: {_yaml(v)}" for k, v in value.items())]
                else:
                    lines.append(line)
        if self.obstacle:
            return [f"# Left out: {self.obstacle}.", *(f"# {line}" for line in lines)]
        return [f"# {self.comment}"] * bool(self.comment) + lines


def absent(program: str) -> str:
    """The obstacle of a task that runs this program, if there is one."""
    return "" if shutil.which(program) else f"{program} is not installed"


def configuration(folder: Path, root: Path) -> str:
    """Everything that tells which tools a project uses."""
    paths = (top / p for top in {folder, root} for p in globs.expand(str(top), _CONFIGURATION))
    return "\n".join(path.read_text(errors="replace") for path in paths if path.is_file())


def _yaml(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_yaml(item)}" for key, item in value.items()) + "}"
    bare = isinstance(value, str) and re.fullmatch(r"[A-Za-z.][\w ./=*-]*(:[\w/-]+)*", value)
    return value if bare else json.dumps(value)
