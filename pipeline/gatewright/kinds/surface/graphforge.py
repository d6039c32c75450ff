"""Converting GraphForge's `non-cypher-rust-surface.json` to a ledger.

That manifest classifies by receiver, and its gate finds methods with a regular expression. A
receiver's class is carried over only to the methods which that gate saw, since nobody decided
anything about the others.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gatewright.kinds.surface.evidence import Evidence
from gatewright.kinds.surface.study import TESTED, UNCLASSIFIED, Entry, Study
from gatewright.model.canonical import sha256
from gatewright.model.checks import Note
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers.symbols.model import Item, Test

Manifest = dict[str, Any]

_SEEN = re.compile(r"\bpub\s+(?:async\s+)?fn\s+\w+\s*(?:<[^>{}]*>)?\s*\(")
_ALGORITHMS = {
    "within": r"algorithm_enum!\(\w+,\s*\w+,\s*AlgorithmVerb::(?P<verb>\w+),\s*\{[^}]*\}",
    "pattern": r'\w+\s*=>\s*"(?P<value>[^"]+)"',
    "id": "{verb:lower}.{value}",
}


def read(study: Study, path: Path) -> Manifest:
    manifest: Manifest = study.context.document(path, "records/graphforge-surface").data
    if "rust" not in study.settings:
        message = "this manifest is about a Rust crate, and the task has no `rust`"
        raise Refusal(Finding("surface/usage", message, Location(study.context.show(path))))
    return manifest


def registries(study: Study, manifest: Manifest) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if ids := [
        name for group in manifest.get("algorithm_registry", {}).values() for name in group["ids"]
    ]:
        files = study.context.files("/**/src/algorithms.rs")
        source = [
            study.context.show(f)
            for f in files
            if b"algorithm_enum!(" in study.context.read_bytes(f)
        ]
        origin = {"files": source, **_ALGORITHMS} if source else {"values": ids, "id": "{value}"}
        found["algorithms"] = origin | {"count": len(ids)}
    if contracts := manifest.get("required_search_contracts"):
        found["search"] = {"id": "{value}", "values": contracts}
    return found


def entries(
    evidence: Evidence, manifest: Manifest, items: list[Item]
) -> tuple[dict[str, Entry], list[Note]]:
    study, policy = evidence.study, manifest["method_policy"]
    seen = {item.id: name for item, name in _seen(study)}
    listing = "".join(f"{name}\n" for name in sorted(set(seen.values())))
    notes = []
    if sha256(listing.encode()) != manifest.get("public_method_digest", sha256(listing.encode())):
        notes.append(
            Note(
                "the methods are not those of `public_method_digest`, so review the classes"
                " that came from `receiver_defaults`"
            )
        )
    groups = [
        *manifest.get("method_evidence_groups", {}).values(),
        *manifest.get("search_evidence_groups", {}).values(),
    ]
    decided: dict[str, tuple[str, Any]] = {}
    for registry in ("algorithm_registry", "search_contracts"):
        for kind, group in manifest.get(registry, {}).items():
            decided |= dict.fromkeys(group["ids"], (kind, group.get("reason")))
            groups.append(group)
    links: dict[str, list[str]] = {}
    for group in groups:
        for name in group["ids"]:
            links.setdefault(
                name, [f"{ref['path']}::{ref['symbol']}" for ref in group.get("test_refs", ())]
            )
    found: dict[str, Entry] = {}
    for item in items:
        name = seen.get(item.id, item.id)
        default = (
            policy.get("receiver_defaults", {}).get(name.partition(".")[0])
            if item.id in seen
            else None
        )
        kind = policy.get("overrides", {}).get(name, default) or UNCLASSIFIED
        kind, reason = decided.get(name, (kind, policy.get("reasons", {}).get(kind)))
        found[item.id] = {"class": kind} | ({"reason": reason} if reason else {})
        if kind == TESTED:
            found[item.id]["tests"], note = _proving(evidence, item, links.get(name, []))
            notes += [Note(note)] if note else []
    return found, notes


def _seen(study: Study) -> Iterator[tuple[Item, str]]:
    """The items that their gate finds, and its name for each."""
    folder = study.context.show(study.context.path(study.settings["rust"]) / "src")
    lines: dict[str, list[str]] = {}
    for item in study.items.values():
        file, line = item.location[:2]
        if study.languages.get(item.id) == "rust" and os.path.dirname(file) == folder:
            if file not in lines:
                lines[file] = study.sources.text(f"{study.sources.root}/{file}").split("\n")
            signature = "\n".join(lines[file][line - 1 : line + 20])
            if _SEEN.match(signature.lstrip() if item.method else signature):
                parts = item.id.split(".")
                yield item, ".".join(parts[-2:] if item.method else ("crate", parts[-1]))


def _proving(evidence: Evidence, item: Item, links: list[str]) -> tuple[list[str], str]:
    """A group lists tests for all of its methods together; an entry keeps those for its own."""
    if good := [link for link in links if isinstance(evidence.proof(item, link), Test)]:
        return good, ""
    return links, f"none of the tests for {item.id} counts as evidence; the gate will say why"
