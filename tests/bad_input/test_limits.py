"""Each limit, from both sides. `python -m benchmarks refusals` times the refusals."""

import tracemalloc
from contextlib import closing
from http.client import HTTPConnection

import pytest
from marshmallow import ValidationError
from werkzeug.exceptions import RequestEntityTooLarge

from causaltime.kernels.work import Meter
from causaltime.model.errors import OverBudget
from schemas import limits
from schemas.problems import field_errors
from service.bodies import BATCH_BYTES, CONTAINERS, parse_json
from service.uploads import MOST_PARTS
from tests.bad_input.boundaries import BOUNDARIES, judgments, plan
from tests.service.questions import MODEL, question
from workers.intake import lane_for
from workers.operations import OPERATIONS
from workers.worker import LIVE_ALLOWANCE

SLOW_TO_TAKE = {"structures", "batch_items", "judgments"}
"""These take seconds to read in full, so it is the benchmark that tries them from within."""


@pytest.mark.parametrize("name", BOUNDARIES)
def test_a_request_is_taken_up_to_the_limit_and_refused_beyond_it(name):
    boundary = BOUNDARIES[name]
    if name not in SLOW_TO_TAKE:
        boundary.load(boundary.within)
    with pytest.raises(ValidationError) as refusal:
        boundary.load(boundary.beyond)
    assert field_errors(refusal.value)[0]["pointer"] == boundary.pointer


def test_every_stated_limit_has_a_boundary():
    assert limits.stated().keys() - BOUNDARIES.keys() == {"errors", "predictions"}


def test_only_so_many_faults_are_listed():
    for count in (limits.ERRORS, limits.ERRORS + 1):
        with pytest.raises(ValidationError) as refusal:
            OPERATIONS["posterior"].load(question(timelines=[{"end": "soon"}] * count))
        assert len(field_errors(refusal.value)) == limits.ERRORS


def test_predictions_are_counted_before_they_are_read():
    for count, pointer in ((limits.PREDICTIONS, "/predictions/0"), (limits.PREDICTIONS + 1, "/predictions")):
        with pytest.raises(ValidationError) as refusal:
            OPERATIONS["fits"].load(judgments(1) | {"predictions": [7] * count})
        assert field_errors(refusal.value)[0]["pointer"] == pointer


def test_a_body_of_countless_empty_lists_is_refused_before_it_is_parsed():
    assert len(parse_json(b"[%b[]]" % (b"{}," * (CONTAINERS - 2)))) == CONTAINERS - 1
    with pytest.raises(RequestEntityTooLarge, match="objects and lists"):
        parse_json(b"[%b[]]" % (b"{}," * (CONTAINERS - 1)))


@pytest.mark.parametrize(("size", "status"), [(BATCH_BYTES, 400), (BATCH_BYTES + 1, 413)], ids=["within", "beyond"])
def test_a_client_that_sends_all_before_it_listens_still_hears_the_refusal(deployed, size, status):
    with closing(HTTPConnection("127.0.0.1", deployed.port, timeout=120)) as connection:
        connection.request("POST", "/v1/batches", b"?" * size, {"Content-Type": "application/json"})
        assert connection.getresponse().status == status


@pytest.mark.parametrize(("count", "status"), [(MOST_PARTS, 422), (MOST_PARTS + 1, 413)], ids=["within", "beyond"])
def test_an_upload_has_only_so_many_parts(deployed, count, status):
    body = b'--x\r\nContent-Disposition: form-data; name="events"\r\n\r\n\r\n' * count + b"--x--\r\n"
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    assert deployed.post("/v1/batches", data=body, headers=form).status_code == status


@pytest.mark.parametrize(
    ("background", "causes"), [({"mean": 0.005, "shape": 2}, 1), ({"rate": 0.1}, 2000)], ids=["background", "pending"]
)
def test_futures_that_would_not_fit_in_memory_are_stopped_before_they_are_played(background, causes):
    def answer(futures, meter):
        body = plan(futures=futures) | {"model": MODEL | {"background": background}}
        body["timelines"] = [{"end": 0.001, "interventions": {"A": [0.0005] * causes}}]
        return OPERATIONS["interventions"].answer(OPERATIONS["interventions"].load(body), meter, "version")

    assert b'"/plan/futures"' in answer(100_000, Meter()).body
    tracemalloc.start()
    try:
        with pytest.raises(OverBudget):
            answer(5_000, Meter(LIVE_ALLOWANCE))
        assert tracemalloc.get_traced_memory()[1] < 40 * 2**20
    finally:
        tracemalloc.stop()


def test_a_request_for_a_large_result_keeps_out_of_the_live_lane():
    operation, space = OPERATIONS["posterior"], {"nodes": list("ABCDEF")}
    requests = [operation.load(question(hypotheses=space, options={"top": top})) for top in (64, 100_000)]
    assert [lane_for(operation, request) for request in requests] == ["live", "bulk"]
