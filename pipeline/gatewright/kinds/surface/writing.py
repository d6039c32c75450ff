"""Changing the ledger's entries, with each comment still above the entry that it was above.

ruamel files a comment with whatever precedes it, where it is lost or left behind when entries come
and go. So the lines between entries are lifted out of the text first, and put back afterwards.
"""

from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from gatewright.kinds.ledger import as_yaml, one_line, read
from gatewright.kinds.surface.study import CONTRACT, UNCLASSIFIED, Entry, Study
from gatewright.model.document import Document, Keys, parse
from gatewright.workspace import files

_WIDTH = 120
_END: Keys = ()

Comments = dict[Keys, list[str]]  # the lines above each entry and each key at the top


def write(
    study: Study, registries: dict[str, Any], new: dict[str, Entry], dropped: list[str]
) -> None:
    document = read(study.context, CONTRACT)
    text, comments = _lifted(document) if document else ("version: 1", {})
    yaml = YAML()
    yaml.preserve_quotes = True
    ledger = yaml.load(text)
    before = as_yaml(ledger)
    for name, registry in registries.items():
        ledger.setdefault("registries", {}).setdefault(name, registry)
    items = ledger["items"] = ledger.get("items") or CommentedMap()
    old = list(items)
    for name in dropped:
        del items[name]
    for name, entry in new.items():
        if name not in items or entry["class"] != UNCLASSIFIED:
            _fill(items.setdefault(name, one_line({})), name, entry)
    # New entries go among the old ones if those are sorted, and otherwise after them.
    for name in sorted(items) if old == sorted(old) else ():
        items.move_to_end(name)
    if (after := as_yaml(ledger)) != before:
        files.rewrite(study.path, _restored(parse(after, study.shown), comments))


def _fill(written: Any, name: str, entry: Entry) -> None:
    """On one line if it fits, and otherwise with a line for each test."""
    written.update({k: v for k, v in entry.items() if k == "class" or not written.get(k)})
    if len(f"  {name}: {dict(written)}".replace("'", "")) > _WIDTH:
        written.fa.set_block_style()


def _starts(document: Document) -> dict[Keys, int]:
    """The index of the line on which each entry and each key at the top begins, in order."""
    found = {
        keys: mark[0] - 1
        for keys, mark in document.marks.items()
        if len(keys) == 1 or (len(keys) == 2 and keys[0] == "items")
    }
    return found | {_END: len(document.lines) - (not document.lines[-1])}


def _lifted(document: Document) -> tuple[str, Comments]:
    """A `#` that is indented further than the entries may be part of a text, so it stays."""
    first = next(iter(document.data.get("items") or ()), "")
    indent = document.locate(("items", first)).column - 1
    lines = dict(enumerate(document.lines))
    comments: Comments = {}
    for keys, start in _starts(document).items():
        run = comments[keys] = []
        while start - 1 in lines and _is_remark(lines[start := start - 1], indent):
            line = lines.pop(start)
            run.insert(0, f"  {line.strip()}".rstrip() if keys[1:] else line)
    return "\n".join(lines.values()), comments


def _is_remark(line: str, indent: int) -> bool:
    return not line.strip() or line[: indent + 1].lstrip().startswith("#")


def _restored(document: Document, comments: Comments) -> str:
    """What stood above an entry that is gone now stands above the next."""
    starts, waiting = _starts(document), []
    above: dict[int, list[str]] = {}
    for keys, run in comments.items():
        waiting += run
        if keys in starts:
            above.setdefault(starts[keys], []).extend(waiting)
            waiting = []
    return "\n".join(
        text for index, line in enumerate(document.lines) for text in (*above.get(index, ()), line)
    )
