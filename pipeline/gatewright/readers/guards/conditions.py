"""What the languages have in common: conditions, their operands, and branches that reject."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 40  # of one condition: each level repeats the text of those inside it

_BLOCKS = ("block", "statement_block", "else_clause")
_LITERALS = ("true", "false", "boolean_literal")
_NEUTRAL = {b"and": True, b"&&": True, b"&": True, b"or": False, b"||": False, b"|": False}
_COMPARISONS = (b"==", b"!=", b"===", b"!==", b"<", b"<=", b">", b">=", b"in", b"instanceof")
# Each binding's node type, with the fields for its name and its value.
_BINDINGS = {
    "assignment": ("left", "right"),
    "augmented_assignment": ("left", "right"),
    "let_declaration": ("pattern", "value"),
    "variable_declarator": ("name", "value"),
}


class TooDeep(Exception):
    """Its argument is the line."""


class Edit(NamedTuple):
    start: int
    end: int
    text: bytes  # takes the place of source[start:end]
    subject: bytes  # the condition whose answer is fixed
    answer: bool  # the edit changes nothing while source[start:end] gives this answer anyway

    def applied(self, source: bytes) -> bytes:
        return source[: self.start] + self.text + source[self.end :]


@dataclass(frozen=True)
class Dialect:
    rejects: bytes  # a pattern for the start of a statement that rejects
    fixes: tuple[bytes, bytes]  # what follows a condition to make it false, and true
    scopes: Collection[str]  # the node types that name what is inside them
    edits: Mapping[str, Callable[["Node", "Scope"], Iterable[Edit]]]  # by node type
    # The conditions inside one that is not compound: the body of `all(...)`, say.
    inside: Callable[["Node"], Iterable["Node | Edit"]]
    children: Callable[["Node"], Iterable["Node"]] = lambda node: node.named_children


@dataclass(frozen=True)
class Scope:
    node: "Node"
    name: str
    dialect: Dialect
    rejects: re.Pattern[bytes]

    def enter(self, node: "Node") -> "Scope":
        named = field(node, "name") or field(node, "type")
        named = named or (field(node.parent, "name") if node.parent else None)
        name = ".".join(filter(None, [self.name, text(named).decode(errors="replace")]))
        return Scope(node, " ".join(name.split()), self.dialect, self.rejects)

    @cached_property
    def _own(self) -> list["Node"]:
        nodes, stack = [], [self.node]
        while stack:
            nodes.append(stack.pop())
            stack += [n for n in nodes[-1].named_children if n.type not in self.dialect.scopes]
        return nodes

    @cached_property
    def unread(self) -> dict[bytes, list["Node"]]:
        """The assignments to each name. `operands` takes away those that it has followed."""
        found = defaultdict(list)
        for node in self._own:
            if node.type in _BINDINGS:
                found[text(field(node, _BINDINGS[node.type][0]))].append(node)
        return found

    @cached_property
    def verdicts(self) -> set[bool]:
        """The literal answers that the function returns."""
        returns = (n for n in self._own if n.type in ("return_statement", "return_expression"))
        values = (value for node in returns for value in parts(node) if value.type in _LITERALS)
        return {text(value).lower() == b"true" for value in values}

    def rejecting(self, branch: "Node | None") -> bool:
        """Whether one of the branch's own statements rejects."""
        if branch is not None and branch.type in _BLOCKS:
            return any(self.rejecting(statement) for statement in parts(branch))
        return branch is not None and bool(self.rejects.match(text(branch)))


def text(node: "Node | None") -> bytes:
    return (node.text or b"") if node else b""


def field(node: "Node", name: str) -> "Node | None":
    return node.child_by_field_name(name)


def parts(node: "Node | None") -> list["Node"]:
    return [child for child in node.named_children if not child.is_extra] if node else []


def bare(node: "Node") -> "Node":
    while node.type == "parenthesized_expression" and len(inner := parts(node)) == 1:
        node = inner[0]
    return node


def neutral(node: "Node") -> bool | None:
    """For a compound condition, the answer that takes one of its operands out of it."""
    operator = text(field(node, "operator"))
    return _NEUTRAL.get(operator) if len(operator) > 1 else None


def _negates(node: "Node") -> bool:
    return node.type == "not_operator" or (
        node.type == "unary_expression" and node.children[0].type == "!"
    )


