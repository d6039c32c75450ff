"""Inputs that one check alone decides."""

import json

from harness import codes

OLD = json.dumps({"contract_version": 1, "method_policy": {}})


def test_a_rust_crate_s_manifest_is_not_converted_for_python(package):
    package.write({"src/lib/__init__.py": "def open(): pass", "old.json": OLD})
    assert codes(package.accept("surface", "--from", "old.json")) == ["surface/usage"]


def test_a_missing_library_is_reported_at_its_key(package):
    (finding,) = package.gate("surface").findings
    assert finding.message == "src/lib does not exist"
    assert finding.location.path == "manifests/pipeline.yaml"
