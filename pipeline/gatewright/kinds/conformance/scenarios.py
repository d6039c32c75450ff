"""Pairs a report's cases with their Gherkin scenarios, however the runner names them."""

import re
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from pathlib import PurePosixPath

from gatewright.kinds.context import Context, Settings
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers import gherkin
from gatewright.readers.gherkin import Scenario
from gatewright.readers.junit import Case

Key = tuple[str, str]  # a feature, and one of its scenarios

# cucumber-rs ends a name with the scenario's place, which moves with every edit above it.
PLACE = re.compile(r": ((?:(?!: ).)*\.feature):(\d+):\d+$")


class Corpus:
    def __init__(self, settings: Settings, context: Context) -> None:
        paths = context.files(settings["gherkin"]) if "gherkin" in settings else []
        files = {
            context.show(p): gherkin.scenarios(context.read_text(p), context.show(p)) for p in paths
        }
        if "gherkin" in settings and not any(files.values()):
            message, where = "`gherkin` matches no scenario", context.where("gherkin")
            raise Refusal(Finding("conformance/no-scenarios", message, where, "mend the globs"))
        uses = Counter(found[0].feature for found in files.values() if found)
        self.places: dict[Key, Location] = {}
        self.tags: dict[Key, tuple[str, ...]] = {}
        self.aliases: dict[Hashable, list[Key]] = {}
        for path, found in files.items():
            for scenario in found:
                name = scenario.feature
                key = (name if name and uses[name] == 1 else path, scenario.id[len(path) + 2 :])
                self.places[key], self.tags[key] = Location(path, scenario.line), scenario.tags
                for alias in set(_aliases(path, scenario)):
                    self.aliases.setdefault(alias, []).append(key)

    def pair(self, cases: list[Case]) -> dict[int, Key]:
        """The scenario of each case that has one, by index. No two cases get the same."""
        paired: dict[int, Key] = {}
        taken: set[Key] = set()
        waiting = {alias: deque(keys) for alias, keys in self.aliases.items()}
        # Every exact name is settled before any looser one is tried.
        for attempt in zip(*map(_guesses, cases if self.places else ()), strict=True):
            for index, alias in enumerate(attempt):
                keys = waiting.get(alias) if index not in paired else None
                while keys and keys[0] in taken:
                    keys.popleft()
                if keys:
                    paired[index] = keys.popleft()
                    taken.add(paired[index])
        return paired


def _aliases(path: str, scenario: Scenario) -> Iterator[Hashable]:
    parts, stem = path.split("/"), PurePosixPath(path).stem
    yield from (("/".join(parts[start:]), scenario.line) for start in range(len(parts)))
    number = "{}.{}".format(*scenario.position) if scenario.example else ""
    behave = (
        f"{scenario.name} -- @{number} {scenario.examples}".strip() if number else scenario.name
    )
    numbered = f"#{number}: {scenario.name}" if scenario.name != scenario.title else f"#{number}"
    steps = (scenario.rule, scenario.title, scenario.examples, number and numbered)
    for name in (scenario.name, behave, " - ".join(filter(None, steps))):
        yield from ((scenario.feature, name), (f"{stem}.{scenario.feature}", name))
    function = re.sub(r"^\d+_*", "", re.sub(r"\W", "", scenario.title.replace(" ", "_"))).lower()
    values = "-".join(scenario.example.values()).encode("unicode_escape").decode()
    for name in (f"test_{function}[{values}]" if number else "", f"test_{function}"):
        yield from ((f"test_{stem.lower()}", name), name) if name else ()


def _guesses(case: Case) -> list[Hashable]:
    """What cucumber-rs, cucumber-js, behave and pytest-bdd would mean by it, surest first."""
    place = PLACE.search(case.name)
    name = case.name.strip()
    module = case.classname.rpartition(".")[2]
    function = name.partition("[")[0]
    # pytest-bdd numbers a title that repeats in a module.
    repeated = re.sub(r"_\d+(?=\[|$)", "", name, count=1)
    return [
        place and (place[1].removeprefix("./"), int(place[2])),
        (case.classname, name),
        (case.suite, name),
        # behave puts the file's folders before its name.
        *((case.classname.split(".", folders)[-1], name) for folders in range(1, 6)),
        (module, name),
        name,
        repeated,
        # It also numbers rows that repeat, and lets other fixtures add to the brackets.
        function,
        repeated.partition("[")[0],
    ]
