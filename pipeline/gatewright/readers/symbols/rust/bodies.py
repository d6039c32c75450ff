"""The calls in a Rust function's body, each with what is known of its receiver.

A term says how a value was reached. It starts with "=" and a type, "&" and a path, or "" for
what is unknown; then come steps: ".method", "#field", "()", "?" and "await". "!" and a path is
the use of a macro.
"""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from gatewright.readers import syntax
from gatewright.readers.symbols.nodes import field, spelling
from gatewright.readers.symbols.rust import spelled
from gatewright.readers.symbols.rust.outline import Code, Decl, Outliner
from gatewright.readers.symbols.terms import UNKNOWN, Term, step

if TYPE_CHECKING:
    from tree_sitter import Node

Names = dict[str, Term]

_LITERALS = {
    "string_literal": "str",
    "raw_string_literal": "str",
    "integer_literal": "i32",
    "float_literal": "f64",
    "boolean_literal": "bool",
    "char_literal": "char",
    "array_expression": "Vec",
}
_MACRO_TYPES = {"vec": "Vec", "format": "String"}
_UNEVALUATED = ("stringify", "quote", "quote_spanned", "parse_quote", "cfg")
_WRAPPING = re.compile(r"(?:\w+::)*(?:Arc|Rc|Box|Pin)::(?:new|clone|pin)")
_SCOPES = ("block", "if_expression", "while_expression", "match_arm", "closure_expression")
_PATHS = ("identifier", "scoped_identifier", "generic_function", "self")
_NOISE = re.compile(r'//[^\n]*|/\*.*?\*/|r(#*)".*?"\1|"(?:[^"\\]|\\.)*"|\'"\'', re.DOTALL)
_LOOSE_CALL = re.compile(
    r"(?:(?<![.\w$])(\w+)\s*)?(\.\s*)(?:r#)?(\w+)\s*(?:::<[^()]*>)?\("
    r"|(\bfn\s+)?(?<![.\w$])((?:\w+\s*::\s*)*\w+)\s*(?:(!)\s*[(\[{]|(?:::<[^()]*>)?\()"
)


class Body(NamedTuple):
    uses: tuple[Term, ...]
    block: Decl  # what it declares and imports


def body(source: bytes, code: Code, parameters: str) -> Body:
    root = syntax.parse(_function(source, code, parameters), "rust").root_node
    walker = _Walker()
    walker.children(root.child(0) if root.children[0].type == "function_item" else root, {})
    members = tuple(d for n in walker.items for d in Outliner([]).declared(n, n.type, ()))
    return Body(tuple(walker.uses), Decl("mod", "", 0, members=members))


def capitalized(source: bytes, code: Code, parameters: str) -> list[str]:
    """The words of a function's code that may name a type or a trait."""
    text = _NOISE.sub('""', _function(source, code, parameters).decode())
    return sorted(set(re.findall(r"\b[A-Z]\w*", text)))


def _function(source: bytes, code: Code, parameters: str) -> bytes:
    text = code if isinstance(code, bytes) else source[code[0] : code[1]]
    return b"fn f%s %s" % (parameters.encode(), text)


def attribute_uses(written: Iterable[str]) -> list[Term]:
    attributes = spelled.attributes(written, {"test": True}.get)
    return [(f"!{path}",) for attribute in attributes for path in spelled.macros(attribute)]


def loose_calls(tokens: str, names: Names) -> list[Term]:
    """The calls among tokens that are not plain Rust, such as a macro's own syntax."""
    found: list[Term] = []
    for match in _LOOSE_CALL.finditer(_NOISE.sub('""', tokens)):
        receiver, dot, method, declared, path, bang = match.groups()
        if dot:
            found.append((*names.get(receiver, UNKNOWN), f".{method}"))
        elif not declared and path not in names:
            found.append((f"!{path}",) if bang else (f"&{path}", "()"))
    return found


