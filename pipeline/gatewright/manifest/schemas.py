"""The task schema joined with each kind's, for validation and for editors."""

from collections.abc import Iterable
from typing import Protocol

from gatewright.model.contracts import Schema, contract


class Kinds(Protocol):
    """What the manifest needs to know of the kinds, which sit in a layer above it."""

    def installed(self) -> Iterable[str]: ...

    def schema(self, name: str) -> Schema: ...


def task_schema(kind: Schema | None = None) -> Schema:
    common = contract("task")
    if kind is None:
        return common
    rules = {k: v for k, v in kind.items() if k not in ("$schema", "$id", "title")}
    return common | rules | {"properties": kind.get("properties", {}) | common["properties"]}


def editor_schema(kinds: Kinds) -> Schema:
    """One self-contained schema of a whole manifest."""
    names = sorted(kinds.installed())
    task = task_schema()
    task = task | {"properties": task["properties"] | {"uses": {"enum": names}}}
    for name in names:
        uses = {"type": "object", "required": ["uses"], "properties": {"uses": {"const": name}}}
        task = {"if": uses, "then": task_schema(kinds.schema(name)), "else": task}
    task.pop("$schema", None)
    top = contract("manifest")
    tasks = top["properties"]["tasks"] | {"additionalProperties": task}
    return top | {"properties": top["properties"] | {"tasks": tasks}}
