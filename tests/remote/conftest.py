import pytest

import cache_servers


@pytest.fixture
def server():
    """Fails the test if the client breaks one of bazel-remote's rules."""
    with cache_servers.strict() as running:
        yield running


@pytest.fixture
def nginx(tmp_path):
    with cache_servers.nginx(tmp_path / "nginx") as url:
        yield url
