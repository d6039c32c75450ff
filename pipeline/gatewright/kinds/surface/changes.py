"""What a pull request does to the surface, judged by the ledger at its merge base."""

import os
from collections.abc import Iterator

from gatewright.kinds.surface.study import CONTRACT, Study
from gatewright.model import contracts, text
from gatewright.model.checks import Check, Fact, Note, Table
from gatewright.model.findings import Refusal
from gatewright.workspace import git

_MAX_NAMED = 20


def since_base(study: Study) -> Iterator[Check]:
    try:
        before = _classes_at(study, study.context.merge_base())
    except Refusal as refusal:
        # The list is for reviewers. The verdict on the surface does not rest on it.
        fault = refusal.findings[0]
        yield Note(
            f"the changes since the base cannot be listed: {fault.message}. {fault.hint}".strip()
        )
        return
    now = {name: study.class_of(name) for name in study.items}
    changes = {
        "added": [name for name in now if name not in before],
        "removed": [name for name in before if name not in now],
        "reclassified": [name for name in now if before.get(name, now[name]) != now[name]],
    }
    yield Fact("changes", changes)
    rows = [(how, n, before.get(n, ""), now.get(n, "")) for how in changes for n in changes[how]]
    if not rows:
        yield Note("the surface is as it was at the base")
        return
    yield Table("Changes to the surface", ("Change", "Item", "Class before", "Class now"), rows)
    for how, names in changes.items():
        shown = [f"{n} ({before[n]} to {now[n]})" if how == "reclassified" else n for n in names]
        more = f" and {len(names) - _MAX_NAMED} more" if names[_MAX_NAMED:] else ""
        yield from [Note(f"{how}: {', '.join(shown[:_MAX_NAMED])}{more}")] if names else []


def _classes_at(study: Study, commit: str) -> dict[str, str]:
    root = study.context.root
    stored = git.call(root, "cat-file", "blob", f"{commit}:./{os.path.relpath(study.path, root)}")
    if stored.returncode:
        return {}  # the ledger is new

    def read() -> dict[str, str]:
        ledger = contracts.load(text.decode(stored.stdout, study.shown), study.shown, CONTRACT).data
        return {name: entry["class"] for name, entry in (ledger.get("items") or {}).items()}

    return study.sources.memo(("base", commit, study.shown), read)
