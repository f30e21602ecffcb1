import gc
import os
import shutil
import sys

import pytest

from tests.servers import RedisServer, Service

# Hundreds of processes start, and would each compile the source again where Python is told to keep no bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ.setdefault("OMP_NUM_THREADS", "1")

BOTH_MODES = "the tests that share a service in each mode"
SLOWEST = (
    "tests/workbench/",
    "tests/clients/",
    BOTH_MODES,
    "tests/service/test_deployment_faults.py",
    "tests/service/test_first_start.py",
    "tests/docs/",
    "tests/service/test_stalled_clients.py",
    "tests/service/test_worker_faults.py",
    "tests/service/test_sharing.py",
    "tests/bad_input/test_openapi_fuzz.py",
    "tests/service/test_time_limit.py",
    "tests/learning/test_recordings.py",
    "tests/reproduction/",
    "tests/learning/test_against_exact.py",
    "tests/unknowns/test_calibration.py",
    "tests/service/test_command_line.py",
    "tests/bad_input/test_extreme_requests.py",
    "tests/service/test_machine_faults.py",
    "tests/access/test_shared_deployment.py",
    "tests/upgrade/",
)
"""Each runs in one process, so that its servers start once. They go first, so that no core idles at the end."""


def group_of(test):
    if {"service", "deployed"} & set(test.fixturenames):
        return BOTH_MODES
    return next(filter(test.nodeid.startswith, SLOWEST), test.nodeid.partition("::")[0])


def pytest_collection_modifyitems(items):
    for test in items:
        test.add_marker(pytest.mark.xdist_group(group_of(test)))
    items.sort(key=lambda test: SLOWEST.index(group) if (group := group_of(test)) in SLOWEST else len(SLOWEST))
    gc.freeze()  # Or each full collection walks through every module that the tests import.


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
