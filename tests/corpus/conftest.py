import pytest

SAME = "def a(text):\n    return text\n\nb = a\n"


@pytest.fixture
def corpus(project):
    """Writes cases, `sides.py` with the functions a and b, and a task `t` that compares them."""

    def build(cases=("x",), code=SAME, a=None, b=None, **settings):
        if not isinstance(cases, dict):
            cases = {f"cases/{n}.txt": case for n, case in enumerate(cases)}
        project.write({path: c.encode() if isinstance(c, str) else c for path, c in cases.items()})
        project.write("sides.py", code)
        sides = {}
        for name, side in (("a", a or {}), ("b", b or {})):
            own = side.keys() & {"call", "serve", "run", "golden"}
            sides[name] = side if own else {"call": f"sides.py:{name}", **side}
        settings["cases"] = settings.pop("source", "cases")
        project.manifest({"t": {"uses": "corpus", "sides": sides, **settings}})
        return project

    return build
