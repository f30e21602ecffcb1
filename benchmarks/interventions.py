"""Choosing interventions: the time for one decision, and what choosing well gains over choosing at random."""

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


def device(rng):
    return [(cause, effect) for cause in NODES for effect in NODES if cause != effect and rng.random() < 0.3]


def one_decision():
    opening = decision({"end": 1, "interventions": {"B": [0.5]}}, NODES[:3], 200)
    print(f"three nodes, one effect pending: {median_ms(lambda: advise(opening, Meter())):.0f} ms (target 130)")
    for shape in (200, 5):
        rng, spans = np.random.default_rng(shape), []
        for seed in range(12):
            acts = {"end": 9, "interventions": {"A": [1], "C": [5]}}
            timelines = simulated(device(rng), model(shape), 9, seed, timeline=acts, effects=NODES)
            choice = decision(timelines, NODES, shape, actions=["activate", "block"])
            spans.append(median_ms(lambda choice=choice: advise(choice, Meter()), 1))
        print(
            f"four nodes in mid-trial, with blocking, delay shape {shape}: median {np.median(spans):.0f} ms, "
            f"slowest {max(spans):.0f} (target 500)"
        )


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
    against_chance()
