"""`gatewright accept`: bring the ledger up to date, as far as a program may."""

from collections.abc import Iterator
from typing import Any

from gatewright.kinds import arguments
from gatewright.kinds.context import Context, Settings
from gatewright.kinds.surface import graphforge, judge, search, writing
from gatewright.kinds.surface.evidence import Evidence
from gatewright.kinds.surface.study import UNCLASSIFIED, Entry, Study, studying
from gatewright.model.checks import Check, Note
from gatewright.model.units import plural

_PRUNE = arguments.Flag("--prune", "remove the entries of items that are no longer public")
_FROM = arguments.Flag("--from FILE", "take the classes from a GraphForge surface manifest")


def accept(settings: Settings, context: Context) -> Iterator[Check]:
    given = arguments.parse(context, _PRUNE, _FROM)
    prune = "prune" in given
    with studying(settings, context) as study:
        evidence = Evidence(study)
        registries: dict[str, Any] = {}
        if "from" in given:
            manifest = graphforge.read(study, context.root / given["from"])
            registries = graphforge.registries(study, manifest)
            study.ledger = study.ledger | {
                "registries": registries | study.ledger.get("registries", {})
            }
        open_items = [
            item for name, item in study.items.items() if study.class_of(name) == UNCLASSIFIED
        ]
        if "from" in given:
            new, notes = graphforge.entries(evidence, manifest, open_items)
            yield from notes
        else:
            new = search.proposals(evidence, open_items)
        stale = [name for name in study.entries if name not in study.items]
        dropped = [name for name in stale if prune or study.class_of(name) == UNCLASSIFIED]
        writing.write(study, registries, new, dropped)
        yield from study.faults
        yield from judge.gap_notes(study)
        yield from _summary(study, new, stale, dropped)


def _summary(
    study: Study, new: dict[str, Entry], stale: list[str], dropped: list[str]
) -> Iterator[Note]:
    left = [name for name, entry in new.items() if entry["class"] == UNCLASSIFIED]
    if classified := len(new) - len(left):
        yield Note(f"{study.shown}: classified {plural(classified, 'item')}")
    elif not left and not stale:
        yield Note(f"{study.shown} is up to date")
    if dropped:
        yield Note(f"removed, as they are no longer public: {', '.join(dropped)}")
    if kept := [name for name in stale if name not in dropped]:
        yield Note(f"no longer public, and removed by --prune: {', '.join(kept)}")
    if left:
        yield Note(
            f"{study.shown}: {plural(len(left), 'item')} left for you, marked {UNCLASSIFIED}"
        )
