"""A package's entry points and imports, traced back from built files to their source."""

import glob
import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from gatewright.model.findings import Finding, Refusal
from gatewright.readers.symbols.sources import Sources

_WRITTEN = (".ts", ".tsx", ".mts", ".cts")
_OTHERS = (".d.ts", ".d.mts", ".d.cts", ".js", ".jsx", ".mjs", ".cjs")
_SUFFIX = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_TEST_FILE = re.compile(r"[./_-](?:test|spec)\.[cm]?[jt]sx?$|/(?:__tests__|test)/|/test-[^/]*$")
_JSONC = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[}\]])')


def module_at(path: str, suffixes: tuple[str, ...] = _WRITTEN + _OTHERS) -> str | None:
    """As TypeScript finds it: `./a.js` may be `a.ts`, and a folder is its index."""
    path = os.path.normpath(path)
    stems = (_SUFFIX.sub("", path), f"{path}/index")
    return next((s + x for s in stems for x in suffixes if os.path.isfile(s + x)), None)


class Package:
    def __init__(self, sources: Sources, folder: str) -> None:
        self.sources, self.folder = sources, folder
        self.manifest = self.read(f"{folder}/package.json")
        self.name = str(self.manifest.get("name") or os.path.basename(folder))

    def read(self, path: str) -> dict[str, Any]:
        """JSON, with the comments and last commas that a tsconfig may have."""
        if not os.path.isfile(path):
            return {}
        text = _JSONC.sub(lambda m: m[1] or "\n" * m[0].count("\n"), self.sources.text(path))
        try:
            data = json.loads(_LAST_COMMA.sub(lambda m: m[1] or "", text))
        except (ValueError, RecursionError) as error:
            where = self.sources.at(path, getattr(error, "lineno", 0))
            message = f"this is not JSON: {getattr(error, 'msg', 'it is nested too deeply')}"
            raise Refusal(Finding("surface/unparsable", message, where)) from None
        return data if isinstance(data, dict) else {}

    @cached_property
    def options(self) -> dict[str, tuple[Any, str]]:
        """Each of the compiler's options, and the folder of the file that sets it."""
        found: dict[str, tuple[Any, str]] = {}
        files = [f"{self.folder}/tsconfig.json"]
        for file in files:
            config, folder = self.read(file), os.path.dirname(file)
            found = {
                k: (v, folder) for k, v in _table(config.get("compilerOptions")).items()
            } | found
            for base in reversed(list(_leaves(config.get("extends")))):
                path = os.path.normpath(f"{folder}/{base.removesuffix('.json')}.json")
                files += [] if path in files else [path]
        return found

    @cached_property
    def source_folder(self) -> str:
        root, home = self.options.get("rootDir", ("src", self.folder))
        folder = os.path.normpath(f"{home}/{root}")
        return (
            f"{folder}/src" if folder == self.folder and os.path.isdir(f"{folder}/src") else folder
        )

    def source_of(self, built: str) -> str | None:
        """`dist/esm/a/b.js` comes from `src/a/b.ts`, or from `src/a/b/index.ts`."""
        parts = (
            _SUFFIX.sub("", os.path.relpath(built, self.folder)).removesuffix("/index").split("/")
        )
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        found = (module_at(f"{self.source_folder}/{tail}", _WRITTEN) for tail in tails)
        return next(filter(None, found), None)

    @cached_property
    def entries(self) -> dict[str, str | None]:
        """The file for each path that users may import: "." and "./sub"."""
        exports = self.manifest.get("exports")
        if exports is None:
            exports = [
                self.manifest.get(k) for k in ("source", "types", "typings", "module", "main")
            ]
        table: Any = (
            exports if any(key.startswith(".") for key in _table(exports)) else {".": exports}
        )
        found: dict[str, str | None] = {}
        for path, value in table.items():
            # `"./*": "./*"` only leaves the published files open, and names no entry point.
            leaves = [target for target in _leaves(value) if target not in ("./*", "./")]
            targets = [t for t in leaves if _SUFFIX.search(t) or "." not in os.path.basename(t)]
            wanted = [""] if targets or (path == "." and value) else []
            for middle in self.expansions(targets) if "*" in path else wanted:
                file = self.entry([t.replace("*", middle) for t in targets], path == ".")
                found.setdefault(path.replace("*", middle), file)
        closed = [re.escape(p).replace(r"\*", ".*") for p, value in table.items() if value is None]
        return {p: f for p, f in found.items() if not any(re.fullmatch(c, p) for c in closed)}

    def entry(self, targets: list[str], main: bool) -> str | None:
        paths = [f"{self.folder}/{target}" for target in targets]
        candidates = (
            *(module_at(path, _WRITTEN) for path in paths),
            *(self.source_of(path) for path in paths),
            module_at(self.source_folder, _WRITTEN) if main else None,
            *(module_at(path) for path in paths),
            *((module_at(f"{f}/index") for f in (self.folder, self.source_folder)) if main else ()),
        )
        return next(filter(None, candidates), None)

    def expansions(self, targets: list[str]) -> list[str]:
        """What the star of an export pattern can stand for."""
        for target in targets:
            before, _, after = _SUFFIX.sub("", target).partition("*")
            parts = before.removeprefix("./").split("/")
            leads = [f"{self.source_folder}/{'/'.join(parts[n:])}" for n in range(len(parts))]
            for lead in [*leads, f"{self.folder}/{'/'.join(parts)}"]:
                files = glob.glob(f"{glob.escape(lead)}*") + glob.glob(
                    f"{glob.escape(lead)}*/**", recursive=True
                )
                stems = {
                    _SUFFIX.sub("", f)
                    for f in files
                    if _SUFFIX.search(f) and not is_test_file(f[len(self.folder) :])
                }
                if found := sorted(
                    s[len(lead) :].removesuffix(after) for s in stems if s.endswith(after)
                ):
                    return found
        return []

    def aliased(self, specifier: str) -> str | None:
        """Through `imports` in package.json, or `paths` and `baseUrl` in tsconfig.json."""
        paths, home = self.options.get("paths", ({}, self.folder))
        base, base_home = self.options.get("baseUrl", (".", home))
        rules = [(rule, f"{base_home}/{base}") for rule in _table(paths).items()]
        rules += [(rule, self.folder) for rule in _table(self.manifest.get("imports")).items()]
        rules += [(("*", "*"), f"{base_home}/{base}")] if "baseUrl" in self.options else []
        for (pattern, value), folder in rules:
            if match := re.fullmatch(
                re.escape(pattern).replace(r"\*", "(.*)", 1) + "()", specifier
            ):
                for target in (f"{folder}/{t.replace('*', match[1])}" for t in _leaves(value)):
                    if (
                        found := module_at(target, _WRITTEN)
                        or self.source_of(target)
                        or module_at(target)
                    ):
                        return found
        return None


def is_test_file(path: str) -> bool:
    """By the default patterns of vitest, jest, mocha and node's runner."""
    return bool(_TEST_FILE.search(path)) and ".test-d." not in path  # those only check types


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _leaves(inner)
