"""What a kind from another package may import. Everything else in gatewright may change."""

from gatewright.kinds.context import Context, Settings, Source, listed
from gatewright.model.checks import Check, Fact, Note, Passed, Table
from gatewright.model.findings import Finding, Location, Refusal

__all__ = [
    "Check",
    "Context",
    "Fact",
    "Finding",
    "Location",
    "Note",
    "Passed",
    "Refusal",
    "Settings",
    "Source",
    "Table",
    "listed",
]
