import json
import subprocess

import pytest

from gatewright.model.findings import Refusal
from gatewright.readers import cargo, npm
from harness import require

WORKSPACE = {
    "Cargo.toml": """
        [workspace]
        members = ["crates/*", "tool"]
        exclude = ["crates/skipped"]
        [workspace.dependencies]
        base = { package = "my-core", path = "crates/core" }
        [patch.crates-io]
        tool = { path = "tool" }
        """,
    "crates/api/Cargo.toml": '''
        [package]
        name = "api"
        description = """
        [dependencies]
        """
        [lib]
        name = "the_api"
        path = "api.rs"
        [dependencies]
        base.workspace = true
        serde = "1"
        [target.'cfg(unix)'.dev-dependencies.implied]
        path = "../../implied"
        [build-dependencies]
        tool = "0"
        ''',
    "crates/core/Cargo.toml": '[package]\nname = "my-core"',
    "crates/skipped/Cargo.toml": '[package]\nname = "skipped"',
    "implied/Cargo.toml": '[package]\nname = "implied"\nworkspace = ".."',
    "tool/Cargo.toml": '[package]\nname = "tool"',
    **dict.fromkeys(["crates/api/api.rs", "crates/core/src/lib.rs", "crates/notes.txt"], ""),
    **dict.fromkeys(["implied/src/lib.rs", "tool/src/main.rs"], ""),
}


def test_members_agree_with_cargo(project):
    require("cargo")
    project.write(WORKSPACE)
    command = ["cargo", "metadata", "--no-deps", "--offline", "--format-version=1"]
    truth = json.loads(subprocess.check_output(command, cwd=project.root, env=project.env))
    wanted = {
        package["name"]: (
            [(t["name"], t["src_path"]) for t in package["targets"] if "lib" in t["kind"]],
            {
                (d["name"], d["kind"] or "normal", d["rename"] or "")
                for d in package["dependencies"]
            },
        )
        for package in truth["packages"]
    }
    for start in (".", "crates/api", "implied"):
        assert wanted == {
            member.name: (
                [(member.lib_name, str(member.lib_root))] if member.lib_root else [],
                {dependency[:3] for dependency in member.dependencies},
            )
            for member in cargo.members(project.root / start)
        }


def test_each_dependency_has_its_line_and_folder(project):
    project.write(WORKSPACE)
    found = cargo.crate(project.root / "crates/api").dependencies
    assert [(d.key, d.line, d.path and d.path.name) for d in found] == [
        ("base", 10, "core"),
        ("serde", 11, None),
        ("tool", 15, "tool"),
        ("implied", 12, "implied"),
    ]
    assert [member.name for member in cargo.members(project.root / "crates/skipped")] == ["skipped"]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('[package]\nname = "a"\nb = \n', 3, "not valid TOML"),
        ("[package]\nname = 3", 2, "`package.name` must be text"),
        ("[package]", 1, "no `package.name`"),
        ('[package]\nname = "a"\n[dependencies]\nb = 3', 4, "must be a table"),
        ('[package]\nname = "a"\n[dependencies]\nb.workspace = true', 4, "has no 'b'"),
        ("a = " + "[" * 5000, 0, "nested too deeply"),
    ],
    ids=range(6),
)
def test_a_bad_cargo_manifest_is_refused_at_its_line(project, text, line, words):
    project.write("Cargo.toml", text)
    with pytest.raises(Refusal, match=words) as refusal:
        cargo.members(project.root)
    assert refusal.value.findings[0].location.line == line


@pytest.mark.parametrize(
    "top",
    [
        {"package.json": '{"workspaces": ["./p/*", "!p/old"]}'},
        {"package.json": '{"workspaces": {"packages": ["p/a", "p/b/"]}}'},
        {"pnpm-workspace.yaml": "packages: ['p/**', '!**/old/**']"},
    ],
)
def test_npm_yarn_and_pnpm_workspaces(project, top):
    needs = {"x": "npm:@s/b@1", "y": "workspace:@s/b@*", "z": "file:../b", "@s/b": "workspace:^"}
    manifest = {"wireit": {"dependencies": {}}, "name": "a", "dependencies": needs}
    project.write(top | {"p/a/package.json": json.dumps(manifest, indent=2)})
    project.write({"p/b/package.json": '{"name": "@s/b"}', "p/old/package.json": "{}"})
    project.write("p/a/node_modules/c/package.json", "{}")
    a, b = npm.members(project.root)
    assert [(d.name, d.path, d.line) for d in a.dependencies] == [
        ("@s/b", None, 7),
        ("@s/b", None, 8),
        ("z", b.folder, 9),
        ("@s/b", None, 10),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{\n"name": }', "package.json:2:9: this is not valid JSON"),
        ("[]", "must hold an object"),
        ('{"workspaces": "p"}', "list of globs"),
        ('{"dependencies": ["a"]}', "`dependencies` must be an object"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_a_bad_package_json_is_refused(project, text, words):
    project.write("package.json", text)
    with pytest.raises(Refusal, match=words):
        npm.members(project.root)
