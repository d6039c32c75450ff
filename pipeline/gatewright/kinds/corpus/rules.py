"""Where comparison is not exact: paths such as `$.rows[*].id` and `$..span`, and their rules."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from gatewright.kinds.context import Context, Settings, listed
from gatewright.kinds.corpus.outcomes import printable
from gatewright.model.findings import Finding, Refusal

Key = str | int

_STEP = re.compile(
    r"""(?P<deep>\.\.)?
        (?: (?(deep)|\.) (?: \* | (?P<name>[\w$@-]+) )
          | \[ (?: \* | (?P<index>\d{1,9}) | '(?P<single>[^']*)' | "(?P<double>[^"]*)" ) \] )""",
    re.VERBOSE,
)
_NAME = re.compile(r"[\w$@-]+")


class Step(NamedTuple):
    key: Key | None  # None is any key or index
    deep: bool  # at any depth


class Rule(NamedTuple):
    what: str  # "ignore", "unordered" or "tolerance"
    path: str
    steps: tuple[Step, ...]
    tolerance: tuple[float, float] | None = None  # relative and absolute


def spell_path(keys: Iterable[Key | None]) -> str:
    def spell(key: Key | None) -> str:
        if not isinstance(key, str):
            return f"[{'*' if key is None else key}]"
        return f".{key}" if _NAME.fullmatch(key) else f"[{json.dumps(key, ensure_ascii=False)}]"

    return printable("$" + "".join(map(spell, keys)), 1000)


def read(settings: Settings, context: Context) -> list[Rule]:
    rules = []
    for what, paths in settings.get("compare", {}).items():
        for path in listed(paths):
            steps = _steps(path)
            if steps is None or (what == "ignore" and all(step.key is None for step in steps)):
                fault = "is not a path" if steps is None else "would ignore everything"
                hint = "write it like $.rows[*].id, $..span or $['odd key']"
                where = context.where("compare", what)
                raise Refusal(Finding("corpus/settings", f"'{path}' {fault}", where, hint))
            limits = (paths[path]["rel"], paths[path]["abs"]) if what == "tolerance" else None
            rules.append(Rule(what, path, steps, limits))
    return rules


def _steps(path: str) -> tuple[Step, ...] | None:
    steps, position = [], 1
    while match := _STEP.match(path, position):
        names = (name for name in match.group("name", "single", "double") if name is not None)
        key = int(match["index"]) if match["index"] else next(names, None)
        steps.append(Step(key, bool(match["deep"])))
        position = match.end()
    return tuple(steps) if path[:1] == "$" and position == len(path) else None


class Place:
    """The rules in force at one path. Places with the same prospects are one object."""

    def __init__(
        self,
        progress: tuple[tuple[Rule, int], ...],  # rules that may still match, and the steps taken
        inherited: tuple[float, float] | None,
        places: dict[Any, "Place"],
    ) -> None:
        self.rules = [rule for rule, taken in progress if taken == len(rule.steps)]
        self.ignored = any(rule.what == "ignore" for rule in self.rules)
        self.unordered = any(rule.what == "unordered" for rule in self.rules)
        self.tolerance = next((r.tolerance for r in self.rules[::-1] if r.tolerance), inherited)
        self.open = [(rule, taken) for rule, taken in progress if taken < len(rule.steps)]
        self._named = {rule.steps[taken].key for rule, taken in self.open}
        self._children: dict[Key | None, Place] = {}
        self._places = places

    @staticmethod
    def root(rules: Iterable[Rule]) -> "Place":
        return Place(tuple((rule, 0) for rule in rules), None, {})

    def child(self, key: Key | None) -> "Place":
        key = key if key in self._named else None
        if key not in self._children:
            progress = []
            for rule, taken in self.open:
                step = rule.steps[taken]
                progress += [(rule, taken)] if step.deep else []
                progress += [(rule, taken + 1)] if step.key in (None, key) else []
            state = tuple(dict.fromkeys(progress)), self.tolerance
            self._children[key] = self._places.setdefault(state, Place(*state, self._places))
        return self._children[key]

    def matching(self, value: Any) -> set[Rule]:
        """The rules that apply to something in `value`."""
        found: set[Rule] = set()
        stack = [(self, value)]
        while stack:
            place, value = stack.pop()
            is_list = isinstance(value, list)
            found.update(rule for rule in place.rules if is_list or rule.what != "unordered")
            if place.open and (is_list or isinstance(value, dict)):
                members = enumerate(value) if is_list else value.items()
                stack += [(place.child(key), member) for key, member in members]
        return found
