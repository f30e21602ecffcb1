import sys
from collections import Counter

import pytest

from tests.bad_input.ordeal import faults_in, reports


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_no_small_request_breaks_hangs_or_exhausts_a_live_worker():
    tried = reports(0, 80)
    assert [report for report in tried if "fault" in report] == []
    assert len(tried) == 80 and Counter(report["outcome"] for report in tried)["answered"] > 20


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_chances_sum_to_one_however_low_the_evidence():
    (report,) = reports(11130, 11131)
    assert report["outcome"] == "answered" and "fault" not in report


def test_the_ordeal_would_see_a_bad_number():
    assert len(list(faults_in({"links": [{"none": 1.5}], "entropy_bits": float("nan"), "log_evidence": None}))) == 2
