"""GitHub Actions runs as samples."""

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gatewright.kinds.measure import caches, cohort, jobs, log, recording
from gatewright.kinds.measure.github import Client, Unavailable
from gatewright.kinds.measure.jobs import Json
from gatewright.kinds.measure.log import Sample
from gatewright.model.canonical import digest, sha256
from gatewright.model.findings import Finding, Refusal

_MERGING = ("pull_request", "pull_request_review", "pull_request_review_comment")


@dataclass
class Importer:
    client: Client
    root: Path
    main_sha: str | None
    variants: Mapping[str, str]  # each one's job
    steps: Sequence[str]
    prepare: Sequence[str]
    # The names of all jobs and steps that were met, for a hint when nothing matches.
    met: dict[str, set[str]] = field(default_factory=dict)
    _executions: set[tuple[Any, ...]] = field(default_factory=set)
    _attempts: set[tuple[Any, ...]] = field(default_factory=set)
    _confirmed: set[str] = field(default_factory=set)
    _harnesses: dict[tuple[str, str], str | None] = field(default_factory=dict)
    _annotations_readable: bool = True

    @property
    def _id(self) -> str:
        return f"import-{digest([self.client.repository.lower(), self.steps, self.prepare])[:8]}"

    def remember(self, samples: Iterable[Sample]) -> None:
        """These are in the log, and will be neither fetched nor added again."""
        for sample in samples:
            if "github" in sample and sample.get("campaign", {}).get("id") == self._id:
                job = sample["github"]["run"], sample["variant"]
                self._executions.add((*job, sample["started"]))
                self._attempts.add((*job, sample["github"]["attempt"]))
                if "steps" in sample["boundaries"]:
                    self._confirmed.add(sample["variant"])

    def unconfirmed(self) -> list[str]:
        """The chosen jobs that have not yet been seen to run one of the chosen steps."""
        return [job for name, job in self.variants.items() if name not in self._confirmed]

    def samples(self, run: Json) -> Iterator[Sample]:
        """Each execution of a chosen job, once: a re-run also lists the jobs that it kept."""
        latest = run.get("run_attempt", 1)
        for attempt in range(1, latest + 1):
            if all((run["id"], name, attempt) in self._attempts for name in self.variants):
                continue
            path = f"actions/runs/{run['id']}/attempts/{attempt}"
            state = run if attempt == latest else self.client.get(path)
            if state["status"] != "completed":
                continue
            for job in self.client.listing(f"{path}/jobs", "jobs"):
                steps = self.met.setdefault(job["name"], set())
                steps.update(step["name"] for step in job.get("steps") or ())
                if job["conclusion"] in (None, "skipped"):
                    continue
                started = log.timestamp(
                    datetime.fromisoformat(job["started_at"] or run["created_at"])
                )
                for name in (name for name, of in self.variants.items() if of == job["name"]):
                    if (run["id"], name, started) not in self._executions:
                        sample = self._sample(state, attempt, job, name, started)
                        self.remember([sample])
                        yield sample

    def _sample(self, run: Json, attempt: int, job: Json, variant: str, started: str) -> Sample:
        recorded = self._recorded(job)
        sha = recorded["tree"]["sha"] if recorded else run["head_sha"]
        merged = run["event"] in _MERGING and not recorded
        ancestry = cohort.ancestry(self.root, sha, self.main_sha)
        lanes = {"yes": cohort.MAIN_HISTORY, "no": "branch", "unknown": "unknown"}
        lane = "pull-request" if merged else lanes[ancestry["ancestor"]]
        source = {"repository": self.client.repository, "run": run["id"], "attempt": attempt}
        sample = jobs.outcome(job, run["conclusion"] == "cancelled", self.steps, self.prepare) | {
            "version": 1,
            "variant": variant,
            "started": started,
            "campaign": {"id": self._id, "variants": list(self.variants)},
            "cache": recorded.get("cache", caches.UNKNOWN),
            "tree": log.present({"sha": sha, "lane": lane, "merged": merged or None}),
            "ancestry": ancestry,
            "harness": self._harness(
                run, recorded.get("harness", {}).get("commit", run["head_sha"])
            ),
            "runner": {"class": f"GitHub Actions: {', '.join(sorted(job['labels']))}"},
            "github": source | {"job": job["name"], "event": run["event"]},
        }
        if not log.is_valid(sample):
            message = f"GitHub's answer for run {run['id']} makes no valid sample"
            raise Refusal(Finding("import/answer", message))
        return sample

    def _recorded(self, job: Json) -> dict[str, Any]:
        path = f"check-runs/{job['check_run_url'].rpartition('/')[2]}/annotations"
        try:
            notes = list(self.client.listing(path)) if self._annotations_readable else []
        except Unavailable:
            self.client.say("annotations cannot be read, so cache states stay unknown")
            self._annotations_readable, notes = False, []
        return recording.find(notes)

    def _harness(self, run: Json, commit: str) -> dict[str, Any]:
        path = run["path"].partition("@")[0]
        path = path[max(0, path.find(".github/")) :]
        if (commit, path) not in self._harnesses:
            found = cohort.file_sha256(self.root, commit, path)
            if not found:
                with suppress(Unavailable):
                    answer = self.client.get(f"contents/{quote(path)}", ref=commit)
                    found = sha256(base64.b64decode(answer["content"]))
            self._harnesses[commit, path] = found
        found = self._harnesses[commit, path]
        return log.present({"commit": commit, "file": path, "sha256": found, "file_sha256": found})
