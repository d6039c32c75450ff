"""What a `macro_rules!` with a single rule makes of its arguments.

Code that compiles matches that rule, so the arguments need only be divided, never checked. Choosing
among several rules would take a parser for every kind of fragment.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\s*(?:b?r(\#*)".*?"\1 | [bc]?"(?:[^"\\]|\\.)*" | b?'(?:[^\\']|\\.[^']*)'
    | \d[\w.]* | (?:r\#|')?\w+ | :: | [-=]> | \S)""",
    re.DOTALL | re.VERBOSE,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SINGLE = ("ident", "lifetime", "tt", "block")
_AFTER_TYPE = (",", ";", "=>", "=", "|", ":", ">", "{", "as", "where")
_REPEATS = ("*", "+", "?")


class Tree(NamedTuple):
    """A token, or an opening bracket with what it encloses."""

    word: str
    space: str  # before it
    inner: "list[Tree]"


Bound = dict[str, "str | list[Bound]"]  # a repeated name has the bindings of each round


def expand(definition: str, arguments: str) -> str | None:
    """On one line. `arguments` has its brackets. None if the macro is not that simple."""
    try:
        matcher, _, template, *more = _trees(definition)[3].inner
        bound: Bound = {"crate": "crate"}
        end = _match([matcher._replace(word=arguments[0])], _trees(arguments), 0, bound)
        return "".join(_filled(template.inner, bound)) if end and not more[1:] else None
    except (LookupError, ValueError):
        return None


def _trees(text: str) -> list[Tree]:
    open_lists: list[list[Tree]] = [[]]
    for token in _TOKEN.finditer(text.rstrip()):
        tree = Tree(token[0].lstrip(), " " * token[0][0].isspace(), [])
        if tree.word in _CLOSERS.values():
            open_lists.pop()
            continue
        open_lists[-1].append(tree)
        open_lists += [tree.inner] if tree.word in _CLOSERS else []
    return open_lists[0]


def _text(trees: list[Tree]) -> str:
    return "".join(t.space + t.word + _text(t.inner) + _CLOSERS.get(t.word, "") for t in trees)


def _repetition(rest: Iterator[Tree]) -> str:
    """Takes what follows `$(...)`, and gives the separator in it."""
    words = ""
    for tree in rest:
        if tree.word in _REPEATS:
            return words
        words += tree.word
    raise ValueError


def _match(pattern: list[Tree], given: list[Tree], at: int, bound: Bound) -> int | None:
    """Where the match that starts at `at` ends."""
    rest = iter(pattern)
    for tree in rest:
        if tree.word != "$":
            if at == len(given) or given[at].word != tree.word:
                return None
            if _match(tree.inner, given[at].inner, 0, bound) != len(given[at].inner):
                return None
            at += 1
        elif (name := next(rest, tree)).word == "(":
            at = _rounds(name.inner, _repetition(rest), given, at, bound)
        else:
            kind = [next(rest, tree), next(rest, tree)][1].word
            start, at = at, _fragment(kind, given, at)
            if start == at and kind != "vis":
                return None
            bound[name.word] = _text(given[start:at]).strip()
    return at


def _rounds(pattern: list[Tree], separator: str, given: list[Tree], at: int, bound: Bound) -> int:
    rounds: list[Bound] = []
    found: Bound = {}
    start = at
    while (end := _match(pattern, given, start, found)) and end > start:
        rounds.append(found)
        at, start, found = end, end + bool(separator), {}
        if separator and [tree.word for tree in given[at:start]] != [separator]:
            break
    bound |= dict.fromkeys(_names(pattern), rounds)
    return at


def _fragment(kind: str, given: list[Tree], start: int) -> int:
    """Where a fragment ends, judged by what may follow one of its kind."""
    words = [tree.word for tree in given[start : start + 2]]
    if kind == "vis":
        return start + (words[:1] == ["pub"]) + (words == ["pub", "("])
    if kind in _SINGLE or kind == "literal":
        named = kind != "ident" or "".join(words[:1]).removeprefix("r#").isidentifier()
        return start + (bool(words) and named) + (kind == "literal" and words[:1] == ["-"])
    is_type, angles = kind in ("ty", "path"), 0
    for at in range(start, len(given)):
        word = given[at].word
        if kind == "item":
            if word == ";" or (word == "{" and _text(given[at + 1 : at + 2]).strip() != ";"):
                return at + 1
        elif not angles and word in (_AFTER_TYPE if is_type else _AFTER_TYPE[:3]):
            return at
        elif is_type or angles or given[at - 1].word == "::":
            angles += (word == "<") - (word == ">")
    return len(given)


def _names(trees: list[Tree]) -> Iterator[str]:
    for before, tree in zip([None, *trees], trees, strict=False):
        named = before and before.word == "$" and tree.word != "("
        yield from [tree.word] if named else _names(tree.inner)


def _filled(template: list[Tree], bound: Bound) -> Iterator[str]:
    rest = iter(template)
    for tree in rest:
        yield tree.space
        if tree.word != "$":
            yield from (tree.word, *_filled(tree.inner, bound), _CLOSERS.get(tree.word, ""))
        elif (name := next(rest, tree)).word == "(":
            repeated = [v for n in _names(name.inner) if isinstance(v := bound[n], list)]
            rounds = (
                bound | {key: value for found in together for key, value in found.items()}
                for together in zip(*repeated, strict=True)
            )
            yield f"{_repetition(rest)} ".join("".join(_filled(name.inner, r)) for r in rounds)
        else:
            yield str(bound[name.word])
