"""Types, paths and `cfg` conditions, which outlines keep as text until somebody asks."""

import re
from collections.abc import Callable, Iterable
from functools import cache

Path = tuple[str, ...]

_NESTING = re.compile(r'"(?:[^"\\]|\\.)*"|->|[<(\[{}\])>,]')
_TYPE = re.compile(
    r"\s*(?:&\s*|\*\s*const\b\s*|\*\s*|'\w+\s*|(?:mut|dyn|impl)\s+)*"
    r"((?:::)?(?:r#)?\w+(?:\s*::\s*(?:r#)?\w+)*)\s*(?:(?:::)?<(.*)>)?",
    re.DOTALL,
)
_FIELD = re.compile(
    r"(?:#\[.*?\]\s*)*(pub\b\s*(\((?:crate|super|self|in )[^)]*\))?)?\s*"
    r"(?:(?:r#)?(\w+)\s*:(?!:))?\s*(.*)",
    re.DOTALL,
)
_PATH = re.compile(r"(?<!['\w])(?:(?:r#)?\w+::)*[A-Z]\w*")


def split(text: str) -> list[str]:
    """The parts between the commas that are outside all brackets."""
    parts, depth, start = [], 0, 0
    for mark in _NESTING.finditer(text):
        depth += (mark[0] in "<([{") - (mark[0] in ">)]}")
        if mark[0] == "," and not depth:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [part.strip() for part in [*parts, text[start:]] if part.strip()]


@cache
def path(text: str) -> Path:
    """`::a::B::<T>::c` is ("", "a", "B", "c")."""
    while "<" in text and (shorter := re.sub(r"(?:::)?<(?:[^<>]|->)*(?<!-)>", "", text)) != text:
        text = shorter
    return tuple("".join(text.replace("r#", "").split()).split("::"))


@cache
def head(text: str) -> tuple[Path, list[str]]:
    """A type's path and arguments, looking through references. Tuples and slices have no path."""
    match = _TYPE.match(text)
    if not match or match[1] in ("mut", "dyn", "impl"):
        return (), []
    return path(match[1]), [part for part in split(match[2] or "") if part[0] != "'"]


@cache
def mentioned(text: str) -> list[Path]:
    """Every type or trait that is named anywhere in `text`."""
    return [path(name) for name in _PATH.findall(text)]


def fields(body: str) -> dict[str, tuple[bool, str]]:
    """Whether each field of a struct is public, and its type."""
    found = {}
    for index, part in enumerate(split(body[1:-1])):
        match = _FIELD.match(part)
        assert match
        found[match[3] or str(index)] = bool(match[1] and not match[2]), match[4]
    return found


def holds(condition: str, option: Callable[[str], bool | None]) -> bool | None:
    """The value of a `cfg` condition, or None where it depends on the build."""
    operator, _, rest = (part.strip() for part in condition.partition("("))
    if operator not in ("all", "any", "not"):
        return {"true": True, "false": False}.get(operator, option("".join(condition.split())))
    values = [holds(part, option) for part in split(rest[:-1])]
    if operator == "not":
        return None if values[:1] in ([], [None]) else not values[0]
    decisive = operator == "any"
    return decisive if decisive in values else None if None in values else not decisive


def attributes(
    written: Iterable[str], option: Callable[[str], bool | None], doubtful: bool = True
) -> list[str]:
    """With `cfg_attr` unwrapped. `doubtful` keeps those that depend on the build."""
    found = []
    for attribute in written:
        if name_of(attribute) != "cfg_attr":
            found.append(attribute)
        elif parts := split(attribute.partition("(")[2][:-1]):
            value = holds(parts[0], option)
            if value or (value is None and doubtful):
                found += attributes(parts[1:], option, doubtful)
    return found


def excluded_by(written: Iterable[str], option: Callable[[str], bool | None]) -> str:
    """The `cfg` attribute that keeps an item out of every such build, if there is one."""
    for attribute in attributes(written, option, doubtful=False):
        name, _, condition = attribute.partition("(")
        if name.strip() == "cfg" and holds(condition[:-1], option) is False:
            return attribute
    return ""


def name_of(attribute: str) -> str:
    return attribute.partition("(")[0].partition("=")[0].strip()


def macros(attribute: str) -> list[str]:
    """The paths of the macros that an attribute may invoke: its derives, or else its own."""
    name = name_of(attribute)
    return split(attribute.partition("(")[2][:-1]) if name == "derive" else [name]


def proc_macro(function: str, written: tuple[str, ...]) -> str:
    """The name of the macro that a function with these attributes is, if it is one."""
    for attribute in attributes(written, in_release):
        if name_of(attribute) in ("proc_macro", "proc_macro_attribute"):
            return function
        if derive := re.match(r"proc_macro_derive\s*\(\s*(\w+)", attribute):
            return derive[1]
    return ""


def has(written: tuple[str, ...], name: str) -> bool:
    """Whether one of the attributes has this name in some build."""
    return name in map(name_of, attributes(written, lambda option: None))


def in_release(option: str) -> bool | None:
    return False if option in ("test", "doctest") else None


@cache
def shipped(written: tuple[str, ...]) -> bool:
    """Whether some build for users has the item with these attributes."""
    return "test" not in written and not excluded_by(written, in_release)
