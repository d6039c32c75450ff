"""First tasks for a crate or a Cargo workspace."""

import re
from collections.abc import Iterator
from pathlib import Path

from gatewright.manifest.starter.draft import Draft, absent, configuration


def drafts(folder: Path, root: Path) -> Iterator[Draft]:
    strict = re.search(r"clippy.*(-D ?|--deny[ =])warnings", configuration(folder, root))
    building = {"needs": ["fetch"], "lock": "cargo"}
    why = "Downloads happen here, so that the other tasks need no network and can be reused."
    yield Draft("fetch", {"run": "cargo fetch", "cache": True}, why, absent("cargo"))
    yield Draft(
        "fmt", {"run": "cargo fmt --all --check", "needs": ["fetch"]}, "", absent("cargo-fmt")
    )
    yield Draft(
        "lint",
        {"run": "cargo clippy --workspace --all-targets" + " -- -D warnings" * bool(strict)}
        | building,
        "" if strict else "Add `-- -D warnings` to fail on warnings too.",
        absent("cargo-clippy"),
    )
    yield Draft("test", {"run": "cargo test --workspace"} | building)
