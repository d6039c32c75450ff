import struct
import subprocess
import zipfile

import pytest

from gatewright.readers import linkage
from harness import codes, require

BINDING = """[package]
name = "py"
[dependencies]
pyo3 = { path = "../ext/pyo3", features = ["abi3-py310"] }
[features]
wheel = ["pyo3/extension-module"]
"""
RULES = {
    "require": "pyo3/abi3",
    "modes": {
        "test": {"forbid": "pyo3/extension-module"},
        "wheel": {"maturin": "pyproject.toml", "require": "pyo3/extension-module"},
    },
}


@pytest.fixture
def workspace(project):
    require("cargo")
    features = '[features]\nabi3 = []\nabi3-py310 = ["abi3"]\nextension-module = []'
    asks = 'pyo3 = { path = "../pyo3", features = ["extension-module"] }'
    project.write(
        {
            "Cargo.toml": '[workspace]\nmembers = ["py", "app"]\nexclude = ["ext"]\nresolver = "2"',
            "pyproject.toml": '[tool.maturin]\nmanifest-path="py/Cargo.toml"\nfeatures = ["wheel"]',
            "py/Cargo.toml": BINDING,
            "app/Cargo.toml": '[package]\nname = "app"\n',
            "ext/pyo3/Cargo.toml": f'[package]\nname = "pyo3"\n{features}',
            "ext/mid/Cargo.toml": f'[package]\nname = "mid"\n[dependencies]\n{asks}',
            **{f"{name}/src/lib.rs": "" for name in ("py", "app", "ext/pyo3", "ext/mid")},
        }
    )
    return project


def gate(project, **settings):
    project.manifest({"link": {"uses": "features", **settings}})
    return project.gate("link")


def app_needs(project, table, line):
    project.write("app/Cargo.toml", f'[package]\nname = "app"\n[{table}]\n{line}')


def test_the_pyo3_model_holds(workspace):
    assert codes(gate(workspace, **RULES)) == []
    on = workspace.inventory("link")
    assert "wheel:pyo3/extension-module" in on and "test:pyo3/extension-module" not in on


def test_it_says_who_switched_a_feature_on(workspace):
    workspace.write("py/Cargo.toml", BINDING + 'default = ["wheel"]')
    app_needs(workspace, "dev-dependencies", 'mid = { path = "../ext/mid" }')
    found = {str(finding.location): finding for finding in gate(workspace, **RULES).findings}
    assert sorted(found) == ["app/Cargo.toml:4", "py/Cargo.toml:6"]
    message = "pyo3/extension-module is on in the mode 'test', because of py/wheel"
    assert found["py/Cargo.toml:6"].message == message
    assert found["app/Cargo.toml:4"].detail.splitlines() == [
        "app -> mid/default  app/Cargo.toml:4",
        "mid/default -> mid",
        "mid -> pyo3/extension-module",
    ]


@pytest.mark.parametrize(
    ("mode", "wanted"),
    [
        ({"require": "pyo3/extension-module"}, ["features/missing"]),
        ({"require": "pyo3/extension-*", "all_features": True}, []),
        ({"require": "pyo3", "packages": "app"}, ["features/missing"]),
        ({"forbid": "pyo3", "packages": "app"}, []),
        ({"forbid": "pyo3"}, ["features/forbidden"]),
        ({"forbid": "pyo3/extention-module"}, ["features/unknown"]),
        ({"forbid": "pyo3", "features": "nope"}, ["features/cargo"]),
        (
            {"forbid": "pyo3/ext*", "packages": "py", "features": "pyo3/extension-module"},
            ["features/forbidden"],
        ),
    ],
)
def test_modes(workspace, mode, wanted):
    assert codes(gate(workspace, modes={"m": mode})) == wanted


def test_a_mode_has_its_own_target_and_dev_dependencies(workspace):
    app_needs(workspace, "target.'cfg(windows)'.dev-dependencies", 'mid.path = "../ext/mid"')
    windows = {"target": "x86_64-pc-windows-msvc"}
    modes = {"host": {}, "windows": windows, "release": windows | {"dev": False}}
    [finding] = gate(workspace, forbid="mid", modes=modes).findings
    assert finding.message == "mid is built in the mode 'windows', because of app"


