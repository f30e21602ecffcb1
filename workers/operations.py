"""The table of operations. A row gives an operation its route, cache, queue and command."""

import gc
import hashlib
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple

import orjson

from causaltime.kernels.cache import Uncompiled
from causaltime.kernels.work import Meter
from causaltime.model.errors import OverBudget, Refusal
from schemas.batching import Batching
from schemas.problems import invalid, listing, shown
from workers import problems
from workers.records import Outcome

log = logging.getLogger(__name__)


class Task(NamedTuple):
    """A request that has been checked."""

    request: Any
    payload: bytes
    """Its one spelling, with every default filled in."""


@dataclass(frozen=True)
class Operation:
    """The parts are named and not imported, so that the web process never loads the kernels."""

    name: str
    summary: str
    schemas: str
    """A module: `RequestSchema`, `ResultSchema`, `resolved(request)`, `result(request, answer)`, and any `BATCH`."""
    compute: str
    """(request, Meter) -> answer"""
    cost: str
    """request -> the work expected, found cheaply"""
    warm_up: str = ""
    """Compiles or loads the kernels: a function, or a tuple of them that may run on different cores."""
    repeatable: bool = True
    """Whether the same body always means the same request."""
    expand: str = ""
    """(body, a reader of batches) -> the body with the results of any batches that it names written out"""

    def expanded(self, body: Any, lines_of: Callable[[str], Iterable[Any] | None]) -> Any:
        return _named(self.expand)(body, lines_of) if self.expand else body

    @property
    def batching(self) -> Batching | None:
        return getattr(_named(self.schemas), "BATCH", None)

    def load(self, body: Any) -> Any:
        """Raises ValidationError."""
        return _request_schema(self.schemas).load(body)

    def check(self, body: Any) -> Task:
        request = self.load(body)
        return Task(request, dumps(self.resolved(request), orjson.OPT_SORT_KEYS))

    def resolved(self, request: Any) -> dict[str, Any]:
        return _named(self.schemas).resolved(request)

    def expected_work(self, request: Any) -> float:
        return _named(self.cost)(request)

    def job_id(self, payload: bytes, version: str, owner: str) -> str:
        return hashlib.sha256(f"{version}\0{owner}\0{self.name}\0".encode() + payload).hexdigest()[:32]

    def answer(self, request: Any, meter: Meter, version: str) -> Outcome:
        """Compute a result or a problem. Only `OverBudget` escapes."""
        try:
            result = _named(self.schemas).result(request, _named(self.compute)(request, meter))
            return Outcome(200, dumps(result | {"version": version}))
        except OverBudget:
            raise
        except Refusal as refusal:
            return problems.invalid(refusal, version=version)
        except MemoryError:
            log.error("ran out of memory")
            return problems.OUT_OF_MEMORY
        except Exception:
            log.exception("the computation failed")
            return problems.BROKEN


OPERATIONS = {
    operation.name: operation
    for operation in [
        Operation(
            "posterior",
            "Infer what caused what from the timing of events",
            schemas="schemas.posterior",
            compute="causaltime.inference.posterior:posterior",
            cost="schemas.posterior:cost",
            warm_up="causaltime.inference.warming:STEPS",
        ),
        Operation(
            "simulate",
            "Simulate timelines from a structure and a model",
            schemas="schemas.simulate",
            compute="causaltime.simulation.stimuli:stimuli",
            cost="causaltime.simulation.order:cost",
            warm_up="causaltime.simulation.stimuli:warm_up",
            repeatable=False,
        ),
        Operation(
            "interventions",
            "Weigh what to do next in a running trial",
            schemas="schemas.interventions",
            compute="causaltime.planning.advice:advise",
            cost="causaltime.planning.decision:cost",
            warm_up="causaltime.planning.advice:warm_up",
        ),
        Operation(
            "learners",
            "Follow a model of a human learner through timelines, one by one",
            schemas="schemas.learners",
            compute="causaltime.process_models.following:follow",
            cost="causaltime.process_models.lesson:cost",
        ),
        Operation(
            "fits",
            "Fit models' predictions to people's judgments",
            schemas="schemas.fits",
            compute="causaltime.fits.comparison:fit",
            cost="causaltime.fits.study:cost",
            warm_up="causaltime.fits.comparison:warm_up",
            expand="schemas.fits:with_batches",
        ),
    ]
}


def batching_of(name: Any) -> Batching:
    """Raises ValidationError unless that operation takes batches."""
    if isinstance(name, str) and name in OPERATIONS and (batching := OPERATIONS[name].batching):
        return batching
    known = listing([operation.name for operation in OPERATIONS.values() if operation.batching])
    raise invalid(("operation",), f"A batch's operation is one of {known}, not {shown(name)}.")


def warm_ups() -> list[Callable[[], object]]:
    """Between them these load every operation and its kernels."""
    steps: list[Callable[[], object]] = []
    for operation in OPERATIONS.values():
        _request_schema(operation.schemas)
        _named(operation.compute)
        own = _named(operation.warm_up) if operation.warm_up else ()
        steps += own if isinstance(own, tuple) else [own]
    return steps


def attempt(step: Callable[[], object]) -> bool:
    try:
        step()
    except Uncompiled:
        return False
    except Exception:
        log.exception("the kernels could not be warmed up")
        return False
    return True


def warm_up(steps: int | None = None) -> bool:
    """Take all the steps, or so many, and return whether they went well."""
    sound = all(map(attempt, warm_ups()[:steps]))
    # Numba leaves so many objects that a full collection would stall a live call, and copy a forked child's pages.
    gc.collect()
    gc.freeze()
    return sound


def dumps(document: Any, option: int = 0) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | option)


_named = cache(resolve_name)


@cache
def _request_schema(module: str) -> Any:
    return _named(module).RequestSchema()
