import pytest

CARGO = '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n[features]\nextra = []\n'


@pytest.fixture
def crate(project):
    project.write("Cargo.toml", CARGO)
    project.manifest({"surface": {"uses": "surface", "rust": "."}})
    return project


@pytest.fixture
def package(project):
    project.manifest({"surface": {"uses": "surface", "python": "src/lib"}})
    return project


@pytest.fixture
def module(project):
    project.write("package.json", '{"name": "pkg", "type": "module", "main": "dist/index.js"}')
    project.manifest({"surface": {"uses": "surface", "typescript": "."}})
    return project
