"""Measure tasks, and samples made to order."""

import json

from gatewright.kinds.measure import log
from gatewright.model.canonical import sha256

LOG = "measurements/measure.jsonl"
HARNESS = sha256(b"harness")


def declare(project, variants=None, **settings):
    variants = variants or {"a": "true", "b": "true"}
    task = {"uses": "measure", "variants": variants, "samples": 1, "warmups": 0} | settings
    project.manifest({"measure": task})


def samples(project):
    """Reading them holds each to the contract."""
    return list(log.read(project.root / LOG, LOG).values())


def cohort(project, lanes):
    entries = [{"measured_sha": sha, "lane": lane} for sha, lane in lanes.items()]
    project.write("manifests/cohort.json", json.dumps(entries, indent=1))
    return "manifests/cohort.json"


def sample(variant="a", seconds=1.0, round=1, commit=1, compilation="empty", **parts):
    return {
        "version": 1,
        "variant": variant,
        "status": "passed",
        "started": "2027-01-01T00:00:00Z",
        "campaign": {"id": "first", "variants": ["a", "b"]},
        "round": round,
        "boundaries": {"interval": {"seconds": seconds}, "job": {"seconds": seconds + 10}},
        "cache": {"compilation": {"state": compilation}, "test_results": {"state": "empty"}},
        "tree": {"sha": f"{commit:x}" * 40, "lane": "main-history"},
        "ancestry": {"ancestor": "yes"},
        "harness": {"sha256": HARNESS},
        "runner": {"class": "small"},
    } | parts


def rounds(count, a=1.0, b=2.0, **parts):
    times = {"a": a, "b": b}
    return [
        sample(name, seconds + n / 100, n + 1, **parts)
        for n in range(count)
        for name, seconds in times.items()
    ]
