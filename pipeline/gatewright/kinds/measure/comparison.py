"""Variants against their baseline, as a value of `contracts/records/comparison.json`."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from statistics import median
from typing import Any, TypeVar

from gatewright.kinds.measure import caches, statistics
from gatewright.kinds.measure.log import Sample, present
from gatewright.kinds.measure.selection import Choice, select

Comparison = dict[str, Any]
Lines = Mapping[int, Sample]
Key = TypeVar("Key", bound=Hashable)


def compare(task: str, samples: Lines, choice: Choice) -> Comparison:
    """Raises Refusal if the choice fits no sample."""
    reference, variants, kept, excluded = select(samples, choice)
    baseline, others = variants[0], variants[1:]
    groups, used = [], set[int]()
    for label, members in _split(kept, lambda sample: caches.label(sample["cache"])).items():
        of = _split(members, lambda sample: str(sample["variant"]))
        pairs = {name: list(_pairs(of.get(baseline, {}), of.get(name, {}))) for name in others}
        paired = {line for found in pairs.values() for pair in found for line in pair}
        compared = {line: s for line, s in members.items() if line in paired or not others}
        for line in members.keys() - compared.keys():
            partner = baseline if members[line]["variant"] != baseline else "another variant"
            excluded[line] = f"no sample of {partner} to pair it with ({label})"
        if compared:
            groups.append({"cache": label, **_group(compared, variants, pairs, choice.boundary)})
        used |= compared.keys()
    compared = {line: kept[line] for line in sorted(used)}
    harnesses = {sample["harness"].get("sha256") for sample in compared.values() or [reference]}
    return {
        "version": 1,
        "task": task,
        "boundary": choice.boundary,
        "baseline": baseline,
        "harnesses": sorted(filter(None, harnesses)),
        "runner": reference["runner"]["class"],
        "cohorts": sorted({s["cohort_sha256"] for s in compared.values() if "cohort_sha256" in s}),
        "groups": sorted(groups, key=lambda group: str(group["cache"])),
        "cautions": list(_cautions(list(compared.values()), len(harnesses))),
        "excluded": [
            {"line": line, "variant": samples[line]["variant"], "reason": excluded[line]}
            for line in sorted(excluded)
        ],
    }


def _split(samples: Lines, key: Callable[[Sample], Key]) -> dict[Key, dict[int, Sample]]:
    parts: dict[Key, dict[int, Sample]] = defaultdict(dict)
    for line, sample in samples.items():
        parts[key(sample)][line] = sample
    return dict(parts)


def _tree(sample: Sample) -> tuple[Any, ...]:
    return tuple(sample["tree"].get(key) for key in ("sha", "changes_sha256", "merged"))


def _occasion(sample: Sample) -> Hashable:
    """Samples that ran side by side: in one round of a campaign, or one run of a workflow."""
    if "github" in sample:
        return _tree(sample), sample["github"]["run"]
    campaign = sample.get("campaign", {}).get("id")
    return _tree(sample), campaign, sample["cache"].get("asked"), sample.get("round")


def _same_commit(sample: Sample) -> Hashable:
    """Two workflows never share a run, so imported samples also pair by their commit alone."""
    return _tree(sample) if "github" in sample else object()


def _pairs(first: Lines, second: Lines) -> Iterator[tuple[int, int]]:
    first, second = dict(first), dict(second)
    for key in (_occasion, _same_commit):
        waiting = {value: deque(part) for value, part in _split(first, key).items()}
        for line, sample in list(second.items()):
            if partners := waiting.get(key(sample)):
                del first[partners[0]], second[line]
                yield partners.popleft(), line


def _group(
    samples: Lines,
    variants: Sequence[str],
    pairs: Mapping[str, list[tuple[int, int]]],
    boundary: str,
) -> dict[str, Any]:
    timings = {line: sample["boundaries"][boundary] for line, sample in samples.items()}
    of = _split(samples, lambda sample: str(sample["variant"]))
    # Each variant is a chance to see a difference that is not there, so they share the risk.
    alpha = statistics.ALPHA / max(1, len(pairs))
    contrasts = []
    for name, found in pairs.items():
        by_commit = defaultdict(list)
        for a, b in sorted(found):
            commit = samples[a]["tree"]["sha"], samples[a]["tree"]["lane"]
            by_commit[commit].append((timings[a]["seconds"], timings[b]["seconds"]))
        contrasts.append({"variant": name, **_contrast(by_commit, alpha)})
    return {
        "variants": [_summary(n, [timings[line] for line in of[n]]) for n in variants if n in of],
        "contrasts": contrasts,
    }


def _summary(name: str, timings: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    def middle(key: str) -> float | None:
        values = [timing[key] for timing in timings if key in timing]
        return median(values) if values else None

    seconds = [timing["seconds"] for timing in timings]
    spread = {"median": median(seconds), "min": min(seconds), "max": max(seconds)}
    use = present({"cpu": middle("cpu"), "memory": middle("memory")})
    return {"name": name, "n": len(seconds), **spread, **use, "seconds": seconds}


def _contrast(
    by_commit: Mapping[tuple[str, str], list[tuple[float, float]]], alpha: float
) -> dict[str, Any]:
    pairs = [pair for found in by_commit.values() for pair in found]
    ratio = statistics.ratio(pairs, alpha) if pairs else statistics.Ratio(1, None)
    commits = [
        {
            "sha": sha,
            "lane": lane,
            **_tally(found),
            "baseline": median(a for a, _ in found),
            "variant": median(b for _, b in found),
            "ratio": statistics.ratio(found).estimate,
        }
        for (sha, lane), found in by_commit.items()
    ]
    return {
        **_tally(pairs),
        **present(
            {"ratio": ratio.estimate if pairs else None, "interval": list(ratio.interval or ())}
        ),
        "confidence": 1 - alpha,
        "pairs_needed": statistics.pairs_needed(alpha),
        "verdict": ratio.verdict,
        "commits": commits,
    }


def _tally(pairs: Sequence[tuple[float, float]]) -> dict[str, int]:
    won, lost = sum(b < a for a, b in pairs), sum(b > a for a, b in pairs)
    return {"pairs": len(pairs), "won": won, "lost": lost}


def _cautions(samples: Sequence[Sample], harnesses: int) -> Iterable[str]:
    states = {(kind, s["cache"][kind]["state"]) for s in samples for kind in caches.KINDS}
    if ("compilation", "unknown") in states:
        yield "The compilation cache was not observed: cold and warm samples may be mixed."
    if ("test_results", "populated") in states:
        yield "Where test results were cached, the time may be that of replaying them."
    if harnesses > 1:
        yield f"{harnesses} harnesses were taken as one, as asked."
    if any(sample["tree"].get("dirty") for sample in samples):
        yield "The measured tree had changes that were not committed."
    if any(sample["tree"].get("merged") for sample in samples):
        yield "For pull requests, GitHub tested a merge of the commit shown into its base."
    versions = defaultdict(set)
    for sample in samples:
        for tool, version in sample.get("tools", {}).items():
            versions[tool].add(version)
    for tool in sorted(tool for tool, seen in versions.items() if len(seen) > 1):
        yield f"The version of {tool} varies: {'; '.join(sorted(versions[tool]))}."
