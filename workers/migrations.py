"""Stored requests of an earlier format, rewritten to say what they meant when they were accepted.

To change what a stored request means, as by changing a default, raise `REQUEST_FORMAT` and add a step here. A step
reads plain JSON and writes its own numbers, so that it cannot drift with the schemas. It leaves alone what it cannot
read, since checking the request names the fault.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from marshmallow import ValidationError

from schemas.values import as_list, as_number, as_object, lone
from workers.records import REQUEST_FORMAT, Job

Request = dict[str, Any]

_SPREADS = {"sd", "shape", "dispersion"}


def migrated(request: Request, job: Job) -> Request:
    """A job's request, or the whole request of one of a chunk's items, in today's format."""
    for step in range(job.format, REQUEST_FORMAT):
        with suppress(ValidationError):
            request = _STEPS[step](request, job)
    return request


def _spell_out_priors(request: Request, job: Job) -> Request:
    """Format 1 integrated over these priors for what a model left out. Its single jobs were stored with them."""
    if not job.batch:
        return request
    mean = {"mean": {"uniform": [0.0, _longest_timeline(request)]}}

    def law(given: Any) -> Request:
        fields = as_object(given)
        return mean | ({} if fields.keys() & _SPREADS else {"dispersion": {"uniform": [1e-4, 1.0]}}) | fields

    model = dict(as_object(request.get("model", {})))
    model["delay"], model["prevention"] = law(model.get("delay", {})), law(model.get("prevention", {}))
    if "peak" not in model:
        model.setdefault("strength", {"uniform": [0.0, 1.0]})
    if lone(background := model.get("background", {})) != "none" and "rate" not in as_object(background):
        model["background"] = mean | as_object(background)
    return request | {"model": model}


def _longest_timeline(request: Request) -> float:
    timelines = map(as_object, as_list(request.get("timelines")))
    lengths = [as_number(timeline.get("end")) - as_number(timeline.get("start", 0)) for timeline in timelines]
    if (longest := max(lengths, default=0.0)) <= 0:
        raise ValidationError("No timeline has a length.")
    return longest


_STEPS: dict[int, Callable[[Request, Job], Request]] = {1: _spell_out_priors}
"""Each takes a request from that format to the next."""
