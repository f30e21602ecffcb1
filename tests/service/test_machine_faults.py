"""A full disk."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.servers import eventually
from tests.service.cramped import DISK_BYTES, disk_usage
from tests.service.faults import FaultyService, batch_with
from tests.service.faulty import BLOAT, LONG
from tests.service.questions import question

CRAMPED = (sys.executable, "-m", "tests.service.cramped")


def mounted_at(folder):
    """Put before a command, this gives it a small disk that only it can see."""
    return ("unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size={DISK_BYTES} none {folder} && exec "$@"', "sh")


def can_mount():
    probe = [*mounted_at(tempfile.gettempdir()), "true"]
    return bool(shutil.which("unshare")) and not subprocess.run(probe, capture_output=True).returncode


@pytest.mark.parametrize("disk", ["imitated", "mounted"] if can_mount() else ["imitated"])
def test_deleting_frees_a_disk_that_is_full_and_the_probe_says_why_it_is_not_ready(tmp_path, disk):
    (data := tmp_path / "data").mkdir()
    service = FaultyService(tmp_path, "embedded")
    service.command = (*mounted_at(data), *service.command) if disk == "mounted" else CRAMPED
    with service:
        sent = batch_with(BLOAT, size=5, at=0)
        sent["defaults"]["options"] = {"seed": BLOAT}
        large, job = service.post("/v1/batches", sent).json(), service.pause_in_a_job(LONG)
        root = f"/proc/{service.processes['web'].pid}/root" if disk == "mounted" else ""

        def fill_until_refused():
            with suppress(OSError), Path(f"{root}{data}/filler").open("ab", buffering=0) as file:
                while room := 2**20 if disk == "mounted" else disk_usage(data).free:
                    file.write(bytes(room))
            assert "disk is full" in service.get("/readyz").json()["detail"]
            ballast = question(timelines=[{"end": 9e4, "interventions": {"A": list(range(next(sizes)))}}])
            return service.post("/v1/posterior", ballast, wait=0).status_code == 503

        sizes = iter(range(20_000, 0, -100))
        eventually(fill_until_refused)
        assert service.request("DELETE", job[1]).json()["status"] == "cancelled"
        assert service.request("DELETE", large["url"]).status_code == 204
        eventually(lambda: service.get("/readyz").ok)
        service.assert_working()
