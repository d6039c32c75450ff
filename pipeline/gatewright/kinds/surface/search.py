"""Finding the tests that call an item which has none linked yet."""

import re
from collections import Counter
from collections.abc import Collection

from gatewright.kinds.surface.evidence import Evidence
from gatewright.kinds.surface.study import TESTED, UNCLASSIFIED, Entry
from gatewright.readers import symbols
from gatewright.readers.symbols.model import Item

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


def _callers(evidence: Evidence, items: Collection[Item]) -> dict[str, list[str]]:
    study = evidence.study
    namesakes = Counter(item.method for item in study.items.values())
    ranked: dict[str, list[tuple[bool, bool, int, str]]] = {}
    for language in symbols.LANGUAGES:
        by_key: dict[object, list[Item]] = {}
        for item in (item for item in items if study.languages.get(item.id) == language):
            telling = namesakes[item.method] == 1 and not _COMMON.fullmatch(item.method.lstrip("."))
            for key in [*item.keys, *([item.method] * telling)]:
                by_key.setdefault(key, []).append(item)
        names = {item.id.rpartition(".")[2] for same in by_key.values() for item in same}
        for file in _test_files(evidence, language, names) if names else ():
            tests = evidence.tests(file)
            for test in (
                (t for same in tests.values() for t in same) if isinstance(tests, dict) else ()
            ):
                if test.flaw:
                    continue
                calls = evidence.calls(test)
                for item in {
                    i.id: i for k in calls.certain | calls.untyped for i in by_key.get(k, ())
                }.values():
                    # A test that is named after the item, or calls little else, is about it.
                    about = item.id.rpartition(".")[2].lower() in " ".join(test.names).lower()
                    rank = (
                        not calls.surely(item),
                        not about,
                        len(calls.named),
                        evidence.name(file, test),
                    )
                    ranked.setdefault(item.id, []).append(rank)
    return {
        name: [rank[-1] for rank in best if rank[0] == best[0][0]]
        for name, ranks in ranked.items()
        if (best := sorted(set(ranks))[:MAX_LINKS])
    }


def _test_files(evidence: Evidence, language: str, names: set[str]) -> list[str]:
    study = evidence.study
    reader, found = study.reader(language), []
    for path in map(str, study.context.files(_FILES[language])):
        if reader.may_hold_tests(path):
            words = set(re.findall(r"[\w$]+", study.sources.data(path).decode(errors="replace")))
            if "default" in names or not names.isdisjoint(words):
                found.append(study.context.show(path))
    return found
