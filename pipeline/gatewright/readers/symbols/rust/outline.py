"""The declarations of one Rust file, as plain values."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from gatewright.readers import syntax
from gatewright.readers.symbols.nodes import field, line_of, spelling
from gatewright.readers.symbols.rust import grammar, spelled
from gatewright.readers.symbols.rust.skeleton import Span, skeleton

if TYPE_CHECKING:
    from tree_sitter import Node

Code = Span | bytes  # a body, as its place in the file or as text

PRIVATE, RESTRICTED, PUBLIC = range(3)
TYPES, VALUES, MACROS = "types", "values", "macros"  # a name may mean one of each


class Decl(NamedTuple):
    # fn, struct, enum, alias, value, trait, impl, mod, use, glob, rules (a macro's definition)
    # or macro (an invocation that is not expanded); "file" is the root.
    kind: str
    name: str  # of an impl, its trait
    line: int
    visibility: int = PRIVATE
    attributes: tuple[str, ...] = ()
    # fn: its return type; struct, enum: its body; alias, value, impl: the type; trait: its
    # bounds; use, glob: the path; rules, macro: the tokens.
    text: str = ""
    members: "tuple[Decl, ...] | None" = None
    parameters: str = ""
    code: Code | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Every run loads tens of thousands from the memo, and this way runs no Python for each."""
        return tuple.__new__, (Decl, tuple(self))


_TYPED = {
    "struct_item": ("struct", "body"),
    "union_item": ("struct", "body"),
    "enum_item": ("enum", "body"),
    "type_item": ("alias", "type"),
    "const_item": ("value", "type"),
    "static_item": ("value", "type"),
}
_MARK = re.compile(rb"\{__(\d+)(?:!\(\);)?\s*\}")
_ITEM = re.compile(r"\b(?:fn|mod|use|impl|struct|enum|trait|type|macro_rules)\b")
_PUBLIC = re.compile(r"\b(?:pub|macro_export)\b")
_STRATEGIES = re.compile(rb"(\bfn\s+\w+\s*)\((.*?)\)(?=\s*\{__\d)", re.DOTALL)


def outline(source: bytes, span: Span | None, lean: bool) -> Decl:
    """Of the whole file, or of the module whose braces are at `span`. Raises Unparsable.

    `lean` leaves out the private functions that are not test code.
    """
    start, end = (span[0] + 1, span[1] - 1) if span else (0, len(source))
    bare, spans = skeleton(source, start, end)
    above = source.count(b"\n", 0, start)
    root = grammar.parse(bare, above)
    return Outliner(spans, above, lean).container("file", "", root, root, ())


