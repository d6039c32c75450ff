"""The ledger mechanism: hold what a gate found against a checked-in list."""

import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from gatewright.kinds.context import Context
from gatewright.workspace import files


class Reconciled(NamedTuple):
    unlisted: list[str]  # found, and not in the ledger
    listed: list[str]  # in both
    stale: list[str]  # in the ledger, and no longer found


def reconcile(found: Collection[str], ledger: Collection[str]) -> Reconciled:
    present, known = set(found), set(ledger)
    return Reconciled(
        [key for key in found if key not in known],
        [key for key in found if key in known],
        [key for key in ledger if key not in present],
    )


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
def editing(context: Context, path: Path, contract: str) -> Iterator[Any]:
    """The ledger as data to change; it is saved with the user's comments and order.

    A ledger that does not exist starts as `version: 1`. One that breaks its contract is refused
    untouched, and one that the block leaves as it was is not written.
    """
    data = _yaml().load(context.document(path, contract).text if path.exists() else "version: 1")
    before = as_yaml(data)
    yield data
    if (after := as_yaml(data)) != before:
        files.rewrite(path, after)
