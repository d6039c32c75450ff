"""Splits a plan into parts. Only checked-in files decide the split, so every runner agrees."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from gatewright.engine.plan import Plan
from gatewright.manifest import graph
from gatewright.model.canonical import digest
from gatewright.workspace import git, globs

TIMINGS = "manifests/timings.json"


class _Goal(NamedTuple):
    """A task that no other waits for. Its part also runs all that it waits for."""

    name: str
    weight: int
    before: int  # a set of tasks, as bits


def take(
    tasks: graph.Tasks, plan: Plan, index: int, count: int, root: str = "."
) -> tuple[Plan, dict[str, Any]]:
    """Part `index` of the plan, and the `shard` of its record. Raises Refusal."""
    parts = split(tasks, plan.order, count, timings(root))
    mine = set(graph.in_order(tasks, parts[index - 1] if index <= len(parts) else ()))
    shard = {"index": index, "count": count, "plan": sorted(plan.order)}
    if edits := _edits(root, tasks):
        shard["edits"] = edits
    return plan._replace(order=[name for name in plan.order if name in mine]), shard


def timings(root: str) -> dict[str, float]:
    if not os.path.exists(f"{root}/{TIMINGS}"):
        return {}
    from gatewright.model import contracts, text

    written = text.read_text(f"{root}/{TIMINGS}", TIMINGS)
    return dict(contracts.load(written, TIMINGS, "records/timings").data["seconds"])


def _edits(root: str, tasks: graph.Tasks) -> str:
    """A digest of how tracked files differ from the commit; nothing if they do not."""
    from gatewright.workspace.digests import Files
    from gatewright.workspace.places import Places

    listing = git.call(root, "diff", "HEAD", "--name-only", "--no-renames", "--relative", "-z")
    made = globs.matcher(glob for task in tasks.values() for glob in task.outputs)
    paths = [path for path in git.paths(listing.stdout) if not made(path)]
    files = Files(Places(root), {}, {})
    return digest({path: files.state_of(path) for path in paths}) if paths else ""


def split(
    tasks: graph.Tasks, order: list[str], count: int, seconds: Mapping[str, float]
) -> list[list[str]]:
    """The goals of each part, with the heaviest part as light as can be found."""
    working = [name for name in order if not tasks[name].is_group]
    # Whole numbers, so that no sum depends on its order. A new task is taken to be a usual one.
    known = {name: max(1, round(seconds[name] * 10)) for name in working if name in seconds}
    usual = sorted(known.values())[len(known) // 2] if known else 1
    weights = {name: known.get(name, usual) for name in working}
    awaited = graph.in_order(tasks, (n for name in working for n in tasks[name].waits_for))
    bits = {name: 1 << place for place, name in enumerate(awaited)}
    before: dict[str, int] = {}
    for name in order:
        before[name] = 0
        for earlier in tasks[name].waits_for:
            before[name] |= before[earlier] | bits.get(earlier, 0)
    weigh = _scales({bit: weights.get(name, 0) for name, bit in bits.items()})
    goals = [_Goal(name, weights[name], before[name]) for name in working if name not in bits]
    goals.sort(key=lambda goal: (-goal.weight - weigh(goal.before), goal.name))
    count = min(count, len(goals))

    # With no room, each goal goes to the part that stays lightest. With some, goals that wait for
    # the same task gather, so that fewer parts repeat it. Search for the least room that serves.
    best = _pack(goals, count, 0, weigh)
    low, high = sum(weights.values()) // count, best[0]
    while high - low > high // 100:
        room = (low + high) // 2
        attempt = _pack(goals, count, room, weigh)
        best = min(best, attempt)
        low, high = (low, room) if attempt[0] <= room else (room + 1, high)
    return best[2]


def _scales(weights: Mapping[int, int]) -> Callable[[int], int]:
    """Weighs a set of bits, one binary digit of the weights at a time."""
    digits = range(max(weights.values(), default=0).bit_length())
    planes = [sum(bit for bit, weight in weights.items() if weight >> n & 1) for n in digits]
    return cache(lambda bits: sum((bits & p).bit_count() << n for n, p in enumerate(planes)))


def _pack(
    goals: list[_Goal], count: int, room: int, weigh: Callable[[int], int]
) -> tuple[int, int, list[list[str]]]:
    """The heaviest part's weight, that of all together, and the parts."""
    parts: list[list[str]] = [[] for _ in range(count)]
    loads, held = [0] * count, [0] * count
    for name, weight, before in goals:
        added = [weight + weigh(before & ~bits) for bits in held]
        fitting = [(more, loads[n], n) for n, more in enumerate(added) if loads[n] + more <= room]
        chosen = min(fitting or [(loads[n] + more, more, n) for n, more in enumerate(added)])[2]
        parts[chosen].append(name)
        loads[chosen] += added[chosen]
        held[chosen] |= before
    return max(loads), sum(loads), parts
