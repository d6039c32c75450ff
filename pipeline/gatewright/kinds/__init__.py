"""The built-in kinds, and the way that others join them.

A kind is a module with `check(settings, context)`, which yields checks. It may also have
`inventory(settings, context)`, which yields ids, and `accept(settings, context)`, which updates
its ledger and yields notes and findings. Its schema is `contracts/kinds/NAME.json`; a kind from
another package is an entry point in the group `gatewright.kinds`, with its schema in `SCHEMA`.
"""

from importlib import import_module
from types import ModuleType
from typing import Any

BUILT_IN = {
    "catalog": "gatewright.kinds.catalog",
    "conformance": "gatewright.kinds.conformance",
    "corpus": "gatewright.kinds.corpus",
    "coverage": "gatewright.kinds.coverage",
    "crash": "gatewright.kinds.crash",
    "features": "gatewright.kinds.features",
    "hostile": "gatewright.kinds.hostile",
    "layers": "gatewright.kinds.layers",
    "measure": "gatewright.kinds.measure",
    "mutation": "gatewright.kinds.mutation",
    "stress": "gatewright.kinds.stress",
    "surface": "gatewright.kinds.surface",
}


def installed() -> dict[str, str]:
    """The module of every kind, by name."""
    from importlib.metadata import entry_points

    return {point.name: point.module for point in entry_points(group="gatewright.kinds")} | BUILT_IN


def module(name: str) -> ModuleType:
    return import_module(BUILT_IN.get(name) or installed()[name])


def schema(name: str) -> dict[str, Any]:
    from gatewright.model.contracts import contract

    return contract(f"kinds/{name}") if name in BUILT_IN else dict(module(name).SCHEMA)
