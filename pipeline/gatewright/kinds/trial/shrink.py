"""The smallest input that still fails in the same way.

`same` must ask for the same kind of failure. Asking for any failure slides into unrelated ones.
"""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_TOKEN = re.compile(r"\w+\s*|\W\s*")
_CLOSERS = {")": "(", "]": "[", "}": "{"}
_WINDOW = 8  # the longest run that is tried at every offset
_MAX_DEPTH = 100


class _Spent(Exception):
    pass


def shrink_file(data: bytes, same: Callable[[bytes], bool], **budget: Any) -> bytes:
    """Shrink it as a JSON value if it then still fails, or else as text, or else as bytes."""
    value: Any = data
    encode: Callable[[Any], bytes] = bytes
    with suppress(ValueError, RecursionError):
        value, encode = data.decode(), str.encode
        if 0 < depth(parsed := json.loads(value)) <= _MAX_DEPTH and same(_dump(parsed)):
            value, encode = parsed, _dump
    small = shrink(value, lambda smaller: same(encode(smaller)), **budget)
    return min(data, encode(small), key=len)


def depth(value: Any) -> int:
    """How deeply a JSON value nests, found without recursion."""
    level, count = [value], 0
    while level := [v.values() if type(v) is dict else v for v in level if type(v) in (dict, list)]:
        level, count = [member for members in level for member in members], count + 1
    return count


def _dump(value: Any) -> bytes:
    written = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return written.encode(errors="backslashreplace")


def shrink(value: T, same: Callable[[T], bool], attempts: int = 3000, seconds: float = 20) -> T:
    """Shrink bytes, text or a JSON value for which `same` holds, within the budget."""
    best, deadline = value, time.monotonic() + seconds
    refused: set[int] = set()

    def keep(candidate: Any) -> bool:
        nonlocal best, attempts
        key = hash(repr(candidate))
        if key in refused:
            return False
        if attempts <= 0 or time.monotonic() > deadline:
            raise _Spent
        attempts -= 1
        if same(candidate):
            best = candidate
            return True
        refused.add(key)
        return False

    with suppress(_Spent):
        while True:
            before = best
            _reduce(best, keep)
            if best is before:
                break
    return best


def _reduce(value: Any, keep: Callable[[Any], bool]) -> Any:
    """One pass. Every candidate is smaller than the last one kept, so the passes end."""
    if isinstance(value, str):
        tokens = _drop(_TOKEN.findall(value), lambda kept: keep("".join(kept)))
        tokens = _unwrap(tokens, lambda kept: keep("".join(kept)))
        return _drop("".join(tokens), keep, window=1)
    if isinstance(value, bytes):
        return _drop(value, keep)
    if isinstance(value, dict):
        value = dict(_drop(list(value.items()), lambda kept: keep(dict(kept)), window=1))
        return _reduce_members(value, list(value), keep)
    if isinstance(value, list):
        value = _drop(value, keep, window=1)
        return _reduce_members(value, list(range(len(value))), keep)
    if isinstance(value, int | float) and not isinstance(value, bool):
        while simpler := [n for n in (0, 1, value // 2) if abs(n) < abs(value)]:
            if (kept := next(filter(keep, map(type(value), simpler)), None)) is None:
                break
            value = kept
    return value


def _reduce_members(value: Any, keys: list[Any], keep: Callable[[Any], bool]) -> Any:
    value = value.copy()
    for key in keys:
        member = value[key]

        def keep_member(candidate: Any, key: Any = key) -> bool:
            changed = value.copy()
            changed[key] = candidate
            return keep(changed)

        # A nested value may be replaced by one of its own members.
        inner = member.values() if isinstance(member, dict) else member
        if isinstance(member, dict | list):
            member = next(filter(keep_member, inner), member)
        value[key] = _reduce(member, keep_member)
    return value


def _drop(items: Any, keep: Callable[[Any], bool], window: int = _WINDOW) -> Any:
    """Delete runs of a sequence: halves, quarters and so on, then short runs at every offset."""
    size = len(items)
    while size:
        start = 0
        while start < len(items):
            candidate = items[:start] + items[start + size :]
            if keep(candidate):
                items = candidate
            else:
                start += 1 if size <= window else size
        size = size - 1 if size <= window else max(size // 2, window)
    return items


def _unwrap(tokens: list[str], keep: Callable[[list[str]], bool]) -> list[str]:
    while (smaller := next(filter(keep, _without_brackets(tokens)), None)) is not None:
        tokens = smaller
    return tokens


def _without_brackets(tokens: list[str]) -> Iterator[list[str]]:
    """Brackets go in pairs, which deleting one run cannot do."""
    opened: list[int] = []
    for end, token in enumerate(tokens):
        if token[0] in "([{":
            opened.append(end)
        elif opened and tokens[opened[-1]][0] == _CLOSERS.get(token[0]):
            start = opened.pop()
            before, inside, after = tokens[:start], tokens[start + 1 : end], tokens[end + 1 :]
            yield before + after
            if inside:
                yield tokens[: start + 1] + tokens[end:]
                yield before + inside + after
            if before:
                yield before[:-1] + inside + after  # a call becomes its argument
