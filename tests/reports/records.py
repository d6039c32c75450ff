"""Run records to draw, each held to the contract."""

import random

import jsonschema

from gatewright.model.contracts import contract

MARKUP = (
    "</script><script>window.owned=1</script><img src=x onerror=window.owned=1><!-- "
    "]]> &amp; \"q\" 'a' `tick` ``` | *b* _i_ [l](x) $x$ 100%0A ::error::x ##[error]y é 日本"
)


def record(tasks, status=None, **more):
    failed = any(task["status"] == "failed" for task in tasks.values())
    made = {
        "version": 1,
        "gatewright": "0.1.0",
        "status": status or ("failed" if failed else "passed"),
        "started": "2027-01-31T12:00:00Z",
        "selected": ["ci"],
        "tasks": tasks,
        **more,
    }
    jsonschema.Draft202012Validator(contract("records/run")).validate(made)
    return made


def task(status="passed", **more):
    return {"status": status, **more}


def finding(message, path=None, line=0, code="gate/fault", **more):
    place = {"location": {"path": path, "line": line}} if path else {}
    return {"code": code, "message": message, **place, **more}


def every_status():
    """The critical path is build, test: `docs` is slower than either, but not than both."""
    failures = [
        finding("test_rank: 2 != 3", "tests/test_rank.py", 7, "test/failed", detail="E  2 != 3")
    ]
    table = {"title": "By file", "columns": ["File", "Lines"], "rows": [["a.py", 9], ["b.py", 10]]}
    tasks = {
        "fmt": task("reused", seconds=0.001, saved=70, fingerprint="f" * 64, key="observed"),
        "build": task(start=0, seconds=4, reason="src/a.py changed"),
        "docs": task(start=0, seconds=6, notes=["12 pages"], tables=[table], checks=12),
        "test": task(
            "failed",
            needs=["build"],
            start=4,
            seconds=3,
            exit=1,
            line=5,
            tests={"passed": 40, "failed": 1, "skipped": 0},
            findings=failures,
            log=".gatewright/logs/test.log",
        ),
        "lint": task("failed", start=6, seconds=0.5, exit=2, line=3, log=".gatewright/logs/lint"),
        "wheel": task("blocked", needs=["test", "build"], reason="test failed"),
        "wasm": task("pending", pending="no threads yet", start=6.5, seconds=0.2, exit=1),
        "fuzz": task("cancelled"),
        "bench": task("unselected"),
        "ci": task("blocked", group=True, needs=["fmt", "docs", "lint", "wheel", "wasm", "fuzz"]),
    }
    return record(tasks, seconds=7.1, commit="0123456789" * 4, dirty=True, jobs=2)


def all_markup(text=MARKUP):
    """`text` in every place where a user's words can land."""
    table = {"title": text, "columns": [text], "rows": [[text]]}
    faults = [
        finding(text, text, 3, code, hint=text, detail=text) for code in (text, "test/failed")
    ]
    shared = {"reason": text, "kind": text, "worker": text, "start": 0, "seconds": 1}
    tasks = {
        text: task(
            "failed",
            findings=faults,
            notes=[text],
            tables=[table],
            facts={text: text},
            log=".gatewright/logs/markup.log",
            **shared,
        ),
        "__proto__": task("pending", needs=[text], pending=text, **shared),
    }
    return record(tasks, findings=faults[:1], warnings=[text], base=text, args=[text])


def large(count, seed=1):
    """Layers of tasks that need a few from the layer before; one in a hundred fails."""
    rng, tasks = random.Random(seed), {}
    layers = [[f"{kind}:p{n}" for n in range(count // 3)] for kind in ("build", "test", "pack")]
    clocks = [0.0] * 8
    for before, layer in zip([[], *layers], layers, strict=False):
        for name in layer:
            needs, seconds = rng.sample(before, min(2, len(before))), rng.uniform(0.1, 3)
            if any(tasks[need]["status"] in ("failed", "blocked") for need in needs):
                tasks[name] = task("blocked")
            elif rng.random() < 0.5:
                tasks[name] = task("reused", seconds=0.001, saved=seconds)
            else:
                clocks.sort()
                status = "failed" if rng.random() < 0.02 else "passed"
                tasks[name] = task(status, start=clocks[0], seconds=seconds)
                clocks[0] += seconds
            tasks[name] |= {"needs": needs} if needs else {}
    return record(tasks, seconds=max(clocks), jobs=8)


def noise(rng):
    """Short text made of whatever means something to one of the formats."""
    parts = [
        *"<>&\"'`|\\*_#%:,[]~$ \t\n\r\0\x0b\x85\u2028\udcff\uffffaé",
        *["```", "\x1b[31m", "\x1b", "%0A", "\n::error::x", "##[error]", "</details>", "<!--"],
    ]
    return "".join(rng.choices(parts, k=rng.randint(1, 12)))
