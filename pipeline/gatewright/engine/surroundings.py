"""What lies around a checkout: the machine's own software, neighbours, and the folders above."""

import os
import sys
from collections.abc import Iterable, Mapping

import gatewright
from gatewright.engine.checkout import Checkout
from gatewright.workspace import byproducts
from gatewright.workspace.places import within

_SYSTEM = "/bin /etc /lib /lib32 /lib64 /nix /opt /run /sbin /snap /usr /var"
# A bundler lists every folder above a project, in search of these.
_SOUGHT_ABOVE = ("jsconfig.json", "node_modules", "package.json", "tsconfig.json")


class Machine:
    """What holds for every trace of a run."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout, self.places = checkout, checkout.places
        self.ancestors = {a.rstrip("/") for a in self.places.ancestors}
        self.temp = byproducts.temporary_folder()
        tools = [os.path.dirname(p.rstrip("/")) for p in os.get_exec_path() if os.path.isabs(p)]
        tools += [sys.prefix, sys.base_prefix, os.path.dirname(gatewright.__path__[0])]
        installed = [*_SYSTEM.split(), *map(os.path.realpath, [*tools, *os.get_exec_path()])]
        self.installed = tuple(f"{p}/" for p in installed if not within(checkout.root, p))
        self.installed += (f"{self.places.home}/.",)

    def neighbours(self, folder: str, names: Iterable[str]) -> list[str]:
        """Those that are not the machine's own. They may have been reached from the checkout, as
        `../lib` is, or by their own path. Which is unknown, so another checkout must agree on both.
        """
        if within(folder, self.checkout.root) or f"{folder}/".startswith(self.installed):
            return []
        paths = {name: f"{folder}/{name}/".replace("/./", "/") for name in names}
        return [
            name
            for name, path in paths.items()
            if not any(path.startswith(place) or place.startswith(path) for place in self.installed)
        ]

    def above(self, seen: Mapping[str, Mapping[str, int]], listed: Iterable[str]) -> dict[str, str]:
        """What a tool looked for in each folder on the way up. Another checkout has other ones."""
        ancestors = [a.rstrip("/") for a in self.places.ancestors]
        sought: dict[str, set[str]] = {}
        if any(folder.rstrip("/") in ancestors for folder in listed):
            sought["^"] = set(_SOUGHT_ABOVE)
        for folder, names in seen.items():
            if (
                ancestors
                and within(folder, ancestors[0] or "/")
                and not within(folder, self.checkout.root)
            ):
                rest = folder[len(ancestors[0]) :]
                for other in (self.checkout.root, *ancestors[1:2]):
                    if common := names.keys() & seen.get(other + rest, ()):
                        common -= {n for n in common if within(self.checkout.root, f"{folder}/{n}")}
                        sought.setdefault("^" + rest, set()).update(common - {".git"})
        return {folder: "\0".join(sorted(names)) for folder, names in sought.items() if names}
