"""TypeScript expressions and types as terms, and the calls that they make.

Every declaration in a file, however deeply nested, is filed in one table under a key of its own,
so a term needs no scope to be understood.
"""

import re
from collections import ChainMap
from typing import TYPE_CHECKING

from gatewright.readers.symbols.nodes import field, line_of, spelling
from gatewright.readers.symbols.objects import Alias, Decl, Function, Scope
from gatewright.readers.symbols.terms import (
    CALL,
    CALLABLE,
    DECLARED,
    PLAIN,
    SELF,
    UNKNOWN,
    Term,
    step,
)

if TYPE_CHECKING:
    from tree_sitter import Node

Names = ChainMap[str, Term]

TYPE = "type:"  # before a name, which may stand for a value as well
FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
METHODS = ("method_definition", "method_signature", "abstract_method_signature")
_PLAIN = re.compile(r"(template_)?string|number|true|false|array|regex|(binary|unary)_expression")
_TRANSPARENT = re.compile(r"(parenthesized|await|non_null|satisfies|instantiation)_expression")
# These call a function that is passed to them. Most others, such as `expect`, only look at it.
_CALLERS = re.compile(
    r"map|flatMap|forEach|filter|find|some|every|reduce|then|throws|rejects|doesNotThrow"
)


def text_of(node: "Node | None") -> str:
    """A name, or the contents of a string."""
    text = spelling(node)
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[:1] in ("'", '"', "`") else text


def parts(node: "Node | None") -> list["Node"]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def as_type(term: Term) -> Term:
    """The type that is imported or exported along with a value's name."""
    return (*term[:-1], f".{TYPE}{term[-1][1:]}") if term[-1].startswith(".") else term


def _key(node: "Node") -> str:
    return f"{node.type}@{node.start_byte}-{node.end_byte}"


