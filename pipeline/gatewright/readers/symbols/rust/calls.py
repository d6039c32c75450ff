"""Which definitions a Rust test calls, itself or through the helpers in its file."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from gatewright.readers.symbols.model import Calls
from gatewright.readers.symbols.rust import spelled
from gatewright.readers.symbols.rust.bodies import attribute_uses, body, capitalized, loose_calls
from gatewright.readers.symbols.rust.impls import Impls
from gatewright.readers.symbols.rust.modules import Definition, Foreign, Module
from gatewright.readers.symbols.rust.outline import MACROS, TYPES, VALUES, Decl
from gatewright.readers.symbols.terms import Term

ANY_MACRO = "!"
# Method calls go through these to the type inside.
_POINTER = re.compile(r"Box|Arc|Rc|Pin|Cow|Ref|RefMut|\w*Guard|Lazy\w*|ManuallyDrop")
_PRELUDE = re.compile(r"Option|Result|Future|Vec|String|str|bool|char|[iuf](8|16|32|64|128|size)")
_UNWRAPS = ("?", ".unwrap", ".expect", ".unwrap_or", ".unwrap_or_else", ".unwrap_or_default")
_KEEPS_VALUE = ("map_err", "ok", "ok_or", "ok_or_else", "context", "as_ref", "as_mut")
_CONSTRUCTORS = ("new", "default", "from", "with_capacity")


class Type(NamedTuple):
    """A type of the workspace, or the name of another. An unknown type is None."""

    head: Definition | str
    inner: "Type | None" = None  # its first argument
    parts: "tuple[Type | None, ...]" = ()  # of a tuple


class Function(NamedTuple):
    decl: Decl
    module: Module
    owner: Type | None = None  # what `Self` is


class Tracer:
    """Follows one test. `is_helper` says whether a function is test code, and `wanted` has the
    names of the methods that are worth resolving: the public ones, and those of helpers. It has
    ANY_MACRO if macros are."""

    def __init__(
        self, impls: Impls, test: Function, is_helper: Callable[[Function], bool], wanted: set[str]
    ) -> None:
        self.impls, self.test, self.is_helper, self.wanted = impls, test, is_helper, wanted
        self.calls = Calls.none()
        self.queue: list[Function] = []
        self.seen: set[int] = set()
        self.macros: set[Definition] = set()

    def trace(self) -> Calls:
        self.follow(self.test)
        for function in self.queue:
            module, decl = function.module, function.decl
            sources = module.crate.workspace.sources
            found = sources.parsed(module.file, body, decl.code, decl.parameters)
            if found.block.members:
                module = Module(module.crate, module, found.block, module.file, module.folder)
            scope = _Scope(self, module, function.owner)
            uses = list(found.uses)
            if ANY_MACRO in self.wanted:
                uses += attribute_uses([*decl.attributes, *function.module.attributes])
                words = sources.parsed(module.file, capitalized, decl.code, decl.parameters)
                uses += attribute_uses(self.on_types(module, words))
            for term in uses:
                if term[0].startswith("!"):
                    uses += self.macro(module, spelled.path(term[0][1:]))
                elif self.matters(term):
                    scope.value(term)
            # rstest passes each parameter the value of the fixture with its name.
            if any(spelled.name_of(a).endswith(("rstest", "fixture")) for a in decl.attributes):
                for name in re.findall(r"(\w+)\s*:(?!:)", decl.parameters):
                    scope.value((f"&{name}", "()"))
        return self.calls

    def matters(self, term: Term) -> bool:
        """Any function may be one of ours under another name, but a method keeps its own."""
        if term[-1] != "()":
            return term[-1][1:] in self.wanted
        *owners, name = spelled.path(term[0][1:])
        return name in self.wanted or not (owners and owners[-1][:1].isupper())

    def follow(self, function: Function) -> None:
        if function.decl.code and id(function.decl) not in self.seen:
            self.seen.add(id(function.decl))
            self.queue.append(function)

    def is_local(self, found: Function | Definition) -> bool:
        """Whether it is test code in the test's file."""
        near = found.module.file == self.test.module.file
        return near and self.is_helper(Function(found.decl, found.module))

    def on_types(self, module: Module, names: list[str]) -> Iterator[str]:
        """The attributes of the tests' own types and their impls, where a derive is put to use."""
        for owner in (t for name in names for t in module.resolve((name,), TYPES, True)):
            if isinstance(owner, Definition) and self.is_local(owner):
                for definition in (owner, *self.impls.of(owner, module)):
                    yield from definition.decl.attributes

    def macro(self, module: Module, path: spelled.Path) -> list[Term]:
        """Records its use. Of a macro in the test's file, gives the calls written there."""
        near = (d for m in module.lineage for d in m.named.get(path[-1], ()) if not path[1:])
        local = next((d for d in near if d.decl.kind == "rules" and self.is_local(d)), None)
        if local and local not in self.macros:
            self.macros.add(local)
            return loose_calls(local.decl.text.partition(path[-1])[2], {})
        if not local and ANY_MACRO in self.wanted:
            self.calls.named.add(path[-1])
            self.calls.certain.update(module.resolve(path, MACROS, True))
        return []

    def called(self, function: Function) -> Type | None:
        if self.is_local(function):
            self.follow(function)
        return resolve(function.module, function.decl.text, function.owner)

    def method(self, receiver: Type | None, name: str, module: Module) -> Type | None:
        self.calls.named.add(name)
        if not receiver:
            self.calls.untyped.add(name)
            return None
        owner, derefs = receiver.head, False
        if isinstance(owner, Definition):
            methods = self.impls.methods(owner, module)
            derefs = "deref" in methods
            if name in methods:
                decl, home, traits = methods[name]
                self.calls.certain.update((target, name) for target in traits)
                return self.called(Function(decl, home, receiver))
        if derefs:
            self.calls.untyped.add(name)
        # It may come from a blanket impl, a supertrait, or an impl for another crate's type.
        self.calls.possible.add(("trait", name))
        wrapper = owner in ("Option", "Result")
        return receiver if name == "clone" or (wrapper and name in _KEEPS_VALUE) else None


