"""What the tests of the clients share."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.servers import ROOT

EXAMPLES = ROOT / "examples"
SECRET_KEY, PUBLIC_KEY = "a-secret-for-the-whole-lab-0123456789", "a-key-that-participants-see"


@cache
def _has(program):
    packages = [
        "Rscript",
        "-e",
        'stopifnot(all(nzchar(sapply(c("httr", "jsonlite"), \\(p) system.file(package = p)))))',
    ]
    return shutil.which(program) and (
        program != "Rscript" or not subprocess.run(packages, capture_output=True).returncode
    )


def need(program):
    if not _has(program):
        pytest.skip(f"{'R with httr and jsonlite' if program == 'Rscript' else program} is not installed")


def run(command, folder, **variables):
    """What it prints. It must succeed."""
    environment = os.environ | {"no_proxy": "127.0.0.1"} | variables
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def _serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def experiment_site():
    return _serving(partial(_Quiet, directory=EXAMPLES / "jspsych"))


def scripted(*replies):
    """A server that gives these (status, body) in turn, for what the real one cannot be made to do on cue.

    With no status, it hangs up.
    """
    left = list(replies)

    class Handler(_Quiet):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = left.pop(0)
            if status is None:
                return
            assert self.command == "POST" or self.path == "/v1/jobs/1?ticket=a"
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        do_POST = do_GET

    return _serving(Handler)
