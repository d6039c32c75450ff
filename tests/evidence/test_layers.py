import json
import random

import pytest

from gatewright.kinds import edges
from gatewright.kinds.edges import Edge
from harness import codes


def crates(project, exclude=(), **graph):
    """Each crate's dependencies: `name`, `dev:name`, or any name that is no crate's."""
    members = json.dumps([name for name in graph if name not in exclude])
    project.write("Cargo.toml", f"[workspace]\nmembers = {members}\nexclude = {list(exclude)}\n")
    for name, needs in graph.items():
        lines = ["[package]", f'name = "{name}"']
        for need in needs.split():
            dev, _, other = need.rpartition(":")
            source = f'path = "../{other}"' if other in graph else 'version = "1"'
            lines += [f"[{dev and 'dev-'}dependencies.{other}]", source]
        project.write(f"{name}/Cargo.toml", "\n".join(lines))


def gate(project, **settings):
    source = {} if settings.keys() & {"python", "npm"} else {"cargo": "."}
    project.manifest({"layers": {"uses": "layers", **source, **settings}})
    return project.gate("layers")


def pair(source, **more):
    return [{"from": source, "reason": "it must build for wasm", **more}]


def test_edges_go_strictly_down(project):
    crates(project, cli="api core", api="core serde", web="core", core="dev:core")
    assert codes(gate(project, order=["cli", ["api", "web"], "core"])) == []
    assert codes(gate(project, order=["cli", ["api", "web", "core"]])) == ["layers/sideways"] * 2
    [finding] = gate(project, order=["cli", "web", "core", "api"]).findings
    assert str(finding).splitlines()[:2] == [
        "api/Cargo.toml:3: api depends on core, which is above it [layers/upward]",
        "  api -> core  api/Cargo.toml:3",
    ]
    assert project.inventory("layers") == ["api", "cli", "core", "web"]


@pytest.mark.parametrize(("exclude", "more"), [([], ["layers/unplaced"]), (["shim"], [])])
def test_a_path_through_an_unlisted_crate_does_not_pass(project, exclude, more):
    crates(project, exclude, api="", core="shim", shim="api dev:serde")
    verdict = gate(project, order=["api", "core"])
    assert codes(verdict) == [*more, "layers/upward"]
    steps = verdict.findings[-1].detail.splitlines()
    assert [step.split()[-1] for step in steps] == ["core/Cargo.toml:3", "shim/Cargo.toml:3"]


@pytest.mark.parametrize(
    "stale",
    [
        {"order": ["api", "gone", "core"]},
        {"order": ["api", "gone-*", "core"]},
        {"exempt": {"gone": "an app"}},
        {"dev_only": "gone"},
        {"outside": {"gone": "api"}},
        {"outside": {"serde": ["core", "gone"]}},
        {"forbid": pair("gone", to="api")},
        {"forbid": pair("core", to="gone")},
        {"allow": pair("core", to="api")},
    ],
)
def test_stale_rows_do_not_go_unnoticed(project, stale):
    crates(project, api="core", core="serde")
    [finding] = gate(project, **{"order": ["api", "core"]} | stale).findings
    assert (finding.code, finding.location.path) == ("layers/stale", "manifests/pipeline.yaml")


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"order": ["a", "a"]}, "layers/duplicate"),
        ({"order": ["a"], "cargo": ".", "npm": "."}, "layers/settings"),
        ({"forbid": pair("a")}, "layers/settings"),
        ({"python": "a"}, "layers/no-members"),
        ({}, "gate/empty"),
    ],
)
def test_settings_that_cannot_work(project, settings, code):
    crates(project, a="")
    assert codes(gate(project, **settings)) == [code]