def compares(node: "Node") -> bool:
    return node.type == "comparison_operator" or text(field(node, "operator")) in _COMPARISONS


def _flattened(node: "Node") -> Iterator["Node"]:
    joint, stack = neutral(node), [node]
    while stack:
        if neutral(node := stack.pop()) == joint:
            stack += reversed(parts(node))
        else:
            yield node


def is_test(node: "Node") -> bool:
    """Whether it gives a yes or a no, and not a value as `name or "default"` does."""
    node = bare(node)
    if neutral(node) is None:
        return compares(node) or _negates(node)
    plain = [bare(operand) for operand in _flattened(node)]
    if neutral(node) and all(operand.type.startswith("call") for operand in plain):
        return True
    return any(compares(operand) or _negates(operand) for operand in plain)


def fix(node: "Node", answer: bool, scope: Scope, enclosed: bool = False) -> Iterator[Edit]:
    node = bare(node)
    if node.type not in _LITERALS:
        loose = neutral(node) is not None or node.type.startswith(
            ("conditional", "ternary", "named", "assignment", "augmented", "sequence", "lambda")
        )
        loose = loose or text(field(node, "operator")) == b"??"
        edited = (b"(%s)" if loose else b"%s") % text(node) + scope.dialect.fixes[answer]
        edited = b"(%s)" % edited if enclosed else edited
        yield Edit(node.start_byte, node.end_byte, edited, text(node), answer)


def operands(condition: "Node", scope: Scope) -> Iterator[Edit]:
    """Takes out each operand, at every depth and behind every local name."""
    stack: list[tuple[Node | Edit, int]] = [(condition, 0)]
    while stack:
        node, depth = stack.pop()
        if isinstance(node, Edit):
            yield node
        elif depth > MAX_DEPTH:
            raise TooDeep(node.start_point.row + 1)
        elif (answer := neutral(node := bare(node))) is not None:
            for operand in _flattened(node):
                yield from fix(operand, answer, scope, enclosed=True)
                stack.append((operand, depth + 1))
        elif node.type == "identifier":
            for binding in scope.unread.pop(text(node), ()):
                value = field(binding, _BINDINGS[binding.type][1])
                answer = _NEUTRAL.get(text(field(binding, "operator"))[:-1])
                if value and is_test(value):
                    yield from fix(value, answer, scope) if answer is not None else ()
                    stack.append((value, 0))
        else:
            inner = parts(node) if _negates(node) else scope.dialect.inside(node)
            stack += [(each, depth + 1) for each in inner]


def removed(condition: "Node", answer: bool, scope: Scope) -> Iterator[Edit]:
    """The whole condition, and then each operand."""
    yield from fix(condition, answer, scope)
    yield from operands(condition, scope)


def branching(
    condition: "Node | None", then: "Node | None", otherwise: "Node | None", scope: Scope
) -> Iterator[Edit]:
    """The edits that keep an `if` out of the branch that rejects."""
    if condition and (scope.rejecting(then) or scope.rejecting(otherwise)):
        yield from removed(condition, not scope.rejecting(then), scope)


def fallen_into(statement: "Node", then: "Node | None") -> "Node | None":
    """What runs in place of an `else`, after `if ...: return`."""
    last = (parts(then) or [then])[-1] if then and then.type in _BLOCKS else then
    following = statement.next_named_sibling
    while following and following.is_extra:
        following = following.next_named_sibling
    # A closing `return true` is the predicate's default answer, and rejects nothing.
    if re.fullmatch(rb"(return )?(true|false);?", text(following), re.IGNORECASE):
        return None
    return following if text(last).startswith((b"return", b"continue", b"break")) else None


def predicate(value: "Node", scope: Scope) -> Iterator[Edit]:
    """For what a function returns. Its last check has no `if`: `return a.mask == b.mask`."""
    value = bare(value)
    declared = re.match(rb"\W*bool|: \w+ is ", text(field(scope.node, "return_type")))
    asks = value.type.startswith(("call", "identifier", "await")) or _negates(value)
    if compares(value) or (asks and scope.verdicts):
        yield from fix(value, scope.verdicts != {True}, scope)
    if declared or scope.verdicts or is_test(value) or neutral(value) is None:
        yield from operands(value, scope)
