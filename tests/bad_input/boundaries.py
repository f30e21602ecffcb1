"""For each stated limit, the request that goes just so far."""

from collections.abc import Callable
from itertools import combinations, islice, permutations
from math import nextafter
from typing import NamedTuple

from causaltime.inference.spaces.sizes import MOST_ACYCLIC_NODES
from causaltime.simulation.order import MOST_ACTIVATIONS
from schemas import limits
from schemas.batch import BatchSchema
from tests.service.questions import MODEL, SPACE, question
from workers.operations import OPERATIONS


class Boundary(NamedTuple):
    body: Callable
    within: float
    beyond: float
    pointer: str
    operation: str = "posterior"

    def load(self, size):
        return (BatchSchema() if self.operation == "batches" else OPERATIONS[self.operation]).load(self.body(size))


UNSURE = {"delay": {"mean": {"uniform": [0, 10]}}, "background": {"mean": {"uniform": [0, 10]}}}


def most(limit, body, pointer, operation="posterior"):
    return Boundary(body, limit, limit + 1 if isinstance(limit, int) else limit * (1 + 1e-6), pointer, operation)


def least(limit, body, pointer):
    return Boundary(body, limit, limit - 1 if isinstance(limit, int) else limit * (1 - 1e-6), pointer)


def nodes(count, **more):
    return {"nodes": ["A", "B", *(f"n{index}" for index in range(count - 2))], **more}


def option(name, scheme="event", **fields):
    return lambda value: question(1, scheme=scheme, options={name: value}, **fields)


def delay(**law):
    return question(1, model=MODEL | {"delay": {"mean": 1} | law})


def counted(counts, **fields):
    timeline = {"end": 10, "interventions": {"A": [1]}, "counts": {"B": counts}}
    return question(1, scheme="rate", timelines=[timeline], **fields)


