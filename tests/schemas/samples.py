"""Small requests, and ways to look at what becomes of them."""

import copy

import orjson
import pytest
from marshmallow import ValidationError

from schemas import posterior
from schemas.problems import field_errors

SCHEMA = posterior.RequestSchema()
MODEL = {"delay": {"mean": 2, "shape": 8}, "strength": 0.8, "background": {"rate": 0.2}}
PLAIN = {
    "timelines": [{"end": 12, "interventions": {"A": [1, 6]}, "events": {"B": [2.5, 8.25]}}],
    "hypotheses": {"nodes": ["A", "B"]},
    "model": MODEL,
}
GONE = object()
COUNTED = {
    "/scheme": "rate",
    "/hypotheses": {"causes": "A", "effects": "B"},
    "/timelines/0/events": GONE,
    "/timelines/0/counts/B": [3, 4],
}


def changed(changes, request=PLAIN):
    """A copy of the request with the value at each pointer replaced, added, or GONE."""
    request = copy.deepcopy(request)
    for pointer, value in changes.items():
        *steps, last = [int(step) if step.isdigit() else step for step in pointer.split("/")[1:]]
        place = request
        for step in steps:
            place = place[step] if isinstance(step, int) else place.setdefault(step, {})
        if value is GONE:
            del place[last]
        else:
            place[last] = copy.deepcopy(value)
    return request


def through_json(document):
    return orjson.loads(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY))


def spelled(request):
    return through_json(posterior.resolved(SCHEMA.load(request)))


def first_fault(call, *given):
    with pytest.raises(ValidationError) as caught:
        call(*given)
    fault = through_json(field_errors(caught.value))[0]
    return fault["pointer"], fault["detail"]


def graph(*links, **fields):
    """graph("AB", "BC") is the chain A -> B -> C."""
    return {"links": [{"cause": cause, "effect": effect} for cause, effect in links], **fields}
