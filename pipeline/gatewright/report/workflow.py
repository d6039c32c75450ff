"""The GitHub Actions workflow that runs a pipeline and keeps its reports."""

import json
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import jinja2
import yaml

_TEMPLATE = Path(__file__).parent / "assets" / "workflow.yml.j2"


@dataclass(frozen=True)
class Plan:
    command: str  # the one that wrote it
    branch: str
    folder: str  # from the repository's top to the pipeline's root, with a final slash; or ""
    python: str
    doit: str  # the command that takes doit's arguments
    install: str  # the command that installs gatewright alone
    setup: tuple[str, ...]  # the commands that come before `doit`
    shards: int  # 0 for one job
    remote: str
    measurement: str  # the task that a manual run suggests
    secrets: tuple[str, ...]
    manual_secrets: tuple[str, ...]


def render(plan: Plan) -> str:
    # GitHub's own expressions use Jinja's usual braces.
    environment = jinja2.Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"scalar": _scalar, "from_top": lambda path: plan.folder + path}
    return environment.from_string(_TEMPLATE.read_text()).render(plan=plan)


def _scalar(text: str, indent: int = 0) -> str:
    """The most readable spelling that YAML reads back as this very text."""
    spelling = "|-\n" + textwrap.indent(text, " " * indent) if "\n" in text else text
    with suppress(yaml.YAMLError, ValueError):
        if yaml.safe_load(f"key: {spelling}") == {"key": text}:
            return spelling
    return json.dumps(text, ensure_ascii=False)
