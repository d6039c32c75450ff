"""`gatewright graph`, `schema`, `inventory` and `accept`."""

import json


def test_graph(project):
    project.write('t/a"b')
    project.manifest("""
        build: x
        test: {run: x, needs: build, each: t/*}
        late: {run: x, after: test, manual: true}
    """)
    assert project.gatewright("graph").out.splitlines() == [
        "ci",
        "├── build",
        '└── test:t/a"b',
        "    └── build",
        "late (manual)",
        "└── test (after)",
        '    └── test:t/a"b (see above)',
    ]
    assert (
        '  t1["test:t/a#34;b"]\n' in project.gatewright("graph", "test", "--format", "mermaid").out
    )
    assert '  "build" -> "test:t/a\\"b";' in project.gatewright("graph", "--format", "dot").out


def test_schema_and_usage_errors(project):
    assert "tasks" in json.loads(project.gatewright("schema").out)["properties"]
    assert "items" in json.loads(project.gatewright("schema", "ledgers/surface").out)["properties"]
    assert project.gatewright("nonsense").code == 3


def test_inventory_and_accept(project):
    project.write("lib/__init__.py", "def f(): pass\n")
    project.manifest(
        {"api": {"uses": "surface", "python": "lib", "ledger": "api.yaml"}, "plain": "true"}
    )
    assert project.gatewright("inventory", "api").out == "lib.f\n"
    project.gatewright("accept", "api")
    assert "lib.f" in project.read("api.yaml")
    result = project.gatewright("accept", "plain")
    assert result.code == 3 and "these have: api" in result.out
    project.write("lib/__init__.py", "def f(:\n")
    assert project.gatewright("inventory", "api").code == 1
