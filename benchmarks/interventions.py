"""Choosing interventions: the time for one decision, and what choosing well gains over choosing at random."""

import itertools
import time

import numpy as np

from benchmarks.devices import median_ms, question_of, simulated
from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from causaltime.planning.advice import advise
from schemas.interventions import RequestSchema

PLAN = {
    "trial_end": 45,
    "horizon": 6,
    "step": 1,
    "act_after": 0.5,
    "cost": {"weight": 0.01, "exponent": 2, "window": 4},
}
NODES = list("ABCD")
DEVICES, TURN, MOST_TURNS, SURE = 60, 8.0, 30, 0.9


def model(shape):
    return {"delay": {"mean": 1.5, "shape": shape}, "strength": 0.9, "background": "none"}


def decision(timelines, nodes, shape, **plan):
    body = {"timelines": timelines, "hypotheses": {"nodes": nodes}, "model": model(shape), "plan": PLAN | plan}
    return RequestSchema().load(body)


def device(rng, density=0.3):
    return [(cause, effect) for cause in NODES for effect in NODES if cause != effect and rng.random() < density]


def played(links, shape, end, seed, times):
    """A trial in which someone pokes at nodes in turn."""
    acts = {"end": end, "interventions": {node: times[place::4] for place, node in enumerate(NODES)}}
    return simulated(links, model(shape), end, seed, timeline=acts, effects=NODES)


def one_decision():
    opening = decision({"end": 1, "interventions": {"B": [0.5]}}, NODES[:3], 200)
    print(f"three nodes, one effect pending: {median_ms(lambda: advise(opening, Meter())):.0f} ms (target 130)")
    for shape, density in itertools.product((200, 5), (0.3, 0.7)):
        rng, spans = np.random.default_rng(shape), []
        for seed in range(20):
            now = rng.uniform(1, 9)
            timelines = played(device(rng, density), shape, now, seed, sorted(rng.uniform(0, now, 2)))
            choice = decision(timelines, NODES, shape, actions=["activate", "block"])
            spans.append(median_ms(lambda choice=choice: advise(choice, Meter()), 1))
        print(
            f"four nodes in mid-trial, with blocking, delay shape {shape}, {density:.0%} of links: "
            f"median {np.median(spans):.0f} ms, slowest {max(spans):.0f} (target 500)"
        )


def replays():
    costs = {f"{window} {power}": {"exponent": power, "window": window} for window in range(1, 8) for power in (1, 2)}
    for shape in (200, 5):
        rng, spent, decisions = np.random.default_rng(shape), 0.0, 0
        for seed in range(6):
            trial = played(device(rng, 0.2), shape, 45, seed, sorted(rng.uniform(0, 40, 5)))
            whole, began = decision(trial, NODES, shape, at={"every": 1}, costs=costs), time.process_time()
            decisions += len(advise(whole, Meter()).turns)
            spent += time.process_time() - began
        print(f"replays on four nodes, delay shape {shape}, 14 costs: {1e3 * spent / decisions:.0f} ms a decision")


def turns_needed(links, choose, rng):
    """Each turn is a short episode with one intervention. The structure is identified at a posterior of 0.9."""
    truth, timelines = np.zeros((len(NODES),) * 2, np.int8), []
    for cause, effect in links:
        truth[NODES.index(cause), NODES.index(effect)] = 1
    for turn in range(1, MOST_TURNS + 1):
        acts = {"end": TURN, "interventions": {choose(timelines, rng): [0.5]}}
        timelines += simulated(links, model(200), TURN, int(rng.integers(2**40)), timeline=acts, effects=NODES)
        best = posterior(question_of(timelines, {"nodes": NODES}, model(200), "event", top=1), Meter()).structures
        if best.probability[0] >= SURE and (best.relations[0] == truth).all():
            return turn
    return MOST_TURNS


def by_information(timelines, _):
    choice = decision([*timelines, {"end": 0}], NODES, 200, horizon=TURN, step=TURN / 2, futures=128, cost={})
    return next(each.action.node for each in advise(choice, Meter()).turns[0].prospects if each.action.node)


def against_chance():
    rng = np.random.default_rng(0)
    devices = [device(rng) for _ in range(DEVICES)]
    chosen, random = (
        np.array([turns_needed(links, choose, rng) for links in devices])
        for choose in (by_information, lambda _, rng: str(rng.choice(NODES)))
    )
    saved = random - chosen
    print(
        f"interventions to identify {DEVICES} four-node devices: {chosen.mean():.1f} by information, "
        f"{random.mean():.1f} at random; {saved.mean():.1f} +- {saved.std(ddof=1) / DEVICES**0.5:.1f} fewer"
    )


def main():
    one_decision()
    replays()
    against_chance()
