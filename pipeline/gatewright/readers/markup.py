"""XML as a stream of events, so that a large report is never held as a tree."""

from collections.abc import Callable
from xml.parsers import expat

from gatewright.model.findings import Finding, Location, Refusal

MAX_DEPTH = 256


def walk(
    data: bytes,
    shown: str,
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], None] | None = None,
    text: Callable[[str], None] | None = None,
) -> None:
    """Call the handlers in order. A ValueError from one is refused at the line being read."""
    parser = expat.ParserCreate()
    depth = 0

    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH:
            message = f"elements are nested over {MAX_DEPTH} deep"
            raise Refusal(Finding("input/too-deep", message, here()))
        try:
            start(tag, attributes)
        except KeyError as error:
            raise refusal(f"<{tag}> lacks the attribute {error}") from None
        except ValueError as error:
            raise refusal(f"cannot use <{tag}>: {error}") from None

    def closed(tag: str) -> None:
        nonlocal depth
        depth -= 1
        if end:
            end(tag)

    def entity(*_: object) -> None:
        # No report needs one, and a few lines of them can expand to gigabytes.
        raise refusal("a report may not declare entities")

    def here() -> Location:
        return Location(shown, parser.CurrentLineNumber)

    def refusal(message: str) -> Refusal:
        hint = "check that the tool ran to its end, and that nothing else writes to this file"
        return Refusal(Finding("input/malformed", message, here(), hint))

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = opened, closed
    parser.CharacterDataHandler, parser.EntityDeclHandler = text, entity
    try:
        parser.Parse(data.lstrip(), True)
    except expat.ExpatError as error:
        raise refusal(f"this is not well-formed XML: {expat.ErrorString(error.code)}") from None
    except (LookupError, ValueError) as error:  # the declared encoding
        raise refusal(f"cannot read this XML: {error}") from None
