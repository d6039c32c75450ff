"""TypeScript declarations, imports and exports."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gatewright.readers.symbols.nodes import field, line_of, spelling
from gatewright.readers.symbols.objects import Alias, Decl, Scope
from gatewright.readers.symbols.terms import DECLARED, PLAIN, UNKNOWN, Term, step
from gatewright.readers.symbols.typescript.expressions import (
    TYPE,
    Expressions,
    Names,
    as_type,
    parts,
    text_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node

EXPORT = "^"  # before a name, in a module's or namespace's table
WHOLE = "="  # the export that `module.exports = ...` and `export = ...` make
ONLY_TYPE = "type"  # a step: a class stays one, since users may be handed its instances

_FUNCTIONS = ("function_declaration", "generator_function_declaration", "function_signature")
_CLASSES = ("class_declaration", "abstract_class_declaration")
_TYPES = ("interface_declaration", "type_alias_declaration")
_NAMESPACES = ("internal_module", "module")
_VARIABLES = ("lexical_declaration", "variable_declaration")
_DECLARATIONS = (*_FUNCTIONS, *_CLASSES, *_TYPES, *_NAMESPACES, "enum_declaration", "import_alias")
_NAMES = ("identifier", "shorthand_property_identifier_pattern")


class Statements(Expressions):
    def __init__(self, bodies: bool) -> None:
        super().__init__(bodies)
        self.exports: dict[str, list[Decl]] = {}
        self.stars: list[Term] = []
        self.attaches: list[int] = []  # lines that may add functions to something
        self.ambient = False  # in `declare namespace`, where everything is exported

    def block(self, node: "Node", names: Names) -> None:
        """Names are given their keys first, because a function may use one declared below it."""
        children = parts(node)
        for child in children:
            if child.type == "import_statement":
                names.update(_imports(child))
            for name, declaration in _declared(child):
                names.maps[0].setdefault(name, (f"{name}@{declaration.start_byte}",))
        reachable = True
        for child in children:
            if reachable or child.type in _FUNCTIONS:
                self.statement(child, names)
            reachable &= child.type not in ("return_statement", "throw_statement")

    def statement(self, node: "Node", names: Names) -> None:
        kind = node.type
        if kind in ("statement_block", "switch_body"):
            self.block(node, names.new_child())
        elif kind == "export_statement":
            self.export(node, names)
        elif kind in _VARIABLES:
            for declarator in parts(node):
                self.variable(declarator, names)
        elif kind in _DECLARATIONS:
            self.declaration(node, names)
        elif kind == "return_statement":
            self.returns += [self.value(child, names) for child in parts(node)]
        elif kind == "if_statement" and field(node, "condition") == "(false)":
            for child in parts(node.child_by_field_name("alternative")):
                self.statement(child, names)
        elif kind.endswith(("_statement", "_clause", "_case", "_default", "ambient_declaration")):
            self.compound(node, names)
        else:
            self.value(node, names)

    def compound(self, node: "Node", names: Names) -> None:
        bound = node.child_by_field_name("left") or node.child_by_field_name("parameter")
        if bound or node.type == "for_statement":
            names = names.new_child()
            if bound:
                self.pattern(bound, UNKNOWN, names)
        outer, self.ambient = self.ambient, self.ambient or node.type == "ambient_declaration"
        for child in parts(node) if node.type != "import_statement" else ():
            if child != bound:
                self.statement(child, names)
        self.ambient = outer

    def define(self, name: str, node: "Node", decl: Decl, names: Names) -> None:
        key = names.maps[0].setdefault(name, (f"{name}@{node.start_byte}",))
        self.table.setdefault(key[0], []).append(decl)

    def declaration(self, node: "Node", names: Names) -> None:
        name, kind, line = _name(node), node.type, line_of(node)
        decl: Decl = Alias(line, PLAIN)
        if kind in _FUNCTIONS:
            decl = self.function(node, names)
        elif kind in _CLASSES or kind == "interface_declaration":
            decl = self.members(node, names, names.get(name, UNKNOWN))
        elif kind == "type_alias_declaration":
            decl = Alias(line, self.type(node.child_by_field_name("value"), names))
        elif kind == "import_alias":
            decl = Alias(line, self.value(parts(node)[-1], names))
        elif kind in _NAMESPACES:
            decl = self.namespace(node, names)
        self.define(name, node, decl, names)

    def namespace(self, node: "Node", names: Names) -> Scope:
        outer, self.exports = self.exports, {}
        inner = names.new_child()
        self.block(node.child_by_field_name("body") or node.children[0], inner)
        if self.ambient:
            for name, term in inner.maps[0].items():
                self.exports.setdefault(EXPORT + name, [Alias(line_of(node), term)])
        scope, self.exports = Scope("namespace", line_of(node), self.exports), outer
        for name in field(node, "name").split(".")[:0:-1]:
            scope = Scope("namespace", scope.line, {EXPORT + name: [scope]})
        return scope

    def variable(self, node: "Node", names: Names) -> None:
        value, written = node.child_by_field_name("value"), node.child_by_field_name("type")
        if value and value.type in ("arrow_function", "function_expression"):
            term = self.file(value, self.function(value, names))  # it runs only if it is used
        else:
            term = self.typed(value, written, names)
        if value or term != UNKNOWN:
            self.pattern(node.children[0], term, names)

    def pattern(self, node: "Node", term: Term, names: Names) -> None:
        if node.type in _NAMES:
            self.define(spelling(node), node, Alias(line_of(node), term), names)
            return
        for child in _subpatterns(node):
            key = text_of(
                child.child_by_field_name("key") or child.child_by_field_name("left") or child
            )
            taken = node.type == "object_pattern" and child.type != "rest_pattern"
            inner = self.record(step(term, f".{key}")) if taken else term
            self.pattern(child, UNKNOWN if node.type == "array_pattern" else inner, names)

    def assign(self, target: "Node", term: Term, names: Names) -> None:
        owner, _, name = spelling(target).rpartition(".")
        alias = Alias(line_of(target), term)
        if spelling(target) == "module.exports":
            self.exports[EXPORT + WHOLE] = [alias]
        elif owner in ("exports", "module.exports"):
            self.exports[EXPORT + name] = [alias]
        elif target.type != "identifier":
            self.value(target, names)
            self.attaches += [line_of(target)] * (term != PLAIN)
        elif len(key := names.get(name, UNKNOWN)) == 1 and "@" in key[0][1:]:
            # A variable that is given different values could hold any of them.
            earlier = self.table.setdefault(key[0], [alias])[0]
            if not (isinstance(earlier, Alias) and earlier.term == term):
                declared = isinstance(earlier, Alias) and earlier.term[-1] == DECLARED
                self.table[key[0]] = [earlier if declared else Alias(alias.line, UNKNOWN)]

    def offer(self, name: str, node: "Node", term: Term) -> None:
        self.exports[EXPORT + name] = [Alias(line_of(node), term)]

    def export(self, node: "Node", names: Names) -> None:
        source = node.child_by_field_name("source")
        module = (f"@{text_of(source)}",)
        words = {child.type for child in node.children}
        if declaration := node.child_by_field_name("declaration"):
            self.statement(declaration, names)
            for name, _ in _declared(declaration):
                default = "default" in words and (TYPE if name.startswith(TYPE) else "") + "default"
                self.offer(default or name, node, names[name])
        elif words & {"default", "="}:
            self.offer(
                WHOLE if "=" in words else "default", node, self.value(parts(node)[-1], names)
            )
        elif "*" in words:
            self.stars.append(module)
        for clause in parts(node):
            if clause.type == "namespace_export":
                self.offer(text_of(clause.children[-1]), node, module)
            for specifier in parts(clause) if clause.type == "export_clause" else ():
                local = text_of(specifier.child_by_field_name("name"))
                name = text_of(specifier.child_by_field_name("alias")) or local
                term = (*module, f".{local}") if source else names.get(local, PLAIN)
                self.offer(
                    TYPE + name,
                    specifier,
                    (not source and names.get(TYPE + local)) or as_type(term),
                )
                typed = "type" in words or specifier.children[0].type == "type"
                self.offer(name, specifier, (*term, ONLY_TYPE) if typed else term)


def _name(node: "Node") -> str:
    name = text_of(node.child_by_field_name("name") or parts(node)[0]).partition(".")[0]
    return TYPE + name if node.type in _TYPES else name


def _subpatterns(node: "Node") -> list["Node"]:
    inner = node.child_by_field_name("value") or node.child_by_field_name("left")
    return [inner] if inner else parts(node)


def _declared(node: "Node") -> Iterator[tuple[str, "Node"]]:
    """The names that a statement declares."""
    kind = node.type
    if kind in _NAMES:
        yield spelling(node), node
    elif kind in _DECLARATIONS:
        yield _name(node), node
    elif kind == "variable_declarator":
        yield from _declared(node.children[0])
    elif kind.endswith("_pattern"):
        yield from (found for child in _subpatterns(node) for found in _declared(child))
    elif kind in (*_VARIABLES, "export_statement", "ambient_declaration", "expression_statement"):
        yield from (
            f for child in parts(node) if child.type not in _NAMES for f in _declared(child)
        )


def _imports(node: "Node") -> Iterator[tuple[str, Term]]:
    clause = parts(node)[0]
    module = (f"@{text_of(node.child_by_field_name('source') or parts(clause)[-1])}",)
    if clause.type == "import_require_clause":
        yield spelling(parts(clause)[0]), module
    for child in parts(clause) if clause.type == "import_clause" else ():
        if child.type == "identifier":
            yield spelling(child), (*module, ".default")
        elif child.type == "namespace_import":
            yield spelling(child.children[-1]), module
        else:
            for specifier in parts(child):
                name = text_of(specifier.child_by_field_name("name"))
                yield field(specifier, "alias") or name, (*module, f".{name}")
