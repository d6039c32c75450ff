"""A campaign: every variant, at every commit, in every state, in balanced order."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from gatewright.kinds.context import Context, Settings, listed
from gatewright.kinds.measure import checkout, cohort, isolation, log, provenance, schedule
from gatewright.kinds.measure.caches import remove
from gatewright.kinds.measure.log import Sample
from gatewright.kinds.measure.sampler import Sampler
from gatewright.kinds.measure.schedule import Slot
from gatewright.kinds.measure.stopwatch import Stopwatch
from gatewright.model.canonical import digest
from gatewright.model.findings import Finding, Refusal
from gatewright.model.units import seconds
from gatewright.workspace import signals

MAX_SAMPLES = 20_000  # which the log's limit has room for


@dataclass(frozen=True)
class Campaign:
    trees: dict[str, cohort.Tree]
    ancestry: dict[str, dict[str, str]]
    runner: dict[str, Any]
    shared: Sample  # what all its samples have in common
    total: int
    todo: list[Slot]

    @property
    def id(self) -> str:
        return str(self.shared["campaign"]["id"])


def plan(settings: Settings, context: Context, earlier: Sequence[Sample], count: int) -> Campaign:
    """A new campaign, or the rest of the last one with the same plan if it was interrupted."""
    trees = {tree.sha: tree for tree in cohort.of_task(settings, context)}
    harness, runner = provenance.harness(settings, context), provenance.runner()
    variants, states = list(settings["variants"]), listed(settings.get("state")) or [""]
    described = [tree.to_json() for tree in trees.values()]
    key = digest([harness["sha256"], runner["class"], described, variants, states, count])
    if (size := len(trees) * len(states) * count * len(variants)) > MAX_SAMPLES:
        message = f"this campaign has {size:,} samples, and the limit is {MAX_SAMPLES:,}"
        raise Refusal(Finding("measure/too-large", message, context.where(), "lower `samples`"))
    slots = list(schedule.slots(list(trees), states, count, variants))

    same = [sample for sample in earlier if sample.get("campaign", {}).get("plan") == key]
    last = [sample for sample in same if sample["campaign"]["id"] == same[-1]["campaign"]["id"]]
    done = set(map(_slot, (sample for sample in last if sample["status"] != "cancelled")))
    todo = [slot for slot in slots if slot not in done]
    if last and todo:
        name, main = last[0]["campaign"]["id"], last[0]["ancestry"].get("main_sha")
    else:
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
        todo, main = slots, None
    main = main or cohort.freeze_main(context.root, settings.get("main"))
    shared = {
        "version": 1,
        "campaign": {"id": name, "plan": key, "variants": variants},
        "harness": harness,
        "env": provenance.declared_env(context),
        "cohort_sha256": digest(cohort.records(trees.values())) if "cohort" in settings else None,
    }
    ancestry = {sha: cohort.ancestry(context.root, sha, main) for sha in trees}
    return Campaign(trees, ancestry, runner, log.present(shared), len(slots), todo)


def _slot(sample: Sample) -> Slot:
    asked = sample["cache"].get("asked", "")
    return Slot(sample["tree"]["sha"], asked, sample.get("round", 0), sample["variant"])


def run(campaign: Campaign, settings: Settings, context: Context) -> Iterator[tuple[Sample, str]]:
    """Each sample as it is taken, with the end of a failed command's output."""
    limit = settings.get("case_timeout")
    stopwatch = Stopwatch(seconds(limit) if limit else None)
    by_commit = {
        sha: _with_warmups(list(slots), int(settings["warmups"]))
        for sha, slots in groupby(campaign.todo, lambda slot: slot.sha)
    }
    done = campaign.total - len(campaign.todo)
    with checkout.yard(context) as yard, signals.handling(stopwatch.cancel):
        # Copied once, so that an edit during the campaign cannot change the harness.
        files = provenance.harness_files(settings, context)
        checkout.copy(context.root, yard / "harness", files)
        for sha, slots in by_commit.items():
            context.progress(done, campaign.total, f"checking out {sha[:7]}")
            samplers = _samplers(context, stopwatch, sha, yard, files)
            for slot in slots:
                if stopwatch.cancelled:
                    return
                words = slot.variant, slot.state if slot.round else "warm-up", sha[:7]
                context.progress(done, campaign.total, " ".join(filter(None, words)))
                output, failed = yard / "output", yard / "output.failed"
                failed.unlink(missing_ok=True)
                sample = samplers[slot.variant].take(slot.state, output, campaign.runner)
                sample |= {"round": slot.round} if slot.round else {"warmup": True}
                sample |= {
                    "tree": campaign.trees[sha].to_json(),
                    "ancestry": campaign.ancestry[sha],
                }
                done += bool(slot.round)
                tail = failed.read_text(errors="replace") if failed.exists() else ""
                yield campaign.shared | sample, tail


def _with_warmups(slots: list[Slot], count: int) -> list[Slot]:
    """Round 0. Checkouts are new even when a campaign resumes, so it warms up again."""
    variants = list(dict.fromkeys(slot.variant for slot in slots))
    return [Slot(slots[0].sha, "", 0, name) for name in variants * count] + slots


def _samplers(
    context: Context, stopwatch: Stopwatch, sha: str, yard: Path, harness: Iterable[str]
) -> dict[str, Sampler]:
    """A checkout for each variant, so that none finds a cache that another filled."""
    samplers, imports = {}, isolation.import_folders(context, yard)
    for index, variant in enumerate(context.task.settings["variants"]):
        folder = yard / f"{index:02}"  # of equal length: a path's length can change a timing
        remove(folder)
        root = checkout.make(context.root, sha, folder, "cohort" not in context.task.settings)
        checkout.copy(yard / "harness", root, harness)
        if not (root / context.task.dir).is_dir():
            message = f"{sha[:12]} has no folder {context.task.dir}"
            raise Refusal(Finding("measure/no-folder", message, context.where("dir")))
        env = isolation.environment(context, root, imports)
        samplers[variant] = Sampler(context, stopwatch, variant, root, env)
    return samplers
