"""Redis, its certificates and its URL, each made from the text of docs/guides/hosting.md, on loopback."""

import subprocess
from contextlib import suppress
from uuid import uuid4

import pytest
from kombu.exceptions import OperationalError

from tests.conftest import need_redis
from tests.docs.pages import blocks
from tests.servers import RedisServer, free_port
from tests.service.faults import FaultyService
from tests.service.questions import batch, question
from workers.runners.broker import celery_app
from workers.runners.celery import CeleryRunner
from workers.settings import Settings
from workers.stores.interface import Unavailable
from workers.stores.redis import PREFIX


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    def block(words):
        (code,) = [each.code for each in blocks("docs/guides/hosting.md") if words in each.code]
        return code.replace("10.0.0.2", "127.0.0.1").replace("6379", "{port}").replace("/etc/causaltime", str(folder))

    need_redis()
    folder = tmp_path_factory.mktemp("secured")
    subprocess.run(["sh", "-ec", block("openssl req")], cwd=folder, check=True, capture_output=True)
    url = block("CAUSALTIME_REDIS_URL=rediss").split()[0].partition("=")[2]
    server = RedisServer(folder, block("tls-port"), url)
    yield server
    server.stop()


def connected(server, url):
    """Whether the store's connection works, and whether Celery's does."""
    runner, name = CeleryRunner(Settings(redis_url=url), "unserved"), f"{PREFIX}calls:{uuid4()}"
    with suppress(OperationalError), celery_app(runner.intake.settings).connection_for_write() as broker:
        broker.ensure_connection(max_retries=0).SimpleQueue(name).put("call")
    try:
        runner.store.check()
    except Unavailable as error:
        assert "certificate" in str(error)
        return False, server.client.exists(name)
    return True, server.client.exists(name)


def test_both_connections_check_the_certificate_unless_told_not_to(secured):
    bare, misnamed = secured.url.partition("?")[0], secured.url.replace("127.0.0.1", "localhost")
    assert connected(secured, secured.url) == (True, True)
    assert connected(secured, bare) == connected(secured, misnamed) == (False, False)
    assert (
        connected(secured, f"{bare}?ssl_cert_reqs=none")
        == connected(secured, f"{misnamed}&ssl_check_hostname=no")
        == (True, True)
    )


@pytest.mark.parametrize("variable", ["CELERY_BROKER_URL", "CELERY_BROKER_WRITE_URL", "CELERY_RESULT_BACKEND"])
def test_celerys_own_variables_redirect_nothing(secured, monkeypatch, variable):
    monkeypatch.setenv(variable, f"redis://127.0.0.1:{free_port()}/0")
    runner = CeleryRunner(Settings(redis_url=secured.url), variable)
    runner.call("live")
    assert secured.client.llen(runner.queue_name("live")) == 1


def test_a_restart_of_that_redis_loses_nothing(secured, tmp_path):
    with FaultyService(tmp_path, "deployed", redis=secured) as service:
        job = (asked := question(), service.send("/v1/posterior", asked))
        finished = (sent := batch(3), service.send("/v1/batches", sent))
        service.ended(job[1]), service.ended(finished[1])
        under_way = service.pause_in_a_batch()
        secured.stop()
        secured.start()
        service.go()
        service.assert_job_right(*job)
        assert service.errors_of_batch(*finished) == service.errors_of_batch(*under_way) == {}
