"""What a workflow's job records for `import`, because GitHub's API does not know it.

It travels as an annotation, which unlike a log or an artifact comes back as one small JSON answer.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from gatewright.kinds.measure import log
from gatewright.kinds.measure.caches import Caches
from gatewright.model.canonical import canonical
from gatewright.workspace import git

TITLE = "gatewright-sample"


def notice(caches: Caches) -> str:
    """The workflow command, which holds parts of a sample: only digests, numbers and states."""
    parts = {
        "cache": caches.observe(),
        "tree": {"sha": git.output(caches.root, "rev-parse", "HEAD").decode().strip(), "lane": ""},
        "harness": log.present({"commit": caches.env.get("GITHUB_WORKFLOW_SHA")}),
    }
    return f"::notice title={TITLE}::{canonical(parts).decode()}"


def find(annotations: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The recorded parts. Any step can write an annotation, so only a valid one counts."""
    for annotation in annotations:
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            if annotation["title"] == TITLE:
                value = json.loads(annotation["message"])
                parts = {key: value[key] for key in ("cache", "tree", "harness")}
                if all(log.part_is_valid(key, part) for key, part in parts.items()):
                    return parts
    return {}
