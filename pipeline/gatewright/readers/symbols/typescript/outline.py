"""One TypeScript or JavaScript file as plain values: its declarations, exports and tests."""

import re
from collections import ChainMap
from typing import TYPE_CHECKING, NamedTuple

from gatewright.readers import syntax
from gatewright.readers.symbols.nodes import errors, line_of, spelling, unparsable
from gatewright.readers.symbols.objects import Function, Scope
from gatewright.readers.symbols.terms import CALL, PLAIN, Term
from gatewright.readers.symbols.typescript.expressions import FUNCTIONS, Names, parts, text_of
from gatewright.readers.symbols.typescript.statements import Statements

if TYPE_CHECKING:
    from tree_sitter import Node

# Valid TypeScript that the grammar does not know yet, and that says nothing about what is exported.
_UNKNOWN = re.compile(
    rb"(?<=\bexport )type(?=\s+\*)"
    rb"|(?:(?<=[<,])|(?<=[, ] )|(?<=\t)|(?<=\*/ ))(?:in out|in|out)(?= [A-Z_]\w*\s*([,>=]|extends))"
    rb"|(?<=['\"] )(?:with|assert) *\{[^{}\n]*\}"
)
# Nor does it end a member before a generic call signature, unless a semicolon does.
_UNENDED = re.compile(
    rb"(?:(?<=[\w>\])}])|(?<=\*/))(?=\s*\n[ \t]+<(?:[A-Z]\w*(?: extends | =|,|>\()|\n))"
)
_CHAIN = re.compile(r"(?:\w+\.)??([xf]?)(describe|suite|context|it|test|specify)\b(.*)", re.DOTALL)
_TYPES = ("type_parameters", "type_annotation", "type_alias_declaration", "interface_body")
_ATTACHES = re.compile(r"Object\.(?:assign|definePropert(?:y|ies)|setPrototypeOf)")
_HOOK = re.compile(r"(?:test\.)?(?:before|after)(?:Each|All)?")
_NEVER = re.compile(
    r"\.(?:skip|todo|fails|failing|fixme)\b(?!If)|\.skipIf\(true\)|\.runIf\(false\)|\.each\(\[\]\)"
)
_OPTION = re.compile(r"\b(skip|todo|fails|only)\s*:\s*(?:true|['\"])")
_SKIPS_ITSELF = re.compile(r"(?:\w+\.)?(?:skip|todo)\((?:(['\"]).*\1)?\);?")


class Written(NamedTuple):
    """A test as its file has it."""

    titles: tuple[str, ...]
    line: int
    runs: tuple[Term, ...]  # its function and its hooks
    skipped: str
    only: bool


class Outline(NamedTuple):
    scope: Scope
    tests: tuple[Written, ...]
    attaches: tuple[int, ...]  # lines that may add functions to a class, an object or the exports


def outline(source: bytes, grammar: str, bodies: bool) -> Outline:
    """With `bodies`, also its tests and what each function calls. Raises Unparsable."""
    root = syntax.parse(source, grammar).root_node
    if root.has_error:
        root = syntax.parse(_UNENDED.sub(b";", _UNKNOWN.sub(b" ", source)), grammar).root_node
        for error in errors(root):
            if not _harmless(error):
                raise unparsable(error, "TypeScript")
    walker = _Suites(bodies)
    walker.block(root, ChainMap())
    scope = Scope("module", 1, {**walker.table, **walker.exports}, tuple(walker.stars))
    tests = tuple(t._replace(runs=(*t.runs, *walker.hooks)) for t in walker.tests)
    return Outline(scope, tests, tuple(walker.attaches))


def _harmless(error: "Node") -> bool:
    """A slip inside a function or a type cannot hide an export, unless it upsets the braces."""
    text = spelling(error)
    if text.count("{") != text.count("}") or error.type == "}" or re.search(r"\bexport\b", text):
        return False
    node = error.parent
    while node and node.parent:
        body = node.type == "statement_block" and re.search("function|method", node.parent.type)
        if body or node.type in _TYPES:
            return True
        node = node.parent
    return False


class _Suites(Statements):
    """Also notes the calls that register tests, in the styles of vitest, jest, mocha and node."""

    def __init__(self, bodies: bool) -> None:
        super().__init__(bodies)
        self.tests: list[Written] = []
        self.hooks: list[Term] = []
        self.around = Written((), 0, (), "", False)

    def call(self, node: "Node", names: Names) -> Term:
        callee = spelling(node.child_by_field_name("function"))
        if _ATTACHES.fullmatch(callee) and "__esModule" not in spelling(node):
            self.attaches.append(line_of(node))
        if not self.bodies:
            return super().call(node, names)
        arguments = parts(node.child_by_field_name("arguments"))
        if _HOOK.fullmatch(callee):
            self.hooks += [self.value(argument, names) for argument in arguments]
            return PLAIN
        chain = _CHAIN.fullmatch(callee)
        builder = chain and re.search(r"\.(?:each|for|skipIf|runIf|extend|step|use)$", callee)
        if not chain or builder or not arguments or not _is_title(arguments[0], callee):
            return super().call(node, names)
        options = {
            m[1] for a in arguments if a.type == "object" for m in _OPTION.finditer(spelling(a))
        }
        body = next(
            (a for a in arguments[1:] if a.type in (*FUNCTIONS, "identifier", "call_expression")),
            None,
        )
        never = chain[1] == "x" or _NEVER.search(chain[3]) or options - {"only"} or not body
        lines = parts(body.child_by_field_name("body")) if body else []
        never = never or any(_SKIPS_ITSELF.fullmatch(spelling(line)) for line in lines)
        here = Written(
            (*self.around.titles, _title(arguments[0])),
            line_of(node),
            (),
            self.around.skipped or ("it is skipped, or expected to fail" if never else ""),
            self.around.only or chain[1] == "f" or ".only" in chain[3] or "only" in options,
        )
        outer, self.around, self.hooks = (self.around, self.hooks, len(self.tests)), here, []
        term = self.value(body, names)
        if chain[2] not in ("describe", "suite", "context") and ".describe" not in chain[3]:
            self.tests.append(
                here._replace(runs=(self.file(node, Function(here.line, uses=((*term, CALL),))),))
            )
        inner = self.tests[outer[2] :]
        self.tests[outer[2] :] = [test._replace(runs=(*test.runs, *self.hooks)) for test in inner]
        self.around, self.hooks = outer[:2]
        return PLAIN


def _title(node: "Node") -> str:
    """A title that is computed is written as if it were filled into a template."""
    if node.type in ("string", "template_string"):
        return re.sub(r"\s*\n\s*", " ", text_of(node))
    return "${" + re.sub(r"[\s{}]+", " ", spelling(node)) + "}"


def _is_title(node: "Node", callee: str) -> bool:
    """`pattern.test(text)` is no test; `t.test(title, ...)` is one of node's."""
    foreign = re.match(r"\w+\.test$", callee) and not node.next_named_sibling
    return not foreign and node.type not in (*FUNCTIONS, "object", "true", "false")
