"""Starting with a cache of kernels that is empty, damaged or read-only."""

import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from tests.servers import ROOT, RedisServer, Service, environment, eventually

TINY = (sys.executable, "-m", "tests.service.tiny")


@pytest.fixture(autouse=True)
def kernels(tmp_path, monkeypatch):
    for name, folder in {"NUMBA_CACHE_DIR": tmp_path / "kernels", "TMPDIR": tmp_path, "NOTES": tmp_path}.items():
        monkeypatch.setenv(name, str(folder))
    return tmp_path / "kernels"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def compiled(folder):
    return sorted((folder / "compiled").read_text().split()) if (folder / "compiled").exists() else []


def test_plain_requests_are_answered_while_others_wait_for_their_kernel(tmp_path, mode, stack):
    (tmp_path / "hold").touch()
    service = stack.push(Service(tmp_path, mode, TINY, lease_seconds=2))
    if mode == "deployed":
        service.redis = RedisServer(tmp_path)
        service.settings["redis_url"] = service.redis.url
    for name in ("web", "live", "bulk") if mode == "deployed" else ("web",):
        service.start(name)
    waiting = eventually(lambda: service.post("/v1/double", {"number": -5}, wait=0)).json()
    assert service.post("/v1/double", {"number": 21}).json()["result"]["number"] == 42
    assert service.get(waiting["url"]).json()["status"] == "queued"
    assert (service.get("/healthz").status_code, service.get("/readyz").status_code) == (200, 503)
    (tmp_path / "hold").unlink()
    assert service.get(waiting["url"], wait=60).json()["result"]["number"] == 5
    service.wait_until_ready()
    assert compiled(tmp_path) == ["_double", "_negate"]
    log = service.log("web" if mode == "embedded" else "live")
    assert ("3 of 3 parts done" in log, "starting another" in log) == (True, False)


def test_stopping_in_mid_compile_leaves_no_process(tmp_path, stack):
    (tmp_path / "hold").touch()
    web = stack.push(Service(tmp_path, command=TINY)).start("web")
    eventually(lambda: len(compiled(tmp_path)) == 2)
    children = psutil.Process(web.pid).children(recursive=True)
    web.send_signal(signal.SIGINT)
    assert web.wait(30) == 0
    eventually(lambda: all(not child.is_running() or child.status() == "zombie" for child in children), 10)


def test_a_damaged_kernel_is_compiled_again_with_no_service_to_help(tmp_path, kernels):
    subprocess.run([*TINY, "compile"], cwd=ROOT, env=environment(), check=True)
    double, negate = sorted(path for path in kernels.iterdir() if path.suffix != ".lock")
    double.write_bytes((whole := double.read_bytes())[:2000] + bytes(500) + whole[2500:])
    negate.write_bytes(b"")
    code = "from tests.service.tiny import compute; print(*(compute({'number': n}, None) for n in (4, -3)))"
    for _ in range(2):
        assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).split() == [b"8", b"3"]
    assert compiled(tmp_path) == ["_double", "_double", "_negate", "_negate"]


def test_a_service_that_cannot_write_its_cache_compiles_once_into_another(tmp_path, kernels):
    kernels.touch()  # Not even root can make a folder here.
    with Service(tmp_path, command=TINY, lease_seconds=2) as service:
        assert service.post("/v1/double", {"number": -21}).json()["result"]["number"] == 21
        assert "compiling the kernels afresh" in service.log()
        assert compiled(tmp_path) == ["_double", "_negate"]


def test_a_service_whose_kernels_cannot_be_loaded_is_never_ready(tmp_path, stack):
    service = stack.push(Service(tmp_path, command=TINY, lease_seconds=2, pretend_broken=1))
    service.start("web")
    eventually(lambda: service.log().count("could not get ready") >= 2)
    assert "loaded its kernels" in service.get("/readyz").json()["detail"]


def test_the_real_warm_up_leaves_no_kernel_for_a_caller_to_wait_for(monkeypatch):
    monkeypatch.undo()
    code = """
import importlib, pkgutil
import causaltime
from workers.operations import warm_up
assert warm_up()
for module in pkgutil.walk_packages(causaltime.__path__, "causaltime."):
    for name, each in vars(importlib.import_module(module.name)).items():
        if type(getattr(each, "_cache", None)).__module__ == "causaltime.kernels.compiling":
            print(name, bool(each.signatures))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).splitlines()
    assert "score_families True" in printed
    assert [line for line in printed if line.endswith("False")] == []
