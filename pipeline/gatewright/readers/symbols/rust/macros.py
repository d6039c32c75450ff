"""Which macros may generate public functions. One that is not known to be harmless may."""

import re
from collections.abc import Iterator
from functools import cache

from gatewright.model.findings import Location
from gatewright.readers.symbols.model import Gap
from gatewright.readers.symbols.rust import spelled
from gatewright.readers.symbols.rust.modules import Module
from gatewright.readers.symbols.rust.outline import Decl

_HARMLESS = re.compile(r"compile_error|thread_local|lazy_static|(const_)?assert\w*")
_INERT = re.compile(
    r"allow|warn|deny|forbid|expect|cfg|doc|deprecated|must_use|inline|cold|track_caller|repr"
    r"|non_exhaustive|no_mangle|export_name|link\w*|target_feature|unsafe|automatically_derived"
    r"|(rustfmt|clippy|diagnostic)::.*|(\w+::)?(instrument|async_trait)"
)
# Derives that only implement a trait.
_TRAITS = re.compile(
    r"Clone|Copy|Debug|Default|Hash|(Partial)?(Eq|Ord)|Serialize|Deserialize|Error|Display"
    r"|JsonSchema|Arbitrary|Parser|Args|Subcommand|ValueEnum"
)


def invoked(module: Module, call: Decl, where: Location, in_trait: bool) -> Iterator[Gap]:
    rules = [d.decl.text.partition(call.name)[2] for d in module.crate.macros.get(call.name, ())]
    # Rules with no `pub`, no module and no further macro can only pass on what they are given.
    quiet = rules and not re.search(r"\b(?:pub|mod|trait)\b|\w!", " ".join([*rules, call.text]))
    if not _HARMLESS.fullmatch(call.name) and (in_trait or not quiet):
        yield Gap(f"the macro {call.name}!", where)


def on(decl: Decl, where: Location) -> Iterator[Gap]:
    """The attribute and derive macros on a public declaration."""
    if decl.attributes:
        yield from (Gap(f"the macro {name}", where) for name in _suspects(decl.attributes))


@cache
def _suspects(written: tuple[str, ...]) -> list[str]:
    found, derived = [], False
    for attribute in spelled.attributes(written, spelled.in_release):
        name = spelled.name_of(attribute)
        if name == "derive":
            derives = spelled.macros(attribute)
            found += [f"#[derive({d})]" for d in derives if not _TRAITS.fullmatch(d.split(":")[-1])]
            derived = True
        elif not derived and not _INERT.fullmatch(name):  # after a derive come its helpers
            found.append(f"#[{name}]")
    return found
