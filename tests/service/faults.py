"""A service whose engine misbehaves on request, and ways to check that nothing is lost."""

import json
import sys

from tests.servers import Service, eventually
from tests.service.faulty import PAUSE
from tests.service.questions import assert_right, batch, question

LEASE_SECONDS = 2


class FaultyService(Service):
    def __init__(self, folder, mode, **settings):
        command = (sys.executable, "-m", "tests.service.faulty")
        super().__init__(folder, mode, command, **{"lease_seconds": LEASE_SECONDS} | settings)

    def reset(self):
        """Start again whatever a test has killed."""
        for name in ("starts", "go"):
            (self.folder / name).unlink(missing_ok=True)
        self.revive()

    def revive(self):
        for name, process in list(self.processes.items()):
            if process.poll() is not None:
                self.start(name)
        self.wait_until_ready()

    def kill(self, name):
        """kill -9, of that one process and not its children."""
        self.processes[name].kill()
        self.processes[name].wait()

    def starts(self, seed=None):
        """The process id for each time that a misbehaving request was started."""
        file = self.folder / "starts"
        lines = [map(int, line.split()) for line in file.read_text().splitlines()] if file.exists() else []
        return [pid for its_seed, pid in lines if seed in (None, its_seed)]

    def go(self):
        (self.folder / "go").touch()

    def send(self, path, body, **options):
        response = self.post(path, body, wait=0, **options)
        assert response.status_code in (200, 202), response.text
        return response.json()["url"]

    def pause_in_a_job(self, seed=PAUSE, **options):
        asked, before = question(options={"seed": seed}), len(self.starts())
        url = self.send("/v1/posterior", asked, **options)
        eventually(lambda: len(self.starts()) > before)
        return asked, url

    def pause_in_a_batch(self):
        sent, before = batch_with(PAUSE, size=400, at=250), len(self.starts())
        url = self.send("/v1/batches", sent)
        eventually(lambda: len(self.starts()) > before)
        return sent, url

    def ended(self, url, **options):
        def look():
            state = self.get(url, wait=1, **options).json()
            assert state["status"] != 404
            return state if state["status"] in ("done", "failed", "cancelled") else None

        return eventually(look)

    def assert_job_right(self, asked, url, **options):
        assert_right(asked, self.ended(url, **options)["result"])

    def errors_of_batch(self, sent, url):
        """The status of each failed item by its place. Every other item must be there, once, and right."""
        lines = [json.loads(line) for line in self.get(self.ended(url)["results_url"]).iter_lines()]
        assert [line["id"] for line in lines] == [item["id"] for item in sent["items"]]
        for item, line in zip(sent["items"], lines, strict=True):
            if "result" in line:
                assert_right(item, line["result"])
        return {index: line["error"]["status"] for index, line in enumerate(lines) if "error" in line}

    def assert_working(self):
        self.assert_job_right(asked := question(), self.send("/v1/posterior", asked))
        assert self.errors_of_batch(sent := batch(2), self.send("/v1/batches", sent)) == {}


def batch_with(seed, size=20, at=5):
    sent = batch(size)
    sent["items"][at]["options"] = {"seed": seed}
    return sent
