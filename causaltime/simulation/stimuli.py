"""Stimuli from one structure and one draw of the parameters."""

import numpy as np

from causaltime.inference.unknowns.layout import relation_of
from causaltime.inference.unknowns.priors import Number, as_values, prior_numbers
from causaltime.kernels.work import Meter
from causaltime.model.answer import Caveat
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Link, Relation, Structure
from causaltime.model.parameters import GammaLaw, Model, Prevention
from causaltime.model.timeline import Timeline
from causaltime.simulation.order import (
    MOST_ACTIVATIONS,
    WORK_PER_ACTIVATION,
    WORK_PER_TIMELINE,
    Drawn,
    Order,
    Placement,
    Stimuli,
)
from causaltime.simulation.timelines import simulate_timelines

_ROOM = 1_000_000
"""Timelines are made in batches that hold no more activations than this, even if all run away."""


def stimuli(order: Order, meter: Meter) -> Stimuli:
    nodes, (for_parameters, for_placing, for_episodes) = order.nodes, np.random.default_rng(order.seed).spawn(3)
    numbers = prior_numbers(order.model, 1, for_parameters, len(nodes), len(nodes))
    values, relations = as_values(order.model, numbers, 1), np.zeros((len(nodes), len(nodes)), np.int8)
    for cause, effect, relation in order.structure.links:
        relations[nodes.index(cause), nodes.index(effect)] = relation
    counts, earliest, latest = order.placement
    blocks = sum(map(len, order.template.blocks.values()))
    timelines: list[Timeline] = []
    activations = 0
    while len(timelines) < order.count:
        size = min(max(_ROOM // (order.cap + blocks), 1), order.count - len(timelines))
        times = for_placing.uniform(earliest, latest, (size, sum(counts.values())))
        placed = dict(zip(counts, np.split(times, np.cumsum([*counts.values()], dtype=int), axis=1), strict=False))
        rules = order.effects, placed, order.model.once, order.cap
        batch = simulate_timelines(nodes, relations, values, order.template, size, for_episodes, *rules)
        made = sum(len(each) for line in batch for part in (line.events, line.interventions) for each in part.values())
        meter.spend(size * WORK_PER_TIMELINE + made * WORK_PER_ACTIVATION)
        timelines += batch
        activations += made + size * blocks
        if activations > MOST_ACTIVATIONS:
            raise Refusal(
                ("count",),
                f"The first {len(timelines):,} timelines already hold over {MOST_ACTIVATIONS:,} activations, which is "
                "the limit. Lower `count`; or, if cycles run away, lower `options.cap` or `model.strength`.",
            )
    runaways = [index for index, timeline in enumerate(timelines) if timeline.end < order.template.end]
    return Stimuli(timelines, _drawn(order, numbers), runaways, _caveats(order, len(runaways)))


def _drawn(order: Order, numbers: dict[str, Number]) -> list[Drawn]:
    """Those that played a part."""
    drawn, place = [], order.nodes.index
    for name, value in numbers.items():
        if not isinstance(value, np.ndarray):
            continue
        links = [link[:2] for link in order.structure.links if link.relation is relation_of(name)]
        if relation_of(name) is Relation.NONE:
            drawn += [Drawn(name, None, effect, float(value[0, place(effect)])) for effect in order.effects]
        elif order.model.sharing == "per_link":
            drawn += [
                Drawn(name, cause, effect, float(value[0, place(effect), place(cause)])) for cause, effect in links
            ]
        elif links:
            drawn.append(Drawn(name, None, None, value.item()))
    return drawn


def _caveats(order: Order, runaways: int) -> list[Caveat]:
    caveats = []
    if runaways:
        detail = (
            f"{runaways:,} of {order.count:,} timelines ran into the cap of {order.cap:,} activations, and end where "
            "they did. Lower `model.strength`, break the cycle, or raise `options.cap`."
        )
        caveats.append(Caveat("runaway", detail))
    if order.model.background is not None and not order.effects:
        caveats.append(Caveat("no_effects", "No node has the background. Name those that should in `effects`."))
    return caveats


def warm_up() -> None:
    law, template = GammaLaw(1.0, 4.0, "shape"), Timeline(5.0)
    model, placement = Model(law, 1.0, None, Prevention(law)), Placement({"A": 1}, 0.0, 5.0)
    stimuli(Order(Structure((Link("A", "E"),)), model, template, ("A", "E"), ("E",), placement, 1, 10, 0), Meter())
