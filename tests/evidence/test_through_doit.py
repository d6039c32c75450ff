"""What these gates rely on the engine for: fresh reports, the environment and reuse."""

import json


def test_coverage_follows_the_source_the_environment_and_the_clone(project):
    project.write({"m.py": "def f():\n    return 1\n", "t.py": "import m\nm.f()\n"})
    project.write(".gitignore", "out\n.coverage\n__pycache__\n.doit*\n")
    project.env = {k: v for k, v in project.env.items() if not k.startswith("COVERAGE")}
    project.manifest(
        """
        test:
          run: coverage run t.py && coverage lcov -o out/r
          reports: {coverage: out/r}
        cov: {uses: coverage, from: test, floor: 100, patch: 100, override: MIN}
        """
    )
    commit = project.commit()
    assert project.doit("ci").code == 0
    assert json.loads(project.read(".gatewright/out/cov/ledger.json"))["commit"] == commit
    project.write("m.py", "def f():\n    return 1\ndef g():\n    return 2\n")
    result = project.doit("ci", MIN="50")
    assert result.code == 1
    assert "m.py:4" in result.out and "coverage/floor" not in result.out
    assert "coverage/floor" in project.doit("ci").out


def test_a_report_from_an_earlier_run_is_no_evidence(project):
    project.write({"a.py": "x\n", "out/r": "SF:a.py\nDA:1,1\nend_of_record\n"})
    project.manifest(
        """
        test: {run: "true", reports: {coverage: out/r}}
        cov: {uses: coverage, from: test, floor: 100}
        """
    )
    result = project.doit("ci")
    assert result.code == 1
    assert "cov" not in result.having("passed")


def test_gates_are_reused_until_what_they_read_changes(project):
    project.write(
        {"app/top.py": "from . import low", "app/low.py": "", "a.png": "x", "A.md": "a.png"}
    )
    project.write("r.xml", '<testsuite><testcase classname="F" name="a"/></testsuite>')
    project.manifest(
        """
        layers: {uses: layers, python: app, order: [top, low]}
        assets: {uses: catalog, files: "*.png", listed_in: A.md}
        link: {uses: features, unset: PYO3_BUILD}
        tck: {uses: conformance, command: cp r.xml $JUNIT; exit 1, ledger: m.yaml}
        """
    )
    assert project.gatewright("accept", "tck").code == 0
    project.commit()
    assert project.doit("ci").code == 0
    assert project.doit("ci").ran == []
    project.write({"app/low.py": "from . import top", "b.png": "x"})
    project.write("r.xml", project.read("r.xml").replace('"a"', '"b"'))
    assert project.doit("ci", PYO3_BUILD="0").having("failed") == [
        "assets",
        "layers",
        "link",
        "tck",
    ]