@pytest.mark.parametrize(
    ("core", "more", "wanted"),
    [
        ("dev:kit", {}, []),
        ("kit", {}, ["layers/dev-only"]),
        ("app", {}, ["layers/upward"]),
        ("dev:ui", {}, ["layers/upward"]),
        ("dev:ui", {"dev": False}, []),
        ("ui", {"allow": pair("core", to="ui")}, []),
        ("egui-wgpu", {}, ["layers/outside"]),
        ("egui-wgpu", {"allow": pair("core", package="egui-wgpu")}, []),
        ("bevy", {}, ["layers/outside"]),
    ],
)
def test_apps_test_kits_and_outside_packages(project, core, more, wanted):
    crates(project, app="ui egui kit", kit="ui", ui="egui", core=core)
    rules = {
        "exempt": {"app": "a binary"},
        "dev_only": "kit",
        "outside": {"egui*": "ui", "bevy": []},
    }
    assert codes(gate(project, order=["ui", "core"], **rules, **more)) == wanted


def test_forbidden_pairs_direct_or_not(project):
    crates(project, wasm="api", api="io dev:criterion", io="tokio")
    [finding] = gate(project, forbid=pair("wasm", package="tokio")).findings
    assert finding.message == "wasm must not depend on package tokio: it must build for wasm"
    assert len(finding.detail.splitlines()) == 3
    assert codes(gate(project, forbid=pair("wasm", to="io"))) == ["layers/forbidden"]
    assert codes(gate(project, forbid=pair("wasm", to="io", direct=True))) == []
    assert codes(gate(project, forbid=pair("wasm", package="criterion"))) == []
    assert codes(gate(project, forbid=pair("*", to="*", direct=True))) == ["layers/forbidden"] * 2


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("import app.cli.main", 1),
        ("import os, app.cli as c", 1),
        ("from app import (\n    core,\n    cli,\n)", 1),
        ("from app.cli.main import *", 1),
        ("from .. import cli", 1),
        ("from ..cli.main import run as go", 1),
        ("from ..cli import _compiled", 1),
        ('x = 1\n\ndef f():\n    """import this\n\n    """\n\n    from ..cli import main', 8),
        ('if TYPE_CHECKING:\n    import app.cli\n"""\nimport\n\n"""', 2),
        ("type X[T] = int\nimport app.cli", 2),
        (b"\xef\xbb\xbf# \xc3\xa9\r\nimport app.cli\r\n", 2),
    ],
)
def test_every_form_of_python_import_is_an_edge(project, source, line):
    innocent = "import cli\nfrom .... import cli\nfrom .. import VERSION\n'import app.cli'"
    project.write(
        {"src/app/__init__.py": "", "src/app/cli/main.py": "", "src/app/core/a.py": innocent}
    )
    assert codes(gate(project, python="src/app", order=["cli", "core"])) == []
    project.write("src/app/core/a.py", source)
    [finding] = project.gate("layers").findings
    assert (finding.code, finding.location[:2]) == ("layers/upward", ("src/app/core/a.py", line))


def test_python_members_by_depth_and_wildcard(project):
    project.write(
        {"app/__init__.py": "", "app/kinds/__init__.py": "", "app/kinds/base.py": "import yaml"}
    )
    project.write(
        {"app/kinds/a.py": "from . import base", "app/kinds/b/x.py": "from .. import base"}
    )
    order = ["kinds.*", "kinds.base"]
    assert codes(gate(project, python="app", order=order, outside={"yaml": "kinds"})) == []
    assert codes(gate(project, python="app", order=order, outside={"yaml.a": []})) == [
        "layers/settings"
    ]
    project.write("app/kinds/b/y.py", "from . import x\nfrom .. import a")
    [finding] = gate(project, python="app", order=order).findings
    assert finding.message == "kinds.b depends on kinds.a, which is in its own layer"
    project.write({"app/kinds/b/y.py": "", "app/__init__.py": "from .kinds import a"})
    assert [f.message for f in project.gate("layers").findings] == ["__init__ is in no layer"]


