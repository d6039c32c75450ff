"""The recipes and servers in the docs, run as they are written there."""

import json
import re

import pytest

from harness import REPOSITORY, codes, require


def install(project, page, task=None):
    """Write the page's files, which start with their name, and the manifest that has `task`."""
    blocks = re.findall(r"```\w+\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.DOTALL)
    for block in blocks:
        if name := re.match(r"(?:#|//) (\w+\.\w+)\n", block):
            project.write(name[1], block)
        elif block.startswith(f"tasks:\n  {task}:"):
            project.manifest(block.removeprefix("tasks:\n"))


ENGINE = """
    def traverse(edges, hops, provider):
        index = {}
        for source, target in edges:
            index.setdefault(source, []).append(target)
        if provider == "index":
            index = {source: KEEP(targets) for source, targets in index.items()}
        return [[a, c] for a, b in reversed(edges) for c in index.get(b, [])]
"""


def test_three_way_oracle(project):
    install(project, "corpus-recipes.md", "traversal")
    graphs = [[1, 2], [1, 3], [2, 4], [3, 4]], [[7, 8], [1, 2], [2, 3], [2, 3], [5, 6]]
    project.write(
        "tests/graphs.jsonl", "\n".join(json.dumps({"input": {"edges": g}}) for g in graphs)
    )
    project.write("engine.py", ENGINE.replace("KEEP", "list"))
    assert codes(project.gate("traversal")) == []
    project.write("engine.py", ENGINE.replace("KEEP", "frozenset"))
    (finding,) = project.gate("traversal").findings
    assert finding.message == "indexed is the odd one out at $.rows[*]: a list against nothing"
    minimal = json.loads(json.loads(re.search("minimal: (.*)", finding.detail)[1]))
    assert len(minimal["edges"]) <= 3


@pytest.mark.parametrize(
    ("volume", "faces", "path"),
    [(8.000001, 6, None), (8.001, 6, "$.bodies[0].volume"), (8, 7, "$.bodies[0].faces")],
)
def test_golden_corpus_with_tolerance(project, volume, faces, path):
    install(project, "corpus-recipes.md", "parts")
    measure = """
        import json, sys, time
        side = json.load(open(sys.argv[1]))["cube"]
        print(json.dumps({"seconds": time.time(), "bodies": [{"volume": side**3, "faces": 6}]}))
    """
    project.write({"measure.py": measure, "tests/parts/cube/recipe.json": '{"cube": 2.0}'})
    measured = {"bodies": [{"volume": volume, "faces": faces}]}
    project.write("tests/parts/cube/measured.json", json.dumps(measured))
    findings = project.gate("parts").findings
    assert [f.detail.splitlines()[1] for f in findings] == ([f"at {path}"] if path else [])


@pytest.mark.parametrize(
    ("used", "mask", "odd"),
    [
        ("real", "mask", None),
        ("True", "mask", "garbage is the odd one out at $.norm"),
        ("real", "[True] * len(mask)", "dense is the odd one out at $.mask[*]"),
    ],
)
def test_clean_against_corrupted_input(project, used, mask, odd):
    install(project, "corpus-recipes.md", "padding")
    tensors = f"""
        def measure(values, mask):
            total = sum(value * value for value, real in zip(values, mask) if {used})
            return {{"norm": total**0.5, "mask": {mask}}}
    """
    vectors = "- input: {values: [0.1, 0.7], width: 4}"
    project.write({"tensors.py": tensors, "tests/vectors.yaml": vectors})
    findings = project.gate("padding", "--no-shrink").findings
    assert [finding.message for finding in findings] == ([odd] if odd else [])


def test_the_python_and_node_servers(corpus):
    require("node")
    cases = ['{"é": [1, "\u2028"]}', "[1,", "[1.0]", "NaN", "9007199254740993", f'"{"x" * 99_999}"']
    sides = {"a": {"serve": "python server.py"}, "b": {"serve": "node server.js"}}
    project = corpus(cases, **sides)
    install(project, "corpus-sides.md")

    def diverging():
        return sorted(f.location.path for f in project.gate("t", "--no-shrink").findings)

    assert diverging() == ["cases/2.txt", "cases/3.txt", "cases/4.txt"]
    corpus(cases, **sides, compare={"tolerance": {"$": {"abs": 0}}})
    assert diverging() == ["cases/3.txt", "cases/4.txt"]
