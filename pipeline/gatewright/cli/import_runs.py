"""`gatewright import`: GitHub Actions runs as samples."""

import argparse
import os
import re
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

from gatewright.engine.project import find_root
from gatewright.kinds.measure import cohort, github, log
from gatewright.kinds.measure.imported import Importer
from gatewright.model.findings import Finding, Refusal
from gatewright.model.units import plural
from gatewright.report.markup import plain
from gatewright.workspace import git

DAYS = 90


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("task", help="the samples go to measurements/TASK.jsonl")
    add("--workflow", required=True, metavar="FILE", help="such as ci.yml")
    add(
        "--job",
        required=True,
        action="append",
        metavar="[VARIANT=]JOB",
        help="one for each variant, baseline first",
    )
    add("--step", required=True, action="append", metavar="GLOB", help="steps of the interval")
    add("--prepare", action="append", default=[], metavar="GLOB", help="steps to time apart")
    add("--repo", metavar="OWNER/NAME", help="default: $GITHUB_REPOSITORY, or the origin's")
    add("--api", metavar="URL", help="a GHES server (default: $GITHUB_API_URL, or github.com)")
    add("--since", type=date, metavar="DATE", help=f"default: {DAYS} days before --until")
    add("--until", type=end_date, metavar="DATE", help="inclusive (default: now)")
    add("--branch", help="only this branch's runs")
    add("--event", help="only the runs that this event started")
    add("--main", metavar="REF", help="for ancestry (default: the default branch)")


def date(text: str) -> datetime:
    moment = datetime.fromisoformat(text).replace(microsecond=0)
    if not 1970 <= moment.year < 9999:
        raise ValueError(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def end_date(text: str) -> datetime:
    return date(text) + timedelta(seconds=86399 if len(text) <= len("2027-01-31") else 0)


def run(options: argparse.Namespace) -> int:
    root, shown = Path(find_root()), log.path_of(options.task)
    api = github.api_url(options.api or os.environ.get("GITHUB_API_URL") or github.PUBLIC)
    client = github.Client(api, _repository(options, root), github.token_for(api, os.environ), _say)
    main = cohort.freeze_main(root, options.main)
    importer = Importer(client, root, main, _variants(options.job), options.step, options.prepare)
    importer.remember(log.read(root / shown, shown).values())
    statuses: Counter[str] = Counter()
    try:
        _import(options, importer, root / shown, statuses)
    except Refusal as refusal:
        _say(str(refusal))
        return 1
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        message = f"the server's answer is not as GitHub describes it: {error!r}"
        _say(str(Finding("import/answer", message, hint="check --api")))
        return 1
    finally:
        counted = "".join(f", {count} {status}" for status, count in statuses.most_common())
        print(f"{shown}: {plural(statuses.total(), 'new sample')}{counted}")
    return 0


def _import(
    options: argparse.Namespace, importer: Importer, path: Path, statuses: Counter[str]
) -> None:
    until = options.until or datetime.now(UTC).replace(microsecond=0)
    since = options.since or until - timedelta(days=DAYS)
    filters = log.present({"branch": options.branch, "event": options.event})
    workflow = quote(os.path.basename(options.workflow))
    runs = list(importer.client.runs(workflow, since, until, **filters))
    # Nothing is written until the names are seen to be right: a typo would fill the log with
    # samples that never reached their steps.
    waiting: list[log.Sample] = []
    for done, one in enumerate(reversed(runs)):
        if sys.stderr.isatty():
            print(f"run {done + 1} of {len(runs)}", end="\r", file=sys.stderr)
        waiting += importer.samples(one)
        if waiting and not importer.unconfirmed():
            log.append(path, waiting)
            statuses.update(sample["status"] for sample in waiting)
            waiting = []
    if not runs:
        message = f"{options.workflow} has no runs from {since:%Y-%m-%d} to {until:%Y-%m-%d}"
        raise Refusal(Finding("import/no-runs", message, hint="widen --since, or drop a filter"))
    if unconfirmed := importer.unconfirmed():
        raise Refusal(*(_never_ran(job, importer.met) for job in unconfirmed))


def _never_ran(job: str, met: dict[str, set[str]]) -> Finding:
    if job in met:
        hint = f"the steps are: {'; '.join(sorted(met[job]))}"
        return Finding("import/no-step", f"'{job}' ran no step that matches --step", hint=hint)
    hint = f"the jobs are: {'; '.join(sorted(met)) or 'not finished yet'}"
    return Finding("import/no-job", f"no job named '{job}' ran", hint=hint)


def _say(text: str) -> None:
    print(plain(text), file=sys.stderr)


def _repository(options: argparse.Namespace, root: Path) -> str:
    origin = git.ask(root, "remote", "get-url", "origin") or ""
    remote = re.search(r"[:@].*?([\w.-]+/[\w.-]+?)(?:\.git)?/?$", origin)
    name = options.repo or os.environ.get("GITHUB_REPOSITORY") or (remote[1] if remote else "")
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        raise Refusal(Finding("import/usage", "name the repository with --repo OWNER/NAME"))
    return name


def _variants(jobs: list[str]) -> dict[str, str]:
    named = (re.fullmatch(r"([\w.-]+)=(.+)", job) for job in jobs)
    variants = {m[1] if m else job: m[2] if m else job for m, job in zip(named, jobs, strict=True)}
    if len(set(variants.values())) < len(jobs):
        raise Refusal(Finding("import/usage", "two --job options name the same variant or job"))
    return variants
