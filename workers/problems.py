"""Problem documents (RFC 9457), as outcomes that can be stored or sent."""

from http import HTTPStatus

import orjson
from marshmallow import ValidationError

from causaltime.model.errors import Refusal
from schemas.problems import field_errors
from workers.records import CANCELLED_STATUS, Outcome


def problem(status: int, detail: str, **members: object) -> Outcome:
    document = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return Outcome(status, orjson.dumps(document | members))


def invalid(error: ValidationError | Refusal, **members: object) -> Outcome:
    errors = field_errors(error)
    pointer, detail = errors[0]["pointer"], errors[0]["detail"]
    others = f" ({len(errors) - 1} more in `errors`.)" if len(errors) > 1 else ""
    return problem(422, f"{pointer}: {detail}{others}" if pointer else detail + others, errors=errors, **members)


CRASHED = problem(500, "The worker died each time it ran this job, perhaps for lack of memory. Try a smaller request.")
OUT_OF_MEMORY = problem(500, "The worker ran out of memory. Try a smaller request.")
BROKEN = problem(500, "The computation failed through a fault in the service. The worker's log has the details.")
TIMED_OUT = problem(504, "The job ran past the service's time limit. Try a smaller request or a looser tolerance.")
CANCELLED = problem(CANCELLED_STATUS, "The job was cancelled. Send the request again to run it.")
NO_ROOM = problem(507, "There is no room to store this result. Delete finished batches, and send this item again.")
NOT_LIVE = problem(403, "This key is good only for small live calls. This one needs more work, or a larger result.")
