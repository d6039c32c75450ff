"""Cargo's own answer to which features a build has, and to who asked for one."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gatewright.kinds import edges
from gatewright.kinds.context import Context, Settings, listed
from gatewright.kinds.edges import Edge, Route
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers import cargo, toml

_PACKAGE = re.compile(r"(\S+) v([^\s|]+)")
_FEATURE = re.compile(r'(\S+) feature "(.+?)"')
_COMMAND = "the mode"


class Built(NamedTuple):
    """A package as it is compiled. One may be compiled twice: for the host, and the target."""

    name: str
    version: str
    features: frozenset[str]


class Mode:
    def __init__(self, context: Context, folder: Path, name: str, settings: Settings) -> None:
        self.context, self.folder, self.name = context, folder, name
        self.keys = ("modes", name) if name else ()
        self.switch: Location | None = None  # where its features are written, if not with it
        if "maturin" in settings:
            settings = self._with_maturin(settings)
        packages = [f"--package={package}" for package in listed(settings.get("packages"))]
        self.flags = packages or ([] if "maturin" in settings else ["--workspace"])
        self.flags += [f"--features={feature}" for feature in listed(settings.get("features"))]
        self.flags += ["--all-features"] * settings.get("all_features", False)
        self.flags += ["--no-default-features"] * (not settings.get("default_features", True))
        self.target = settings.get("target")
        self.flags += [f"--target={self.target}"] if self.target else []
        self.kinds = "normal,build" + ",dev" * settings.get("dev", "maturin" not in settings)

    def _with_maturin(self, settings: Settings) -> Settings:
        """What `maturin build` would pass to cargo, so that the two cannot drift."""
        path = self.context.path(settings["maturin"])
        project, table = toml.read(path, self.context.show(path)), ("tool", "maturin")
        manifest = project.get(*table, "manifest-path", expect=str, default="Cargo.toml")
        self.folder = (path.parent / manifest).parent
        self.switch = Location(project.shown, project.line(*table, "features"))
        features = project.get(*table, "features", expect=list, default=[])
        if not all(isinstance(feature, str) for feature in features):
            message = "a conditional feature depends on the interpreter: list it in a mode instead"
            raise project.refusal((*table, "features"), message)
        return {
            "all_features": project.get(*table, "all-features", expect=bool, default=False),
            "default_features": not project.get(*table, "no-default-features", expect=bool),
            **settings,
            "features": features + listed(settings.get("features")),
        }

    @cached_property
    def built(self) -> set[Built]:
        return self._built(self.kinds)

    @cached_property
    def linked(self) -> set[Built]:
        """Without what only build scripts and macros use."""
        return self._built(self.kinds.replace("build", "no-proc-macro"))

    def _built(self, kinds: str) -> set[Built]:
        found = set()
        for _, label in self._tree(f"--edges={kinds}", "--format={p}|{f}"):
            if package := _PACKAGE.match(label):
                features = frozenset(filter(None, label.rpartition("|")[2].split(",")))
                found.add(Built(package[1], package[2], features))
        return found

    @cached_property
    def declared(self) -> dict[str, set[str]]:
        """The features that each package has at all, in any mode."""
        host = re.findall(r"host: (\S+)", self._cargo("--version", "--verbose"))
        platform = [f"--filter-platform={each}" for each in listed(self.target or host)]
        flags = ["--format-version=1", "--all-features", *platform, *self._locked]
        found: dict[str, set[str]] = {}
        for package in json.loads(self._cargo("metadata", *flags))["packages"]:
            found.setdefault(package["name"], set()).update(package["features"])
        return found

    def causes(self, package: Built, feature: str) -> list[Route]:
        """For each line of ours that leads to the feature, or to the package, the way there."""
        inverted = f"--invert={package.name}@{package.version}"
        steps: dict[Edge, None] = {}
        stack: list[str] = []
        for depth, label in self._tree(
            f"--edges={'features,' * bool(feature)}{self.kinds}", inverted
        ):
            node = "/".join(f.groups()) if (f := _FEATURE.match(label)) else label.split()[0]
            stack[depth:] = [node]
            steps |= {Edge(stack[-2], node): None} if depth else {}
            steps |= {Edge(node, _COMMAND): None} if "(command-line)" in label else {}
        start = f"{package.name}/{feature}" if feature else package.name
        ours = {_COMMAND, *self._members}
        found: dict[Location | None, Route] = {}
        for backwards in edges.routes(edges.by_source(steps), [start], ours.__contains__):
            route = [Edge(e.target, e.source, self._line(e.target, e.source)) for e in backwards]
            found.setdefault(next(filter(None, (e.location for e in route)), None), route[::-1])
        return list(found.values())

    def _line(self, cause: str, effect: str) -> Location | None:
        name, _, feature = cause.partition("/")
        if cause == _COMMAND:
            return self.switch or self.context.where(*self.keys, "features")
        if not (member := self._members.get(name)):
            return None
        if feature:
            return Location(member.manifest.shown, member.manifest.line("features", feature))
        package, _, wanted = effect.partition("/")
        lines = [each for each in member.dependencies if each.name == package]
        asking = [each for each in lines if wanted in each.features]
        return Location(member.manifest.shown, (asking or lines)[0].line if lines else 0)

    @cached_property
    def _members(self) -> dict[str, cargo.Member]:
        return {member.name: member for member in cargo.members(self.folder, self.context.show)}

    @property
    def _locked(self) -> list[str]:
        """A gate must not rewrite the lock file that it judges."""
        above = (self.folder, *self.folder.parents)
        inside = (folder for folder in above if folder.is_relative_to(self.context.root))
        return ["--locked"] * any((folder / "Cargo.lock").exists() for folder in inside)

    def _tree(self, *flags: str) -> Iterator[tuple[int, str]]:
        output = self._cargo("tree", "--prefix=depth", *self.flags, *self._locked, *flags)
        # The depth runs into the name, which cannot start with a digit.
        for depth, label in re.findall(r"^(\d+)(\S.*?)(?: \(\*\))?$", output, re.MULTILINE):
            yield int(depth), label

    def _cargo(self, *args: str) -> str:
        env = {"CARGO_TERM_COLOR": "never"}
        done = self.context.run(["cargo", *args], self.folder, env, limit=1 << 30)
        if not done.ok:
            message, where = f"`cargo {' '.join(args)}` failed", self.context.where(*self.keys)
            raise Refusal(Finding("features/cargo", message, where, detail=done.tail()))
        return done.stdout.decode(errors="replace")
