"""Each file has a row that names its exact path, and each row has a file."""

import os
import posixpath
import re
from collections.abc import Iterator
from unicodedata import normalize

from gatewright.kinds.context import Context, Settings, listed
from gatewright.kinds.ledger import reconcile
from gatewright.model.checks import Check, Passed
from gatewright.model.findings import Finding, Location
from gatewright.readers import mentions
from gatewright.readers.mentions import Mention, Row
from gatewright.workspace import globs

_WORD = re.compile(r"""[^\s,;|()\[\]<>"'`]+""")
_NOT_A_FILE = re.compile(r"[*?{$]|://|^www\.|^\.\w+$")


class _Names:
    """Reads the paths in a document as the files that they mean."""

    def __init__(
        self, settings: Settings, context: Context, document: str, files: set[str]
    ) -> None:
        self.root, self.files = context.root, files
        self.wanted = context.matcher(settings["files"])
        self.bases = list(
            dict.fromkeys([posixpath.dirname(document) or ".", context.task.dir, "."])
        )
        # The most words that one file's name is split into, for those with spaces or brackets.
        self.longest = max((len(_WORD.findall(name)) for name in files), default=1)

    def of(self, mention: Mention) -> Iterator[str]:
        text = normalize("NFC", mention.text)
        if mention.form != "prose":
            bases = self.bases[:1] if mention.form == "link" else self.bases
            yield from filter(None, [self.existing(text, bases) or self.absent(text, bases)])
            return
        words, index = list(_WORD.finditer(text)), 0
        while index < len(words):
            start = words[index].start()
            for last in reversed(range(index, min(index + self.longest, len(words)))):
                written = text[start : words[last].end()].lstrip("*").rstrip("*.:!?")
                if name := self.existing(written, self.bases):
                    index = last
                    break
            else:
                like_a_path = re.search(r"\w[./]\w", written)
                name = self.absent(written, self.bases) if like_a_path else ""
            yield from filter(None, [name])
            index += 1

    def existing(self, written: str, bases: list[str]) -> str:
        names = (globs.rooted(written, base) for base in bases)
        return next((name for name in names if name in self.files), "")

    def absent(self, written: str, bases: list[str]) -> str:
        """A path that `files` would match, if there were such a file."""
        names = [globs.rooted(written, base) for base in bases]
        if _NOT_A_FILE.search(written) or any(os.path.exists(f"{self.root}/{n}") for n in names):
            return ""
        return next(filter(self.wanted, names), "")


def check(settings: Settings, context: Context, files: list[str]) -> Iterator[Check]:
    path = context.path(settings["listed_in"])
    document = context.show(path)
    found = {normalize("NFC", name): name for name in files if name != document}
    names = _Names(settings, context, document, set(found))
    entries: dict[str, list[tuple[Row, int]]] = {}
    for row in mentions.rows(context.read_text(path), document):
        # A row is about its first cell that names a file. Later cells say where that came from.
        cells = ([(n, m.line) for m in cell for n in names.of(m)] for cell in row.cells)
        for name, line in next(filter(None, cells), []):
            entries.setdefault(name, []).append((row, line))
    unlisted, present, stale = reconcile(found, entries)
    for name in unlisted:
        message, hint = f"{document} does not list this file", f"add a row for `{name}`"
        yield Finding("catalog/unlisted", message, Location(found[name]), hint)
    for name in stale:
        for line in dict.fromkeys(line for _, line in entries[name]):
            hint = "remove the row, or mend its path"
            yield Finding("catalog/stale", f"{name} does not exist", Location(document, line), hint)
    columns = listed(settings.get("columns"))
    for name in present:
        blank, line = min(
            ((_blank(row, columns), line) for row, line in entries[name]), key=lambda at: len(at[0])
        )
        message = f"the row for {name} has no {' or '.join(blank)}"
        where = Location(document, line)
        yield Finding("catalog/incomplete", message, where, "fill it in") if blank else Passed()


def _blank(row: Row, columns: list[str]) -> list[str]:
    filled = {name.casefold() for name, cell in zip(row.columns, row.cells, strict=False) if cell}
    return [column for column in columns if column.casefold() not in filled]
