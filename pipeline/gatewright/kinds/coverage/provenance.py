"""What the figures were measured with: the toolchain, and the instrumented artifacts."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from gatewright.kinds.context import Context, Settings, listed
from gatewright.model.canonical import sha256
from gatewright.model.checks import Check, Passed
from gatewright.model.findings import Finding, Location
from gatewright.readers import linkage, syntax

_VERSIONS = {
    "python": "python3 --version",
    "rust": "rustc --version",
    "typescript": "node --version",
    "tsx": "node --version",
}
_COUNTERS = re.compile(rb"__llvm_prf_|\.gcda\0")


def toolchain(
    settings: Settings, context: Context, files: Iterable[str], into: dict[str, str]
) -> Iterator[Finding]:
    usual = {_VERSIONS[language] for language in set(map(syntax.language_of, files)) if language}
    for command in listed(settings.get("toolchain", sorted(usual))):
        done = context.run(command, timeout=60)
        if done.ok:
            into[command] = (done.stdout or done.stderr).decode(errors="replace").strip()
        elif "toolchain" in settings:
            where, message = context.where("toolchain"), f"`{command}` failed"
            yield Finding("coverage/toolchain", message, where, detail=done.tail())


def artifacts(settings: Settings, context: Context, into: dict[str, str]) -> Iterator[Check]:
    """Each must exist, carry counters if it is native code, and be the copy that tests load."""

    def digest(path: Path) -> tuple[str, bool]:
        data = context.read_bytes(path, linkage.MAX_BYTES)
        into[context.show(path)] = sha256(data)
        return into[context.show(path)], linkage.is_native(data) and not _COUNTERS.search(data)

    for index, entry in enumerate(settings["artifacts"]):
        found = {key: context.files(pattern) for key, pattern in entry.items()}
        if empty := [key for key, paths in found.items() if not paths]:
            where = context.where("artifacts", index, empty[0])
            yield Finding("coverage/no-artifact", f"no file matches {entry[empty[0]]}", where)
            continue
        built = {path: digest(path) for path in found["built"]}
        for path, (_, bare) in built.items():
            message = "this was built without coverage counters"
            hint = "name the instrumented build"
            where = Location(context.show(path))
            yield Finding("coverage/not-instrumented", message, where, hint) if bare else Passed()
        for path in found.get("loaded", ()):
            if digest(path) in built.values():
                yield Passed()
                continue
            message = f"the tests load this file, which is not the instrumented {entry['built']}"
            hint = "install the instrumented build before the tests run"
            yield Finding("coverage/wrong-artifact", message, Location(context.show(path)), hint)
