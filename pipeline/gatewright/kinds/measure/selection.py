"""Which samples may be compared, and the reason that each of the others may not."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gatewright.kinds.measure.log import Sample
from gatewright.model.canonical import digest
from gatewright.model.findings import Finding, Refusal, did_you_mean


class Choice(NamedTuple):
    """What the user asked for. Whatever is left open follows the newest passed sample."""

    boundary: str = "interval"
    baseline: str = ""
    harnesses: Sequence[str] = ()  # the starts of digests; several are taken as one harness
    runner: str = ""  # a part of the class
    campaign: str = ""
    lane: str = ""


class Selected(NamedTuple):
    reference: Sample  # the newest that fits the choice
    variants: list[str]  # baseline first
    kept: dict[int, Sample]  # by line, oldest first
    excluded: dict[int, str]


def select(samples: Mapping[int, Sample], choice: Choice) -> Selected:
    ordered = dict(sorted(samples.items(), key=lambda item: (item[1]["started"], item[0])))
    wanted = [sample for sample in ordered.values() if not any(_unwanted(sample, choice))]
    if not wanted:
        raise Refusal(Finding("measure/no-samples", "no sample fits these options"))
    usable = [s for s in wanted if not any(_unusable(s, choice.boundary))]
    reference = (usable or wanted)[-1]
    alike = [sample for sample in wanted if not any(_unlike(sample, reference, choice))]
    steps = {s["variant"]: _step_names(s) for s in alike if not any(_unusable(s, choice.boundary))}
    latest = {_job(s): s for s in ordered.values() if "github" in s}

    def reasons(sample: Sample) -> Iterator[str]:
        yield from _unwanted(sample, choice)
        yield from _unusable(sample, choice.boundary)
        if "github" in sample and sample != (last := latest[_job(sample)]):
            again = "imported" if sample["github"] == last["github"] else "run"
            yield f"the job was {again} again, and only the last counts"
        yield from _unlike(sample, reference, choice)
        if _step_names(sample) != steps[sample["variant"]]:
            yield "another boundary: its interval holds other steps"

    kept, excluded, seen = {}, {}, set()
    for line, sample in ordered.items():
        identity = digest(sample)
        if reason := "a copy of an earlier line" if identity in seen else next(reasons(sample), ""):
            excluded[line] = reason
        else:
            kept[line] = sample
        seen.add(identity)
    return Selected(reference, _variants(reference, alike, choice.baseline), kept, excluded)


def _variants(reference: Sample, alike: Sequence[Sample], baseline: str) -> list[str]:
    declared = reference.get("campaign", {}).get("variants", [])
    names = [*(declared if len(declared) > 1 else ()), *(sample["variant"] for sample in alike)]
    if baseline and baseline not in names:
        hint = did_you_mean(baseline, names) or f"the variants are {', '.join(sorted(set(names)))}"
        raise Refusal(Finding("measure/no-variant", f"no variant is named '{baseline}'", hint=hint))
    return list(dict.fromkeys([baseline, *names] if baseline else names))


def _job(sample: Sample) -> tuple[Any, ...]:
    return tuple(sample["github"][key] for key in ("repository", "run", "job"))


def _step_names(sample: Sample) -> list[str]:
    return [step.get("name", "") for step in sample["boundaries"].get("steps", ())]


def _unwanted(sample: Sample, choice: Choice) -> Iterator[str]:
    harness = sample["harness"].get("sha256", "")
    if choice.campaign and sample.get("campaign", {}).get("id") != choice.campaign:
        yield "another campaign"
    if choice.lane and sample["tree"]["lane"] != choice.lane:
        yield f"another lane: {sample['tree']['lane']}"
    if choice.harnesses and not harness.startswith(tuple(choice.harnesses)):
        yield f"another harness: {harness[:12] or 'unknown'}"
    if choice.runner not in sample["runner"]["class"]:
        yield f"another runner class: {sample['runner']['class']}"


def _unusable(sample: Sample, boundary: str) -> Iterator[str]:
    if sample["status"] != "passed":
        yield ": ".join(filter(None, [sample["status"].replace("-", " "), sample.get("reason")]))
    if sample.get("warmup"):
        yield "a warm-up"
    if "contradiction" in sample["cache"]:
        yield sample["cache"]["contradiction"]
    seconds = sample["boundaries"].get(boundary, {}).get("seconds")
    if seconds is None:
        yield f"its {boundary} was not measured"
    elif seconds < 1e-6:
        yield f"its {boundary} is too short for its clock"
    if "sha256" not in sample["harness"]:
        yield "its harness is unknown"


def _unlike(sample: Sample, reference: Sample, choice: Choice) -> Iterator[str]:
    harness = sample["harness"].get("sha256", "")
    if not choice.harnesses and harness != reference["harness"].get("sha256", ""):
        yield f"another harness: {harness[:12]}"
    if sample["runner"]["class"] != reference["runner"]["class"]:
        yield f"another runner class: {sample['runner']['class']}"
