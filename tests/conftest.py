import pytest

from harness import Project


@pytest.fixture
def project(tmp_path):
    """A throwaway git repository with a home folder and a cache of its own."""
    return Project(tmp_path)