def activations(count):
    """Split between two nodes, so that only their total is too large."""
    timeline = {"end": 10, "interventions": {"A": [1] * (count // 2)}, "events": {"B": [2] * (count - count // 2)}}
    return question(1, scheme="rate", timelines=[timeline])


def structures(count):
    links = [{"cause": cause, "effect": effect} for cause, effect in permutations("ABCDEFGHIJKLMNOPQRSTUVW", 2)]
    graphs = [{"links": list(pair)} for pair in islice(combinations(links, 2), count)]
    return question(1, hypotheses={"structures": graphs})


def moments(count):
    """With ten links."""
    space = {"causes": ["A", *"CDEFGHIJK"], "effects": ["B"], "max_parents": 1}
    return question(1, hypotheses=space, options={"at": [index / 16384 for index in range(count)]})


def long_names(top):
    """Each structure may have 17 links, and names each link's two nodes twice."""
    space = {"causes": ["A", *(f"{index:01000}" for index in range(16))], "effects": ["B"]}
    return question(1, hypotheses=space, options={"top": top})


def judgments(count):
    prediction = {"model": "m", "trial": 1, "choice": [1, 2], "probability": [0.8, 0.2]}
    rows = [{"participant": index, "trial": 1, "choice": 1} for index in range(1000)] * 1001
    return {"predictions": [prediction], "judgments": rows[:count]}


def items(count):
    return {"defaults": question(1), "items": [{"id": index} for index in range(count)]}


def plan(trial_end=2000, **fields):
    return question(1, plan={"trial_end": trial_end, "horizon": 1, "step": 1, "futures": 2} | fields)


def costs(count):
    return {f"last {window}": {"window": window} for window in range(1, count + 1)}


def simulation(**fields):
    links = [{"cause": "A", "effect": "B"}]
    return {"structure": {"links": links}, "model": MODEL | {"background": "none"}, "timeline": {"end": 10}} | fields


BOUNDARIES = {
    "nodes": most(limits.NODES, lambda n: question(1, hypotheses=nodes(n, max_parents=1)), "/hypotheses/nodes"),
    "timelines": most(limits.TIMELINES, lambda n: question(1, timelines=[{"end": 1}] * n), "/timelines"),
    "activations": most(limits.ACTIVATIONS, activations, "/timelines"),
    "structures": most(limits.STRUCTURES, structures, "/hypotheses/structures"),
    "top": most(limits.STRUCTURES, option("top"), "/options/top"),
    "trajectory_rows": most(limits.TRAJECTORY_ROWS // 10, moments, "/options/at"),
    "result_bytes": most(limits.RESULT_BYTES // (165 + 17 * (55 + 4 * 1000)), long_names, "/options/top"),
    "name_length": most(
        limits.NAME_LENGTH, lambda n: question(1, hypotheses=SPACE | {"causes": ["A", "x" * n]}), "/hypotheses/causes/1"
    ),
    "count": most(limits.COUNT, lambda n: counted([n]), "/timelines/0/counts/B/0"),
    "extrapolated_bins": most(
        limits.EXTRAPOLATED_BINS, lambda n: counted([1, 2], options={"extrapolate": n}), "/options/extrapolate"
    ),
    "least_simulations": least(limits.LEAST_SIMULATIONS, option("simulations", "summary"), "/options/simulations"),
    "most_simulations": most(limits.MOST_SIMULATIONS, option("simulations", "summary"), "/options/simulations"),
    "seed": most(limits.SEED, option("seed"), "/options/seed"),
    "least_tolerance": least(limits.LEAST_TOLERANCE, option("tolerance"), "/options/tolerance"),
    "clock_ticks": least(10 / limits.CLOCK_TICKS, option("resolution"), "/options/resolution"),
    "smallest": least(limits.SMALLEST, lambda mean: delay(mean=mean, shape=2), "/model/delay/mean"),
    "largest": Boundary(
        lambda mean: delay(mean=mean, shape=2), limits.LARGEST, nextafter(limits.LARGEST, 1e99), "/model/delay/mean"
    ),
    "least_shape": least(limits.LEAST_SHAPE, lambda shape: delay(shape=shape), "/model/delay/shape"),
    "most_shape": most(limits.MOST_SHAPE, lambda shape: delay(shape=shape), "/model/delay/shape"),
    "background_events": most(
        limits.BACKGROUND_EVENTS / 10,
        lambda rate: question(1, model=MODEL | {"background": {"rate": rate}}),
        "/model/background",
    ),
    "acyclic_nodes": most(
        MOST_ACYCLIC_NODES, lambda n: question(1, hypotheses=nodes(n, acyclic=True)), "/hypotheses/acyclic"
    ),
    "families": most(18, lambda n: question(1, hypotheses=nodes(n)), "/hypotheses"),
    "integrated_families": most(12, lambda n: question(1, hypotheses=nodes(n), model=UNSURE), "/hypotheses"),
    "futures": most(limits.FUTURES, lambda n: plan(futures=n), "/plan/futures", "interventions"),
    "plan_steps": most(limits.PLAN_STEPS, lambda n: plan(horizon=n), "/plan/step", "interventions"),
    "plan_beliefs": most(
        limits.PLAN_BELIEFS // (3 * 1000), lambda n: plan(horizon=1000, futures=n), "/plan/futures", "interventions"
    ),
    "plan_counts": most(
        limits.PLAN_COUNTS // (3 * 1000 * 1000) - 1,
        lambda n: plan(horizon=1000, futures=1000, costs=costs(n)),
        "/plan/costs",
        "interventions",
    ),
    "named_costs": most(limits.NAMED_COSTS, lambda n: plan(costs=costs(n)), "/plan/costs", "interventions"),
    "decisions": most(
        limits.DECISIONS, lambda n: plan(at=[index / 16384 for index in range(n)]), "/plan/at", "interventions"
    ),
    "simulated_timelines": most(limits.TIMELINES, lambda n: simulation(count=n), "/count", "simulate"),
    "simulated_activations": most(
        MOST_ACTIVATIONS // 1000,
        lambda n: simulation(count=n, random_interventions={"counts": {"A": 1000}}),
        "/count",
        "simulate",
    ),
    "batch_items": most(limits.BATCH_ITEMS, items, "/items", "batches"),
    "judgments": most(limits.JUDGMENTS, judgments, "/judgments", "fits"),
}