class _Scope:
    """Evaluates the terms of one function, recording each call on the way."""

    def __init__(self, tracer: Tracer, module: Module, owner: Type | None) -> None:
        self.tracer, self.module, self.owner = tracer, module, owner
        self.known: dict[Term, Type | None] = {}

    def value(self, term: Term) -> Type | None:
        if term not in self.known:
            self.known[term] = self.evaluate(term)
        return self.known[term]

    def evaluate(self, term: Term) -> Type | None:
        step = term[-1]
        if len(term) == 1:
            if step.startswith("&"):
                return self.constant(spelled.path(step[1:]))
            return resolve(self.module, step[1:], self.owner)
        if step == "()":
            direct = len(term) == 2 and term[0].startswith("&")
            return self.call(spelled.path(term[0][1:])) if direct else None
        before = self.value(term[:-1])
        if before and step in _UNWRAPS and before.head in ("Option", "Result"):
            return before.inner
        if step.startswith("."):
            return self.tracer.method(before, step[1:], self.module)
        if before and step == "await" and before.head == "Future":
            return before.inner
        if before and step[1:].isdigit() and int(step[1:]) < len(before.parts):
            return before.parts[int(step[1:])]
        if before and step.startswith("#") and isinstance(before.head, Definition):
            written = spelled.fields(before.head.decl.text).get(step[1:], (False, ""))[1]
            return resolve(before.head.module, written, before)
        return None

    def constant(self, path: spelled.Path) -> Type | None:
        """The type of a constant, a struct literal or an enum's variant."""
        for target in self.module.resolve(path, VALUES, True):
            if isinstance(target, Definition) and target.decl.kind == "value":
                return resolve(target.module, target.decl.text)
        for length, kind in ((len(path), "struct"), (len(path) - 1, "enum")):
            found = resolve(self.module, "::".join(path[:length]), self.owner)
            if found and isinstance(found.head, Definition) and found.head.decl.kind == kind:
                return None if kind == "enum" and path[-1].isupper() else found
        return None

    def call(self, path: spelled.Path) -> Type | None:
        calls, name = self.tracer.calls, path[-1]
        calls.named.add(name)
        targets = self.module.resolve(path, VALUES, True)
        if functions := [t for t in targets if isinstance(t, Definition) and t.decl.kind == "fn"]:
            calls.certain.update(functions)
            return self.tracer.called(Function(functions[0].decl, functions[0].module))
        if name[:1].isupper():
            return self.constant(path)
        owner = resolve(self.module, "::".join(path[:-1]), self.owner)
        if not owner:
            calls.possible.add(("trait", name))
            return None
        result = self.tracer.method(owner, name, self.module)
        sure = name == "default" or isinstance(owner.head, str) or name == "from"
        return result or (owner if name in _CONSTRUCTORS and sure else None)


@lru_cache(maxsize=1 << 14)
def resolve(module: Module, written: str, owner: Type | None = None, depth: int = 0) -> Type | None:
    """A type as written in `module`, where `Self` is `owner`."""
    path, arguments = spelled.head(written)
    if path == ("Self",):
        return owner
    if written.startswith("(") and "," in written and depth < 16:
        parts = spelled.split(written[1:-1])
        return Type("tuple", None, tuple(resolve(module, p, owner, depth + 1) for p in parts))
    if not path or depth > 16:
        return None
    inner = resolve(module, arguments[0], owner, depth + 1) if arguments else None
    targets = module.resolve(path, TYPES, True)
    if len(targets) > 1:
        return None
    target = targets[0] if targets else None
    if isinstance(target, Definition):
        if target.decl.kind != "alias":
            return Type(target, inner)
        aliased = resolve(target.module, target.decl.text, None, depth + 1)
        if aliased and arguments and not aliased.inner:
            return aliased._replace(inner=inner)
        return aliased
    name = target.path[-1] if isinstance(target, Foreign) else path[-1]
    if _POINTER.fullmatch(name):
        return inner
    if _PRELUDE.fullmatch(name):
        return Type(name, inner)
    # Another crate's generic type may be a pointer too, and its trait may stand for a type of ours.
    plain = isinstance(target, Foreign) and not re.search(r"\b(?:impl|dyn)\b", written)
    standard = isinstance(target, Foreign) and target.path[0] in ("std", "core", "alloc")
    return Type(name) if plain and (standard or not arguments) else None
