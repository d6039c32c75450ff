"""Finding the tests that call an item which has none linked yet."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gatewright.kinds.surface.evidence import Evidence
from gatewright.kinds.surface.study import TESTED, UNCLASSIFIED, Entry
from gatewright.readers import symbols
from gatewright.readers.symbols.model import Item, Test

MAX_LINKS = 3

_FILES = {"rust": "/**/*.rs", "python": "/**/*.py", "typescript": "/**/*.{,c,m}{j,t}s{,x}"}
# So many built-in types have these that a call on a value of unknown type says nothing.
_COMMON = re.compile(
    r"add|all|any|append|as_bytes|as_mut|as_ref|as_slice|as_str|at|bytes|call|cancel|chars|clear"
    r"|clone|close|collect|contains|copy|count|data|decode|delete|encode|end|entries|exists|extend"
    r"|filter|find|first|flush|forEach|format|get|get_mut|has|id|includes|index|insert|into_inner"
    r"|into_iter|is_empty|items|iter|iter_mut|join|key|keys|kind|last|len|length|line|lock|map"
    r"|max|message|min|name|next|open|parse|path|pop|push|read|remove|replace|reverse|run|send"
    r"|set|size|slice|sort|split|start|status|strip|take|text|then|toString|to_string|type|update"
    r"|value|values|wait|write"
)


def proposals(evidence: Evidence, items: Collection[Item]) -> dict[str, Entry]:
    """An entry for each: tested if a test surely calls it, and otherwise left to a person."""
    links = _callers(evidence, items)
    return {
        item.id: {"class": TESTED, "tests": links[item.id]}
        if item.id in links
        else {"class": UNCLASSIFIED}
        for item in items
    }


class _Candidate(NamedTuple):
    """The best sorts first."""

    doubts: tuple[bool, bool]  # it is not known to pass; its receiver's type is unknown
    unrelated: bool  # it is not named after the item
    breadth: int  # a test that calls little else is about the item
    link: str


def _callers(evidence: Evidence, items: Collection[Item]) -> dict[str, list[str]]:
    study = evidence.study
    namesakes = Counter(item.method for item in study.items.values())
    found: dict[str, set[_Candidate]] = {}
    for language in symbols.LANGUAGES:
        wanted = [item for item in items if study.languages.get(item.id) == language]
        by_key: dict[object, list[Item]] = {}
        for item in wanted:
            telling = namesakes[item.method] == 1 and not _COMMON.fullmatch(item.method.lstrip("."))
            for key in [*item.keys, *([item.method] * telling)]:
                by_key.setdefault(key, []).append(item)
        for link, test in _tests(evidence, language, {item.name for item in wanted}):
            # The last report, if there is one, knows which tests this machine skips.
            outcome = evidence.outcome(test)
            if outcome and outcome.message.startswith("was skipped"):
                continue
            calls = evidence.calls(test)
            for item in (i for key in calls.certain | calls.untyped for i in by_key.get(key, ())):
                doubts = bool(outcome), not calls.surely(item)
                unrelated = item.name.lower() not in " ".join(test.names).lower()
                candidate = _Candidate(doubts, unrelated, len(calls.named), link)
                found.setdefault(item.id, set()).add(candidate)
    best = {name: sorted(candidates)[:MAX_LINKS] for name, candidates in found.items()}
    return {name: [c.link for c in top if c.doubts == top[0].doubts] for name, top in best.items()}


def _tests(evidence: Evidence, language: str, names: set[str]) -> Iterator[tuple[str, Test]]:
    """The tests that run and their links, in the files that mention one of the names."""
    study, reader = evidence.study, evidence.study.reader(language)
    for path in map(str, study.context.files(_FILES[language]) if names else ()):
        if os.path.isfile(path) and reader.may_hold_tests(path):
            words = re.findall(r"[\w$]+", study.sources.data(path).decode(errors="replace"))
            file = study.context.show(path)
            tests = evidence.tests(file) if "default" in names or names.intersection(words) else {}
            for same in tests.values() if isinstance(tests, dict) else ():
                # A Rust test needs its modules only if another has its name.
                start = -1 if language == "rust" and len(same) == 1 else 0
                for test in (test for test in same if not test.flaw):
                    yield f"{file}::{reader.separator.join(test.names[start:])}", test