def test_a_build_scripts_copy_neither_satisfies_nor_spoils_a_requirement(workspace):
    app_needs(workspace, "build-dependencies", 'mid.path = "../ext/mid"')
    [finding] = gate(workspace, require=["pyo3/abi3", "pyo3/extension-module"]).findings
    assert finding.message == "pyo3/extension-module is off"


def test_the_wheels_features_come_from_pyproject(workspace):
    table = '[tool.maturin]\nmanifest-path = "py/Cargo.toml"\n'
    workspace.write("pyproject.toml", table)
    assert codes(gate(workspace, modes={"w": RULES["modes"]["wheel"]})) == ["features/missing"]
    workspace.write("pyproject.toml", table + 'features = [{feature = "wheel"}]')
    assert codes(workspace.gate("link")) == ["input/malformed"]


def test_a_package_from_a_registry(workspace):
    sources = '[source.crates-io]\nreplace-with = "here"\n[source.here]\ndirectory = "vendor"'
    manifest = '[package]\nname = "log"\nversion = "1.0.0"\n[features]\nstd = []'
    workspace.write({".cargo/config.toml": sources, "vendor/log/Cargo.toml": manifest})
    workspace.write(
        {"vendor/log/.cargo-checksum.json": '{"files": {}}', "vendor/log/src/lib.rs": ""}
    )
    app_needs(workspace, "dependencies", 'log = { version = "1", features = ["std"] }')
    [finding] = gate(workspace, forbid="log/std").findings
    assert str(finding).startswith("app/Cargo.toml:4: log/std is on, because of app")


def test_the_lock_file_is_never_rewritten(workspace):
    assert codes(gate(workspace, require="pyo3")) == []
    before = workspace.read("Cargo.lock")
    app_needs(workspace, "dependencies", 'mid.path = "../ext/mid"')
    assert codes(workspace.gate("link")) == ["features/cargo"]
    assert workspace.read("Cargo.lock") == before


def test_a_variable_must_be_absent_not_merely_off(project):
    assert codes(gate(project, unset="PYO3_BUILD")) == []
    for value in ("0", ""):
        assert codes(project.gate("link", PYO3_BUILD=value)) == ["features/variable"]
    project.write(".cargo/config.toml", '[env]\nPYO3_BUILD = "0"')
    assert [str(f.location) for f in project.gate("link").findings] == [".cargo/config.toml:2"]


def test_what_a_built_library_links(project):
    require("cc")
    project.write("a.c", "int a;")
    for flags in ("-o libpython3.9.so", "-o x.so -Wl,--no-as-needed -L. -lpython3.9", "-c -o a.o"):
        subprocess.run(f"cc -shared -nostdlib a.c {flags}".split(), cwd=project.root, check=True)
    with zipfile.ZipFile(project.root / "x.whl", "w") as wheel:
        wheel.write(project.root / "x.so", "pkg/x.so")
        wheel.writestr("pkg/__init__.py", "")
    project.write("cut.so", (project.root / "x.so").read_bytes()[:600])
    for artifact, wanted in [
        ({"path": "x.{so,whl}", "links": "libpython", "never_links": "libpy"}, []),
        ({"path": "x.{so,whl}", "never_links": "python"}, ["features/linked"] * 2),
        ({"path": "libpython3.9.so", "links": "libpython"}, ["features/not-linked"]),
        ({"path": "dist/*.whl", "never_links": "python"}, ["features/no-artifact"]),
        ({"path": "{cut.so,a.c,a.o}", "never_links": "python"}, ["input/malformed"] * 3),
    ]:
        assert codes(gate(project, artifacts=[artifact])) == wanted


def test_a_wheel_past_the_limit_is_refused_before_it_is_unpacked(project, monkeypatch):
    monkeypatch.setattr(linkage, "MAX_BYTES", 5000)
    with zipfile.ZipFile(project.root / "x.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("x.so", bytes(5001))
    assert codes(gate(project, artifacts=[{"path": "x.whl", "links": "c"}])) == ["input/too-large"]


def test_mach_o_thin_and_universal():
    name = b"/Library/Frameworks/Python.framework/Python\0"
    other = struct.pack("<II16x", 0x1B, 24)
    load = struct.pack("<III12x", 0xC, 24 + len(name), 24) + name
    thin = struct.pack("<I12xI12x", 0xFEEDFACF, 2) + other + load
    universal = struct.pack(">II8xI8x", 0xCAFEBABE, 1, 28) + thin
    for data in (thin, universal):
        assert linkage.libraries(data, "x") == {"x": [name[:-1].decode()]}
