"""Runs a campaign, and judges the samples that belong to it."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping

from gatewright.kinds import arguments
from gatewright.kinds.context import Context, Settings, listed
from gatewright.kinds.measure import budget, campaign, cohort, log, tables
from gatewright.kinds.measure.comparison import compare
from gatewright.kinds.measure.log import Sample
from gatewright.kinds.measure.selection import Choice
from gatewright.model.checks import Check, Fact, Note, Passed
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.units import plural
from gatewright.workspace import globs

_HINTS = {
    "failed": "it ran in a new checkout, without ignored files; `prepare` can make them",
    "timed-out": "mend it, or raise `case_timeout`",
    "collector-failed": "mend `tools` or `caches`",
    "cache-state": "declare the folders that the steps really use, inside the checkout; "
    "a warm sample needs a warm-up, and `prepare` must not fill a cold one's cache",
}


def _sample_count(text: str) -> int:
    if not 1 <= (count := arguments.whole(text)) <= 10_000:
        raise ValueError("a number from 1 to 10000")
    return count


_SAMPLES = arguments.Flag("--samples N", "take this many, in place of `samples`", _sample_count)
_FRESH = arguments.Flag("--fresh", "start a new campaign, and resume no interrupted one")


def check(settings: Settings, context: Context) -> Iterator[Check]:
    given = arguments.parse(context, _SAMPLES, _FRESH)
    if faults := list(_faults(settings, context)):
        raise Refusal(*faults)
    shown = log.path_of(context.task.name)
    path = context.root / shown
    earlier = list(log.read(path, shown).values())
    samples = given.get("samples", int(settings["samples"]))
    plan = campaign.plan(settings, context, [] if "fresh" in given else earlier, samples)
    labels = list(cohort.mislabelled(list(plan.trees.values()), list(plan.ancestry.values())))
    yield from labels
    if any(finding.code == "measure/not-an-ancestor" for finding in labels):
        return
    if kept := plan.total - len(plan.todo):
        yield Note(f"resumed campaign {plan.id}, which had {kept} of {plan.total} samples")
    for fix in {answer["fix"] for answer in plan.ancestry.values() if "fix" in answer}:
        yield Note(f"ancestry is unknown: {fix}")

    tails, left = {}, len(plan.todo)
    for sample, tail in campaign.run(plan, settings, context):
        log.append(path, [sample])
        tails[sample["variant"], sample.get("reason", "")] = tail
        left -= "round" in sample and sample["status"] != "cancelled"
    if left:
        message = f"interrupted with {plural(left, 'sample')} of {plan.total} still to take"
        yield Finding("measure/interrupted", message, Location(shown), "run it again to resume")
        return
    lines = log.read(path, shown).items()
    own = {n: sample for n, sample in lines if sample.get("campaign", {}).get("id") == plan.id}
    yield from _failures(own, tails, shown)
    yield from _results(own, plan, settings, context)


def _faults(settings: Settings, context: Context) -> Iterator[Finding]:
    def fault(message: str, hint: str, *keys: str) -> Finding:
        return Finding("measure/settings", message, context.where(*keys), hint)

    if "state" in settings and not settings["caches"].get("compilation"):
        hint = "add `caches: {compilation: PATH}`"
        yield fault("cold and warm cannot be observed without a compilation cache", hint, "state")
    if "budget" in settings and len(settings["variants"]) < 2:
        yield fault("a budget is a ratio, and there is one variant", "add a baseline", "budget")
    commands = [
        *settings["variants"].values(),
        *settings["tools"].values(),
        settings.get("prepare"),
    ]
    if any("\0" in command for written in commands for command in listed(written)):
        yield fault("a command cannot hold a NUL character", "remove it")
    for kind, paths in settings["caches"].items():
        for path in listed(paths):
            if globs.rooted(path, context.task.dir) in (".", "*", "**", context.task.dir):
                message = f"'{path}' is all of the sources, not a cache"
                yield fault(message, "name the cache's own folder", "caches", kind)


def _failures(
    samples: Mapping[int, Sample], tails: Mapping[tuple[str, str], str], shown: str
) -> Iterator[Check]:
    groups = defaultdict(list)
    for line, sample in samples.items():
        if sample["status"] not in ("passed", "cancelled"):
            groups[sample["status"], sample["variant"], sample.get("reason", "")].append(line)
        elif sample["status"] == "passed" and "contradiction" in sample["cache"]:
            groups["cache-state", sample["variant"], sample["cache"]["contradiction"]].append(line)
        elif sample["status"] == "passed" and "round" in sample:
            yield Passed()
    for (what, variant, reason), lines in groups.items():
        commits = list(dict.fromkeys(samples[line]["tree"]["sha"][:7] for line in lines))
        at = ", ".join(commits) if len(commits) <= 3 else plural(len(commits), "commit")
        message = f"{variant}: {reason} ({plural(len(lines), 'run')} at {at})"
        where, detail = Location(shown, lines[0]), tails.get((variant, reason), "")
        yield Finding(f"measure/{what}", message, where, _HINTS[what], detail)


def _results(
    samples: Mapping[int, Sample], plan: campaign.Campaign, settings: Settings, context: Context
) -> Iterator[Check]:
    comparison = compare(context.task.name, samples, Choice())
    yield from map(Note, [*tables.verdicts(comparison), *comparison["cautions"]])
    command = shlex.join(["gatewright", "compare", context.task.name, "--campaign", plan.id])
    yield Note(f"`{command}` shows the timings")
    for group in comparison["groups"]:
        yield tables.timings(group)
        if "cohort" in settings:
            yield from tables.commits(group, comparison["baseline"])
    yield from tables.exclusions(comparison["excluded"])
    yield Fact("campaign", plan.id)
    yield Fact("comparison", comparison)
    if "budget" in settings:
        yield from budget.judge(settings["budget"], comparison, context)