class Outliner:
    def __init__(self, spans: list[Span], above: int = 0, lean: bool = False) -> None:
        self.spans, self.above, self.lean = spans, above, lean
        self.rules: dict[str, str] = {}  # the macros so far; "" for a name that has several

    def container(
        self, kind: str, name: str, node: "Node", body: "Node", attributes: tuple[str, ...]
    ) -> Decl:
        members: list[Decl] = []
        pending: tuple[str, ...] = ()
        lean = (
            self.lean
            and (kind not in ("trait", "impl") or not name)
            and spelled.shipped(attributes)
        )
        for child in body.named_children:
            what = child.type
            if what == "attribute_item":
                pending += (spelling(child.named_child(0)),)
            elif what == "inner_attribute_item":
                attributes += (spelling(child.named_child(0)),)
            elif what == "function_item" and lean and self.is_private(child, pending):
                pending = ()
            elif not what.endswith("comment"):
                members += self.declared(child, what, pending)
                pending = ()
        line = line_of(node) + self.above
        return Decl(kind, name, line, _visibility(node), attributes, "", tuple(members))

    def declared(self, node: "Node", what: str, attributes: tuple[str, ...]) -> Iterator[Decl]:
        name, line = field(node, "name").removeprefix("r#"), line_of(node) + self.above
        body = node.child_by_field_name("body")
        if what == "function_item" and (macro := spelled.proc_macro(name, attributes)):
            yield Decl("rules", macro, line, PUBLIC, attributes)
        elif what in ("function_item", "function_signature_item"):
            yield from self.function(node, name, line, attributes, body)
        elif what in _TYPED:
            kind, part = _TYPED[what]
            yield Decl(kind, name, line, _visibility(node), attributes, field(node, part))
            if kind == "value" and (value := node.child_by_field_name("value")):
                yield from self.nested(value, attributes)
        elif what == "use_declaration":
            visibility = _visibility(node)
            for alias, path in _imports(node.child_by_field_name("argument"), ""):
                yield Decl(
                    "glob" if alias == "*" else "use", alias, line, visibility, attributes, path
                )
        elif what == "extern_crate_declaration":
            path = "crate" if name == "self" else f"::{name}"
            yield Decl(
                "use", field(node, "alias") or name, line, _visibility(node), attributes, path
            )
        elif what == "impl_item" and body:
            found = self.container("impl", field(node, "trait"), node, body, attributes)
            yield found._replace(text=field(node, "type"))
        elif what == "trait_item" and body:
            found = self.container("trait", name, node, body, attributes)
            yield found._replace(text=field(node, "bounds"))
        elif what == "mod_item":
            span = self.cut(body) if body else None
            if body and not span:
                yield self.container("mod", name, node, body, attributes)
            else:
                yield Decl("mod", name, line, _visibility(node), attributes, code=span)
        elif what == "foreign_mod_item" and body:
            yield from _under(self.container("", "", node, body, attributes))
        elif what == "macro_definition":
            self.rules[name] = "" if name in self.rules else spelling(node)
            yield Decl("rules", name, line, PRIVATE, attributes, spelling(node))
        elif what == "macro_invocation":
            yield from self.invocation(node, line, attributes)
        elif what == "expression_statement" and node.children[0].type == "macro_invocation":
            yield from self.invocation(node.children[0], line, attributes)

    def is_private(self, function: "Node", attributes: tuple[str, ...]) -> bool:
        """And holds no impl, which the skeleton would have left in its body."""
        text = function.text or b""
        public = text.startswith(b"pub") and not text.startswith(b"pub(")
        return not public and b"{__" in text and not any("test" in a for a in attributes)

    def cut(self, body: "Node") -> Span | None:
        """The place of a body that the skeleton replaced by its number."""
        mark = _MARK.fullmatch(body.text or b"")
        return self.spans[int(mark[1])] if mark and int(mark[1]) < len(self.spans) else None

    def function(
        self, node: "Node", name: str, line: int, attributes: tuple[str, ...], body: "Node | None"
    ) -> Iterator[Decl]:
        returns = field(node, "return_type")
        if any(
            c.type == "function_modifiers" and "async" in spelling(c) for c in node.children[:2]
        ):
            returns = f"Future<{returns}>"
        code: Code | None = body and self.cut(body)
        if body and not code:
            code = body.text
            yield from self.nested(body, attributes)
        parameters = field(node, "parameters")
        yield Decl("fn", name, line, _visibility(node), attributes, returns, None, parameters, code)

    def nested(self, node: "Node", attributes: tuple[str, ...]) -> Iterator[Decl]:
        """An expression's blocks that hold impls, as nameless modules."""
        if b"impl" not in (node.text or b""):
            return
        if node.type == "block" and any(c.type in ("impl_item", "mod_item") for c in node.children):
            yield self.container("mod", "", node, node, attributes)
        for child in node.named_children:
            if node.type != "block" or not child.type.endswith("_item"):
                yield from self.nested(child, attributes)

    def invocation(self, node: "Node", line: int, attributes: tuple[str, ...]) -> Iterator[Decl]:
        """What it expands to; or else itself, and the declarations that are written out in it."""
        tokens = node.named_children[-1]
        if root := _expanded(self.rules.get(field(node, "macro"), ""), spelling(tokens)):
            inner = Outliner(self.spans, line - 1)
            yield from _under(inner.container("", "", root, root, attributes))
            return
        name = field(node, "macro").rpartition("::")[2]
        yield Decl("macro", name, line, PRIVATE, attributes, spelling(tokens))
        if not _ITEM.search(spelling(tokens)):
            return
        branches = _branches(tokens) if name == "cfg_if" else [(tokens, ())]
        for branch, conditions in branches:
            text = (branch.text or b"")[1:-1]
            if name == "proptest":
                text = _STRATEGIES.sub(_parameters, text)
            root = syntax.parse(text, "rust").root_node
            if not root.has_error:
                inner = Outliner(self.spans, self.above + line_of(branch) - 1)
                yield from _under(inner.container("", "", root, root, attributes + conditions))


def _expanded(definition: str, arguments: str) -> "Node | None":
    """Only where that may be public. A test module that was cut out would keep its `$names`."""
    if not definition or not _PUBLIC.search(definition + arguments) or "!();" in definition:
        return None
    from gatewright.readers.symbols.rust.expansion import expand

    text = expand(definition, arguments)
    root = syntax.parse(text.replace("\n", " ").encode(), "rust").root_node if text else None
    return root if root and not root.has_error else None


def _parameters(function: re.Match[bytes]) -> bytes:
    """proptest's `name in strategy` as plain parameters, of unknown type."""
    names = b"".join(b"%s: _," % name for name in re.findall(rb"(\w+)\s+in\b", function[2]))
    return b"%s(%s%s)" % (function[1], names, b"\n" * function[2].count(b"\n"))


def _branches(tokens: "Node") -> Iterator[tuple["Node", tuple[str, ...]]]:
    conditions: tuple[str, ...] = ()
    for child in tokens.named_children:
        if spelling(child).startswith("["):
            conditions = (spelling(child)[1:-1],)
        elif spelling(child).startswith("{"):
            yield child, conditions
            conditions = ()


def _under(group: Decl) -> Iterator[Decl]:
    """A group's members, each with the group's conditions."""
    conditions = tuple(a for a in group.attributes if spelled.name_of(a) == "cfg")
    for member in group.members or ():
        yield member._replace(attributes=conditions + member.attributes)


def _visibility(node: "Node") -> int:
    first = node.child(0) if node.child_count else None
    if not first or first.type != "visibility_modifier":
        return PRIVATE
    return PUBLIC if first.child_count == 1 else RESTRICTED


def _imports(node: "Node | None", prefix: str) -> Iterator[tuple[str, str]]:
    """The name that each leaf of a `use` tree binds, or "*", and its path."""
    if not node or node.type.endswith("comment"):
        return
    if node.type == "use_list":
        for child in node.named_children:
            yield from _imports(child, prefix)
    elif node.type == "scoped_use_list":
        yield from _imports(node.child_by_field_name("list"), f"{prefix}{field(node, 'path')}::")
    elif node.type == "use_wildcard":
        yield "*", (prefix + spelling(node)).rstrip("*: \n")
    else:
        renamed = node.type == "use_as_clause"
        path = (prefix + (field(node, "path") if renamed else spelling(node))).removesuffix(
            "::self"
        )
        name = field(node, "alias") if renamed else path.rpartition("::")[2].strip()
        yield name.removeprefix("r#"), path