class Expressions:
    def __init__(self, bodies: bool) -> None:
        self.bodies = bodies  # whether to read what functions call
        self.table: dict[str, list[Decl]] = {}
        self.uses: dict[Term, None] = {}
        self.returns: list[Term] = []

    def statement(self, node: "Node", names: Names) -> None:
        raise NotImplementedError

    def pattern(self, node: "Node", term: Term, names: Names) -> None:
        raise NotImplementedError

    def assign(self, target: "Node", term: Term, names: Names) -> None:
        raise NotImplementedError

    def file(self, node: "Node", decl: Decl) -> Term:
        self.table[_key(node)] = [decl]
        return (_key(node),)

    def record(self, term: Term) -> Term:
        self.uses[term] = None
        return term

    def value(self, node: "Node | None", names: Names) -> Term:
        if node is None:
            return UNKNOWN
        kind = node.type
        if kind in ("identifier", "shorthand_property_identifier", "this"):
            return names.get(spelling(node), (spelling(node),))
        if kind in ("member_expression", "nested_identifier"):
            owner = self.value(node.child_by_field_name("object"), names)
            return self.record(step(owner, f".{field(node, 'property')}"))
        if kind in ("call_expression", "new_expression"):
            return self.call(node, names)
        if _TRANSPARENT.fullmatch(kind):
            return self.value(parts(node)[0], names)
        if kind in ("as_expression", "type_assertion"):
            inner, *written = parts(node)[:: 1 if kind == "as_expression" else -1]
            return self.typed(inner, written[0] if written else None, names)
        if kind in FUNCTIONS:
            function = self.function(node, names)
            self.uses |= dict.fromkeys(function.uses)  # whoever is handed it may call it
            return self.file(node, function)
        if kind in ("class", "object"):
            return self.file(node, self.members(node, names, (_key(node),)))
        if kind == "assignment_expression":
            term = self.value(node.child_by_field_name("right"), names)
            self.assign(node.children[0], term, names)
            return term
        if kind in ("jsx_opening_element", "jsx_self_closing_element"):
            self.record(step(self.value(node.child_by_field_name("name"), names), CALL))
        terms = [self.value(child, names) for child in parts(node)]
        if kind == "ternary_expression" or field(node, "operator") in ("||", "??", "&&"):
            return (
                terms[-1]
                if terms[-1] == terms[-2] or node.children[-1].type in FUNCTIONS
                else UNKNOWN
            )
        return PLAIN if _PLAIN.fullmatch(kind) else UNKNOWN

    def typed(self, node: "Node | None", written: "Node | None", names: Names) -> Term:
        """A value that is written out says more than the type that it is given."""
        term = self.value(node, names)
        if node and node.type in (*FUNCTIONS, "object", "class", "new_expression"):
            return term
        declared = self.type(written, names)
        return term if declared == UNKNOWN else declared

    def call(self, node: "Node", names: Names) -> Term:
        function = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        arguments = parts(node.child_by_field_name("arguments"))
        if spelling(function) in ("require", "import") and arguments:
            return (f"@{text_of(arguments[0])}",)
        callee = self.value(function, names)
        calls_back = _CALLERS.fullmatch(callee[-1].lstrip("."))
        if callee[-1] in (".call", ".apply", ".bind"):
            if callee[-1] == ".bind":
                return callee[:-1]
            callee = callee[:-1]
        after = node.parent.parent if node.parent and spelling(function) == "expect" else None
        calls_back = calls_back or re.search(
            r"\)\s*(\.not\s*)?\.toThrow\w*(\([^()]*\))?$", spelling(after)
        )
        for argument in arguments:
            passed = self.value(argument, names)
            if calls_back or isinstance(self.table.get(passed[0], [None])[0], Function):
                self.record(step(passed, CALL) if CALL not in passed else passed)
            if callee[-1] == ".freeze":
                return passed
        return self.record(step(callee, CALL))

    def function(self, node: "Node", names: Names) -> Function:
        declared = self.type(node.child_by_field_name("return_type"), names)
        body = node.child_by_field_name("body")
        accessor = any(child.type in ("get", "set") for child in node.children[:4])
        if not self.bodies or not body:
            last = parts(body)[-1:] if body and body.type == "statement_block" else []
            result = (
                next(iter(parts(last[0])), None)
                if last and last[0].type == "return_statement"
                else body
            )
            makes = declared == UNKNOWN and result and result.type in FUNCTIONS
            return Function(line_of(node), (CALLABLE if makes else declared,), (), accessor)
        outer, self.uses, self.returns = (self.uses, self.returns), {}, []
        names = names.new_child()
        single = node.child_by_field_name("parameter")
        for parameter in [single] if single else parts(node.child_by_field_name("parameters")):
            given = self.type(parameter.child_by_field_name("type"), names)
            self.pattern(parameter.child_by_field_name("pattern") or parameter, given, names)
        if body.type == "statement_block":
            self.statement(body, names)
        else:
            self.returns.append(self.value(body, names))
        returns = self.returns if declared == UNKNOWN else [declared]
        found = Function(line_of(node), tuple(returns), tuple(self.uses), accessor)
        self.uses, self.returns = outer
        return found

    def members(self, node: "Node", names: Names, own: Term) -> Scope:
        """Of a class, an interface, an object or an object's type. `own` refers to it."""
        kind = (
            "class" if "class" in node.type else "object" if node.type == "object" else "interface"
        )
        names = names.new_child({"this": step(own, CALL) if kind == "class" else own})
        found: dict[str, list[Decl]] = {}
        hidden, bases = set(), []
        for child in parts(node):
            if child.type == "class_heritage" and parts(child)[0].type == "extends_clause":
                bases.append(self.value(parts(child)[0].child_by_field_name("value"), names))
            elif child.type == "extends_type_clause":
                bases += [self.type(base, names) for base in parts(child)]
        for member in parts(node.child_by_field_name("body") or node):
            label = member.child_by_field_name("name") or member.child_by_field_name("key")
            name = CALL if member.type == "call_signature" else text_of(label or member)
            if member.type == "spread_element":
                bases.append(self.value(parts(member)[0], names))
            elif label or member.type in ("shorthand_property_identifier", "call_signature"):
                found.setdefault(name, []).append(self.member(member, names))
                modifiers = (
                    spelling(c) for c in member.children if c.type == "accessibility_modifier"
                )
                if (
                    {"private", "protected"} & set(modifiers)
                    or name[:1] in "#[("
                    or name == "constructor"
                ):
                    hidden.add(name)
        return Scope(kind, line_of(node), found, tuple(bases), frozenset(hidden))

    def member(self, node: "Node", names: Names) -> Decl:
        value = node.child_by_field_name("value")
        if node.type in (*METHODS, "call_signature") or (value and value.type in FUNCTIONS):
            function = self.function(value or node, names)
            if node.parent and node.parent.type == "object":
                self.uses |= dict.fromkeys(function.uses)
            return function
        if node.type == "shorthand_property_identifier":
            return Alias(line_of(node), self.value(node, names))
        return Alias(line_of(node), self.typed(value, node.child_by_field_name("type"), names))

    def type(self, node: "Node | None", names: Names) -> Term:
        """A value of this type."""
        kind, inner = node.type if node else "", parts(node)
        if node is None or spelling(node) in ("any", "unknown", "object"):
            return UNKNOWN
        if kind in ("type_annotation", "parenthesized_type", "type_arguments"):
            return self.type(inner[0], names)
        if kind == "generic_type":
            wraps = field(node, "name") in ("Promise", "Readonly", "Awaited", "NonNullable")
            return self.type(inner[wraps], names)
        if kind == "union_type":
            options = {
                self.type(t, names) for t in inner if spelling(t) not in ("null", "undefined")
            }
            return options.pop() if len(options) == 1 else UNKNOWN
        if kind == "intersection_type":
            both = Scope("interface", line_of(node), {}, tuple(self.type(t, names) for t in inner))
            return step(self.file(node, both), DECLARED)
        if kind == "type_identifier":
            name = spelling(node)
            return step(names.get(TYPE + name) or as_type(names.get(name, (name,))), DECLARED)
        if kind == "nested_type_identifier":
            owner = self.value(node.child_by_field_name("module"), names)
            return (*owner, f".{TYPE}{field(node, 'name')}", DECLARED)
        if kind == "type_query":
            return self.value(inner[0], names)
        if kind == "object_type":
            return step(self.file(node, self.members(node, names, UNKNOWN)), DECLARED)
        plain = kind in ("predefined_type", "array_type", "tuple_type", "literal_type")
        return {"function_type": CALLABLE, "this_type": SELF}.get(kind, PLAIN if plain else UNKNOWN)
