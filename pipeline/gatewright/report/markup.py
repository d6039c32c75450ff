"""Users' text as text, in XML, HTML and Markdown.

Patterns are compiled on first use: a run with nothing to do needs none of them.
"""

import re

_TERMINAL_CODES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])"
_NOT_XML = "[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]"


def plain(text: str) -> str:
    """Without colour codes, and without the characters that XML or UTF-8 cannot hold."""
    if text.isprintable():
        return text
    text = re.sub(_TERMINAL_CODES, "", text).replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(_NOT_XML, "\ufffd", text)


def xml(text: str) -> str:
    """For an element's content or a double-quoted attribute, in XML or HTML."""
    text = plain(text).replace("&", "&amp;").replace('"', "&quot;")
    return text.replace("<", "&lt;").replace(">", "&gt;")


_ENTITIES = {ord(c): f"&#{ord(c)};" for c in "\\`*_~[]<>&|$#@"} | {ord("\n"): " "}


def markdown(text: str) -> str:
    """For one line or one table cell. Entities, unlike backslashes, work inside HTML too."""
    return plain(text).translate(_ENTITIES)


def code(text: str) -> str:
    """A name or a path. Outside code, GitHub would turn `test:x:slow` into an emoji."""
    simple = text.isprintable() and text == text.strip() and not set(text) & set("`|\\")
    return f"`{text}`" if text and simple else f"<code>{markdown(text)}</code>"


def fenced(text: str) -> str:
    """A code block whose fence is longer than any run of backticks in it."""
    text = plain(text).rstrip()
    fence = "`" * (1 + max(map(len, re.findall("`{3,}", text)), default=2))
    return f"{fence}text\n{text}\n{fence}"


def row(*cells: object) -> str:
    return "| " + " | ".join(markdown(str(cell)) for cell in cells) + " |"


def task_row(name: str, *cells: object) -> str:
    return f"| {code(name)} {row(*cells)}"


def heading_row(*cells: str) -> str:
    return f"{row(*cells)}\n|{' --- |' * len(cells)}"
