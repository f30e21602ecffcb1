import os
import shutil

import pytest

from tests.servers import RedisServer, Service


def need_redis():
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed, so the deployed mode is not tested")


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    need_redis()
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.stop()


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    """A running service with default settings, shared by every test that asks for it."""
    with Service(tmp_path_factory.mktemp("embedded")) as service:
        yield service


@pytest.fixture(scope="session")
def deployed(tmp_path_factory):
    need_redis()
    with Service(tmp_path_factory.mktemp("deployed"), "deployed") as service:
        yield service


@pytest.fixture(params=["embedded", "deployed"])
def service(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module", params=["embedded", "deployed"])
def mode(request):
    """For tests that start a service of their own."""
    if request.param == "deployed":
        need_redis()
    return request.param


def pytest_sessionfinish(session):
    """In CI, everything is installed, so a skipped test is a fault."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("NO_TEST_MAY_SKIP") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