@pytest.mark.parametrize(("folder", "lead"), [("src", ""), ("src/ns/app", "ns.app.")])
def test_source_roots_and_namespace_packages(project, folder, lead):
    project.write({f"{folder}/top/__init__.py": "", f"{folder}/low.py": f"import {lead}top"})
    assert codes(gate(project, python=folder, order=["top", "low"])) == ["layers/upward"]


def test_a_syntax_error_does_not_hide_an_import(project):
    project.write({"app/top.py": "", "app/low.py": "import os\nfrom app import (top\n"})
    [finding] = gate(project, python="app", order=["top", "low"]).findings
    assert finding.location[:2] == ("app/low.py", 2)


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("package.json", '{"name": "@s/core",\n"peerDependencies": {\n"@s/ui": "*"}}', 3),
        ("package.json", '{"name": "@s/core", "devDependencies": {"x": "link:../ui"}}', 1),
        ("a.ts", "import fs from 'node:fs'\nimport type {A} from '@s/ui/deep'", 2),
        ("a.js", "export * from '../ui/src/a.js'", 1),
        ("a.cjs", "f('@s/ui'); require('./b')\nrequire('@s/ui')", 2),
        ("a.cjs", "require.resolve('@s/ui')", 1),
        ("a.vue", '<p>import "x"</p>\n<script generic="A<B>">\nimport "@s/ui"\n</script>', 3),
        ("a.astro", "---\nimport '@s/ui'\n---\n<p/>", 2),
        ("a.mts", "import ui = require('@s/ui')", 1),
        ("a.tsx", "const a = <b>{import(`@s/ui`)}</b>", 1),
    ],
)
def test_npm_edges_declared_or_not(project, path, text, line):
    project.write({"package.json": '{"workspaces": ["p/*"]}', ".gitignore": "dist"})
    project.write("p/ui/package.json", '{"name": "@s/ui", "dependencies": {"@s/core": "*"}}')
    project.write({"p/core/package.json": '{"name": "@s/core"}', "top.js": "import '@s/ui'"})
    project.write({"p/core/dist/a.js": "import '@s/ui'", "p/ui/a.js": "import '@s/core'"})
    assert codes(gate(project, npm=".", order=["@s/ui", "@s/core"])) == []
    project.write(f"p/core/{path}", text)
    [finding] = project.gate("layers").findings
    assert (finding.code, finding.location[:2]) == ("layers/upward", (f"p/core/{path}", line))


@pytest.mark.parametrize(("path", "found"), [("a.test.js", []), ("a.js", ["layers/dev-only"])])
def test_only_tests_may_import_a_dev_dependency_that_is_for_tests(project, path, found):
    project.write("package.json", '{"workspaces": ["p/*"]}')
    project.write("p/ui/package.json", '{"name": "ui", "devDependencies": {"f": "file:../fakes"}}')
    project.write({"p/fakes/package.json": '{"name": "fakes"}', f"p/ui/{path}": "import 'f'"})
    assert codes(gate(project, npm=".", order=["ui"], dev_only="fakes")) == found


@pytest.mark.parametrize("seed", range(30))
def test_routes_are_real_and_the_first_is_shortest(seed):
    chance = random.Random(seed)
    every = {Edge(*chance.sample("abcdefgh", 2)) for _ in range(14)}
    reached, distance = {"a"}, 0
    while "h" not in reached and distance < 9:
        reached, distance = reached | {e.target for e in every if e.source in reached}, distance + 1
    found = list(edges.routes(edges.by_source(every), ["a"], "h".__eq__))
    assert [len(route) for route in found[:1]] == [distance] * ("h" in reached)
    for route in found:
        assert set(route) <= every
        assert ["a", *(e.target for e in route)] == [*(e.source for e in route), "h"]


def test_one_members_exception_does_not_hide_another_on_the_same_path(project):
    crates(project, a="mid", b="mid", mid="z", z="")
    [finding] = gate(project, forbid=pair(["a", "b"], to="z"), allow=pair("a", to="z")).findings
    assert finding.message.startswith("b must not depend on z")
