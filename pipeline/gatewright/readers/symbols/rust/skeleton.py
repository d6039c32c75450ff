"""Rust source without its comments, function bodies and test modules, on the same lines.

Those are five sixths of a crate and declare nothing public, and matching braces is several times
quicker than parsing. Each body becomes `{__N}`, where N indexes the spans that were cut out.
"""

import re

from gatewright.readers.symbols.sources import Unparsable

Span = tuple[int, int]

_TEXT = rb"""
    "(?<![r\#]")(?:[^"\\]++|\\.)*"
  | "(?<=r")[^"]*+" | "(?<=r\#").*?"\# | "(?<=r\#\#").*?"\#\# | "(?<=r\#\#\#").*?"\#\#\#
  | '(?:[^\\']|\\.[^']*+|[\xc0-\xff][\x80-\xbf]++)'
"""
# Runs up to a brace, or to a block comment or long raw string, which need counting.
_RUN = re.compile(
    rb"""(?:[^{}"'/]++ | //[^\n]*+ | %s | ' | /(?!\*))* (.?)""" % _TEXT, re.DOTALL | re.VERBOSE
)
_COMMENT = re.compile(rb"//[^\n]*+")
_TEXT_OR_COMMENT = re.compile(rb"//[^\n]*+ | (%s)" % _TEXT, re.DOTALL | re.VERBOSE)
_QUOTED = re.compile(rb'"(?:[^"\\]++|\\.)*"', re.DOTALL)
_COMMENT_EDGE = re.compile(rb"/\*|\*/")
_FUNCTION = re.compile(rb"fn(?<![\w#]fn)\s+[^\s(](?:[^;]++|;[^;\[\]]*+\])*\Z")
_TEST_MODULE = re.compile(rb"#\[cfg\(test\)\]\s*(?:#\[[^\]]*\]\s*)*(?:pub\S*\s+)?mod\s+\w+\s*\Z")
_METHOD = re.compile(rb'pub\s+(?:(?:const|async|unsafe|extern|"[^"]*")\s+)*fn\s')


def skeleton(source: bytes, start: int, end: int) -> tuple[bytes, list[Span]]:
    """Of `source[start:end]`. A span includes its braces."""
    pieces: list[bytes] = []
    spans: list[Span] = []
    header, at = b"", start
    while True:
        run = _RUN.match(source, at, end)
        assert run
        stop, code = run[1], source[at : run.start(1)]
        if b"//" in code:
            plain = b'"' not in _COMMENT.sub(b"", code) and not re.search(rb'"[^\n]*//', code)
            code = _COMMENT.sub(b"", code) if plain else _TEXT_OR_COMMENT.sub(_kept, code)
        header, at = header + code, run.end()
        if stop in (b"/", b'"'):
            after = _skip(source, at - 1, end)
            blank = b" " + b"\n" * source.count(b"\n", at, after)
            header, at = header + (blank if stop == b"/" else source[at - 1 : after]), after
            continue
        pieces += header, stop
        if not stop:
            return b"".join(pieces), spans
        module = stop == b"{" and b"cfg(test)" in header and _TEST_MODULE.search(header)
        if stop == b"{" and (
            after := _close(source, at, end) if module else _cut(source, header, at, end)
        ):
            # In a module, the mark has to be an item.
            mark = b"__%d!();" if module else b"__%d"
            pieces += mark % len(spans), b"\n" * source.count(b"\n", at, after), b"}"
            spans.append((at - 1, after))
            at = after
        header = b""


def _kept(match: re.Match[bytes]) -> bytes:
    return match[1] or b""


def _cut(source: bytes, header: bytes, at: int, end: int) -> int:
    """Where the function body that opens before `at` ends; 0 if the block has to be parsed."""
    function = _FUNCTION.search(_QUOTED.sub(b"", header) if b'"' in header else header)
    if not function or any(function[0].count(a) != function[0].count(b) for a, b in (b"()", b"[]")):
        return 0
    if function[0].rstrip().endswith((b"<", b"=")) or (
        function[0].count(b"<") > function[0].count(b">") - function[0].count(b"->")
    ):
        return 0  # the braces of a const generic argument
    after = _close(source, at, end)
    # An impl inside a function still adds its methods to the type.
    return 0 if source.find(b"impl", at, after) > 0 and _METHOD.search(source, at, after) else after


def _close(source: bytes, start: int, end: int) -> int:
    depth, at = 1, start
    while True:
        for run in _RUN.finditer(source, at, end):
            stop = run[1]
            if stop == b"{":
                depth += 1
            elif stop == b"}":
                depth -= 1
                if not depth:
                    return run.end()
            elif stop:
                at = _skip(source, run.end() - 1, end)
                break
            else:
                raise _unclosed(source, start, "brace")


def _skip(source: bytes, start: int, end: int) -> int:
    """Past the block comment or raw string that starts here."""
    if source[start] == ord('"'):
        before = source[max(0, start - 255) : start]
        hashes = before[len(before.rstrip(b"#")) :]
        found = source.find(b'"' + hashes, start + 1, end) if hashes else -1
        if found < 0:
            raise _unclosed(source, start, "string")
        return found + 1 + len(hashes)
    depth = 0
    for edge in _COMMENT_EDGE.finditer(source, start, end):
        depth += 1 if edge[0] == b"/*" else -1
        if not depth:
            return edge.end()
    raise _unclosed(source, start, "comment")


def _unclosed(source: bytes, at: int, what: str) -> Unparsable:
    return Unparsable(source.count(b"\n", 0, at) + 1, f"this {what} is never closed")
