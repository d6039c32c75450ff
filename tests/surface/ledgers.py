"""Writes ledgers for the surface tests."""

import json

from harness import codes

LEDGER = "manifests/surface.yaml"


def tested(*links):
    return {"class": "release-tested", "tests": list(links)}


def write(project, items, **top):
    project.write(LEDGER, json.dumps({"version": 1, **top, "items": items}, indent=1))


def linked(project, item, link):
    """The gate's codes when `item` rests on one test, and every other item is excused."""
    excused = {"class": "internal-helper", "reason": "not under test"}
    write(project, dict.fromkeys(project.inventory("surface"), excused) | {item: tested(link)})
    return [code.removeprefix("surface/") for code in codes(project.gate("surface"))]


tested.__test__ = False
