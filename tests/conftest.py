import os

import coverage
import pytest

from harness import Project


@pytest.fixture
def project(tmp_path):
    """A throwaway git repository with a home folder and a cache of its own."""
    return Project(tmp_path)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtestloop(session):
    result, config = (yield), session.config
    if config.getoption("cov_source", None) and not hasattr(config, "workerinput"):
        # Tests kill processes, some as they save their coverage, and half a file fails the merge.
        # coverage.py ends a file's name with its hash once it is whole.
        for path in config.rootpath.glob(".coverage.*.pid*.X??????x"):
            if f".pid{os.getpid()}." not in path.name:
                path.unlink(missing_ok=True)
        unrun = coverage.CoverageData(config.rootpath / ".coverage.modules")
        modules = config.rootpath.glob("pipeline/**/*.py")
        unrun.add_arcs({})
        unrun.touch_files([str(path.relative_to(config.rootpath)) for path in modules])
    return result
