import psutil

from tests.servers import eventually
from tests.service.faults import FaultyService, batch_with
from tests.service.faulty import HANG, HANG_WITH_GIL
from tests.service.questions import question


def test_the_time_limit_stops_a_kernel(mode, tmp_path):
    with FaultyService(tmp_path, mode, time_limit_seconds=2) as faulty:
        sent = batch_with(HANG, size=3, at=1)
        batch_url = faulty.send("/v1/batches", sent)
        assert faulty.post("/v1/posterior", question(options={"seed": HANG})).status_code == 504
        faulty.send("/v1/posterior", question(options={"seed": HANG_WITH_GIL}))
        stuck = eventually(lambda: faulty.starts(HANG_WITH_GIL))[0]
        assert faulty.errors_of_batch(sent, batch_url) == {1: 504}
        eventually(lambda: not psutil.pid_exists(stuck))