class _Walker:
    def __init__(self) -> None:
        self.uses: dict[Term, None] = {}
        self.items: list[Node] = []

    def children(self, node: "Node | None", names: Names) -> Term:
        """Walk what can run, and give the value of the last part."""
        last = UNKNOWN
        attributes: list[str] = []
        for child in node.named_children if node else ():
            if child.type == "attribute_item":
                attributes.append(spelling(child.named_child(0)))
            elif not child.type.endswith("comment"):
                if attributes:
                    written, attributes = attributes, []
                    if spelled.excluded_by(written, {"test": True}.get):
                        continue
                    self.uses |= dict.fromkeys(attribute_uses(written))
                last = self.walk(child, names)
                statement = child.type == "expression_statement"
                if statement and child.children[0].type == "return_expression":
                    break
        return last

    def part(self, node: "Node", name: str, names: Names) -> Term:
        child = node.child_by_field_name(name)
        return self.walk(child, names) if child else UNKNOWN

    def walk(self, node: "Node", names: Names) -> Term:
        kind = node.type
        if kind in _LITERALS:
            self.children(node, names)
            return (f"={_LITERALS[kind]}",)
        if kind in _PATHS:
            text = spelling(node)
            return names.get(text) or (("=Self",) if kind == "self" else (f"&{_plain(text)}",))
        if kind == "call_expression":
            return self.call(node, names)
        if kind == "field_expression":
            return step(self.part(node, "value", names), f"#{field(node, 'field')}")
        if kind in ("try_expression", "await_expression"):
            return step(self.children(node, names), "?" if kind == "try_expression" else "await")
        if kind in ("reference_expression", "parenthesized_expression"):
            return self.children(node, names)
        if kind == "macro_invocation":
            return self.macro(node, names)
        if kind in ("let_declaration", "let_condition", "parameter", "for_expression"):
            self.binding(node, dict(names) if kind == "for_expression" else names)
        elif kind in ("closure_parameters", "match_pattern"):
            self.bind(node, UNKNOWN, names)
            self.part(node, "condition", names)
        elif kind.endswith("_item") or kind in ("use_declaration", "macro_definition"):
            self.items.append(node)
        elif kind == "if_expression" and field(node, "condition") == "false":
            self.part(node, "alternative", names)
        else:
            last = self.children(node, dict(names) if kind in _SCOPES else names)
            if kind == "struct_expression":
                return (f"&{_plain(field(node, 'name'))}",)
            return last if kind == "block" else UNKNOWN
        return UNKNOWN

    def call(self, node: "Node", names: Names) -> Term:
        function = node.children[0]
        if function.type == "generic_function":
            function = function.children[0]
        if function.type == "field_expression":
            name = field(function, "field").removeprefix("r#")
            term = step(self.part(function, "value", names), f".{name}")
        elif spelling(function) in names:
            term = UNKNOWN
        else:
            term = step(self.walk(function, names), "()")
        self.uses[term] = None
        last = UNKNOWN
        for argument in node.children[-1].named_children:
            last = self.walk(argument, names)
            # A function that is passed on, as to `map`, is called there.
            if argument.type in _PATHS and last[0][:1] == "&" and not last[1:]:
                self.uses[(*last, "()")] = None
        return last if function.type in _PATHS and _WRAPPING.fullmatch(spelling(function)) else term

    def binding(self, node: "Node", names: Names) -> None:
        value = self.part(node, "value", names)
        self.part(node, "alternative", names)
        if (written := field(node, "type")) and not re.search(r"\b_\b", written):
            value = (f"={written}",)
        if pattern := node.child_by_field_name("pattern"):
            self.bind(pattern, UNKNOWN if node.type == "for_expression" else value, names)
        self.part(node, "body", names)

    def bind(self, pattern: "Node", value: Term, names: Names) -> None:
        if pattern.type in ("identifier", "shorthand_field_identifier"):
            if not spelling(pattern)[:1].isupper():
                names[spelling(pattern)] = value
        elif pattern.type == "parameter":
            self.binding(pattern, names)
        elif pattern.type == "tuple_pattern" and ".." not in spelling(pattern):
            parts = (child for child in pattern.children if child.is_named or child.type == "_")
            for index, child in enumerate(parts):
                self.bind(child, step(value, f"#{index}"), names)
        elif pattern.type != "scoped_identifier":
            if field(pattern, "type") in ("Some", "Ok"):
                value = step(value, "?")
            elif pattern.type not in ("mut_pattern", "ref_pattern", "reference_pattern"):
                value = UNKNOWN
            guard = pattern.child_by_field_name("condition")
            for child in pattern.named_children:
                if child != guard:
                    self.bind(child, value, names)

    def macro(self, node: "Node", names: Names) -> Term:
        name = field(node, "macro").rpartition("::")[2]
        tokens = spelling(node.children[-1])[1:-1]
        self.uses[(f"!{field(node, 'macro')}",)] = None
        if name not in _UNEVALUATED and ("(" in tokens or "!" in tokens):
            for form in ("fn f() {[%s\n]}", "fn f() {%s\n}"):
                root = syntax.parse((form % tokens).encode(), "rust").root_node
                if not root.has_error:
                    self.part(root.children[0], "body", names)
                    break
            else:
                self.uses |= dict.fromkeys(loose_calls(tokens, names))
        return (f"={_MACRO_TYPES[name]}",) if name in _MACRO_TYPES else UNKNOWN


def _plain(path: str) -> str:
    """`<Type as Trait>::f` calls the trait's function, and `<Type>::f` the type's."""
    qualified = re.fullmatch(r"<(?:.*\bas\s)?(.*)>(::[\w#]+)(?:::<.*>)?", path, re.DOTALL)
    return "::".join(spelled.path(qualified[1] + qualified[2] if qualified else path))
