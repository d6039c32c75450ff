import os

import pytest

from harness import Project


@pytest.fixture
def project(tmp_path):
    """A throwaway git repository with a home folder and a cache of its own."""
    return Project(tmp_path)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtestloop(session):
    """Tests kill processes, some as they save their coverage, and half a file fails the merge.

    coverage.py ends a file's name with its hash once it is whole.
    """
    result = yield
    if session.config.getoption("cov_source", None) and not hasattr(session.config, "workerinput"):
        for path in session.config.rootpath.glob(".coverage.*.pid*.X??????x"):
            if f".pid{os.getpid()}." not in path.name:
                path.unlink(missing_ok=True)
    return result
