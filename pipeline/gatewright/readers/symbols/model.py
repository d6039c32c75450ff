"""The values that every language's reader gives."""

from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple, Protocol

from gatewright.model.findings import Location

if TYPE_CHECKING:
    from gatewright.readers.junit import Case


class Item(NamedTuple):
    """A public function, method or macro."""

    id: str
    location: Location
    keys: frozenset[Hashable] = frozenset()  # its definitions, as `Calls` names them
    method: str = ""  # its name, if it can be called on a value

    @property
    def name(self) -> str:
        """The word for it in code."""
        return self.id.rpartition(".")[2].removesuffix("!")


class Gap(NamedTuple):
    """A place that may add public items which cannot be seen without building or running it."""

    what: str
    location: Location


class Survey(NamedTuple):
    items: list[Item]
    gaps: list[Gap]


class Calls(NamedTuple):
    """What one test calls. Readers fill the sets in."""

    certain: set[Hashable]
    possible: set[Hashable]  # overrides, where only a base type of the receiver is known
    untyped: set[str]  # methods called on a value of unknown type
    named: set[str]  # every name called, whatever it led to

    @staticmethod
    def none() -> "Calls":
        return Calls(set(), set(), set(), set())

    def surely(self, item: Item) -> bool:
        return not self.certain.isdisjoint(item.keys)

    def perhaps(self, item: Item) -> bool:
        return self.surely(item) or item.method in self.untyped or bool(self.possible & item.keys)


class Flaw(NamedTuple):
    """Why a function proves nothing."""

    code: str  # "not-a-test" or "skipped"
    why: str


class Test(NamedTuple):
    """A function that a ledger may link to."""

    names: tuple[str, ...]  # outermost first: modules, classes or suites, then its own
    location: Location
    flaw: Flaw | None
    calls: Callable[[], Calls]
    reported_as: "Callable[[Case, str], bool]"  # also given the folder that the runner ran in


class Reader(Protocol):
    separator: str  # between the parts of a test's name

    def survey(self) -> Survey:
        """Raises Refusal where source that cannot be read could hide an item."""

    def tests(self, path: str) -> list[Test]:
        """The functions of one file, tests or not. Raises Refusal."""

    def may_hold_tests(self, path: str) -> bool:
        """A quick guess, which spares `accept` the parsing of every file."""


def shortest(paths: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """The path that names an item which has several."""
    return min(paths, key=lambda path: (len(path), path))
