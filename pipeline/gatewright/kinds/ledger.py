"""The ledger mechanism: hold what a gate found against a checked-in list."""

import io
import shlex
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from gatewright.kinds.context import Context
from gatewright.workspace import files

if TYPE_CHECKING:
    from gatewright.model.document import Document

K = TypeVar("K")


class Reconciled(NamedTuple, Generic[K]):
    unlisted: list[K]  # found, and not in the ledger
    listed: list[K]  # in both
    stale: list[K]  # in the ledger, and no longer found


def reconcile(found: Collection[K], ledger: Collection[K]) -> Reconciled[K]:
    present, known = set(found), set(ledger)
    return Reconciled(
        [key for key in found if key not in known],
        [key for key in found if key in known],
        [key for key in ledger if key not in present],
    )


def path(context: Context) -> Path:
    """The task's `ledger`. Where the schema has `x-default`, the manifest has filled it in."""
    return context.path(context.task.settings["ledger"])


def read(context: Context, contract: str) -> "Document | None":
    """The task's ledger, or None if it is not written yet."""
    file = path(context)
    return context.document(file, contract) if file.exists() else None


def accept_command(context: Context, *words: str) -> str:
    """For a hint: the shell command that updates the ledger."""
    return shlex.join(["gatewright", "accept", context.task.name, *words])


def _yaml() -> Any:
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 1 << 20  # an entry stays on its line, so that a diff shows whole decisions
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def one_line(entry: dict[str, Any]) -> Any:
    """An entry that is written as `{key: value}`."""
    from ruamel.yaml.comments import CommentedMap

    mapping = CommentedMap(entry)
    mapping.fa.set_flow_style()
    return mapping


def as_yaml(value: Any) -> str:
    """For a finding's detail: the lines to paste."""
    text = io.StringIO()
    _yaml().dump(value, text)
    return text.getvalue()


@contextmanager
def editing(context: Context, contract: str) -> Iterator[Any]:
    """The ledger as data to change; it is saved with the user's comments and order.

    A ledger that does not exist starts as `version: 1`. One that breaks its contract is refused
    untouched, and one that the block leaves as it was is not written.
    """
    document = read(context, contract)
    data = _yaml().load(document.text if document else "version: 1")
    before = as_yaml(data)
    yield data
    if (after := as_yaml(data)) != before:
        files.rewrite(path(context), after)
