"""Real servers on loopback, for tests and benchmarks. Everything started here is stopped by its process id."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import redis
import requests

CAUSALTIME = (sys.executable, "-m", "service")
ROOT = Path(__file__).parent.parent
PLAIN_REDIS = "port {port}\nbind 127.0.0.1\nappendonly yes\nmaxmemory-policy noeviction\n"


def eventually(condition, seconds=60):
    """Wait until `condition()` is true, and return it. A refused connection counts as not yet."""
    began = time.monotonic()
    while True:
        with suppress(requests.ConnectionError, redis.ConnectionError):
            if found := condition():
                return found
        waited = time.monotonic() - began
        assert waited < seconds, f"still false after {seconds} s"
        time.sleep(min(0.01 + waited / 10, 0.2))  # Asking costs time that what is awaited could use.


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**settings):
    """This process's environment, with just these settings for causaltime."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CAUSALTIME_")}
    return inherited | {f"CAUSALTIME_{name.upper()}": str(value) for name, value in settings.items()}


def kill_tree(process):
    if process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(process.pid)
            parent.suspend()  # Or it could start another child meanwhile.
            for child in parent.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        process.kill()
    process.wait()


class RedisServer:
    def __init__(self, folder, configuration=PLAIN_REDIS, url="redis://127.0.0.1:{port}/0"):
        """`{port}` stands for a free one."""
        self.folder, self.port = Path(folder), free_port()
        self.url = url.format(port=self.port)
        (self.folder / "redis.conf").write_text(configuration.format(port=self.port))
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        command = ["redis-server", self.folder / "redis.conf", "--save", "", "--dir", self.folder]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self.client.ping)

    def stop(self):
        kill_tree(self.process)


class Service:
    """The service in either mode, as a context manager. Keywords are settings, such as `lease_seconds=2`."""

    def __init__(self, folder, mode="embedded", command=CAUSALTIME, redis=None, source=ROOT, **settings):
        self.source = source
        """The folder whose code is run."""
        self.folder, self.mode, self.command, self.port = Path(folder), mode, command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {"live_processes": 1, "bulk_processes": 1, "web_processes": 1, **settings}
        self.settings["data_dir"] = self.folder / "data"
        self.redis = redis
        self.processes = {}
        """By name: web, and when deployed, live and bulk."""
        self.http = requests.Session()
        self.http.trust_env = False

    def __enter__(self):
        try:
            if self.mode == "deployed":
                self.redis = self.redis or RedisServer(self.folder)
                self.settings["redis_url"] = self.redis.url
                self.start("live")
                self.start("bulk")
            self.start("web")
            self.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.http.close()
        for process in self.processes.values():
            kill_tree(process)
        if self.redis:
            self.redis.stop()
        (self.settings["data_dir"] / "reserve").unlink(missing_ok=True)

    def start(self, name, **settings):
        """Start a process whose name begins with its role: web, live or bulk."""
        role = name.partition("-")[0]
        arguments = ["serve", "--port", str(self.port)] if role == "web" else ["worker", "--queue", role]
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [*self.command, *arguments],
                env=environment(**self.settings | settings),
                cwd=self.source,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self.processes[name]

    def log(self, name="web"):
        return (self.folder / f"{name}.log").read_text()

    def wait_until_ready(self):
        def ready():
            for name, process in self.processes.items():
                assert process.poll() is None, self.log(name)
            lanes = self.get("/readyz").json().get("lanes")
            return lanes and all(lane["warm_workers"] for lane in lanes.values())

        eventually(ready, seconds=600)  # The kernels may have to be compiled.

    def request(self, method, path, wait=None, **options):
        headers = {**({} if wait is None else {"Prefer": f"wait={wait}"}), **options.pop("headers", {})}
        return self.http.request(method, self.url + path, headers=headers, timeout=120, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, json=None, wait=60, **options):
        return self.request("POST", path, wait=wait, json=json, **options)
