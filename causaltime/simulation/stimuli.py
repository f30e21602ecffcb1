"""Stimuli from one structure and one draw of the parameters."""

import numpy as np

from causaltime.inference.unknowns.layout import Layout
from causaltime.kernels.work import Meter
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Structure
from causaltime.model.laws import NO_BACKGROUND, Gamma
from causaltime.model.parameters import Model
from causaltime.model.timeline import Timeline
from causaltime.schemes.likelihood import Families
from causaltime.simulation.order import (
    MOST_ACTIVATIONS,
    WORK_PER_ACTIVATION,
    WORK_PER_TIMELINE,
    Drawn,
    Order,
    Stimuli,
    place_order,
)
from causaltime.simulation.timelines import simulate_timelines

_ROOM = 1_000_000
"""Timelines are made in batches that hold no more activations than this, even if all run away."""


def stimuli(order: Order, meter: Meter) -> Stimuli:
    nodes, (for_parameters, for_placing, for_episodes) = order.nodes, np.random.default_rng(order.seed).spawn(3)
    relations, layout = (
        np.zeros((len(nodes), len(nodes)), np.int8),
        Layout(order.model, nodes, order.structure.links, order.effects),
    )
    for cause, effect, relation in order.structure.links:
        relations[nodes.index(cause), nodes.index(effect)] = relation
    families = Families(np.arange(len(nodes)), relations.T)
    scores = layout.from_priors(families, 1, for_parameters)
    values = layout.values(families, *scores)
    counts, earliest, latest = order.placement
    blocks = sum(map(len, order.template.blocks.values()))
    timelines: list[Timeline] = []
    activations = 0
    while len(timelines) < order.count:
        size = min(max(_ROOM // (order.cap + blocks), 1), order.count - len(timelines))
        times = for_placing.uniform(earliest or 0.0, latest or 0.0, (size, sum(counts.values())))
        placed = dict(zip(counts, np.split(times, np.cumsum([*counts.values()], dtype=int), axis=1), strict=False))
        rules = order.effects, placed, order.model.once, order.cap, order.resolution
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
    return Stimuli(timelines, _drawn(layout, families, *scores), runaways, _caveats(order, len(runaways)))


def _drawn(layout: Layout, families: Families, shared: Floats, local: Floats) -> list[Drawn]:
    """The shared parameters that played a part, and then each effect's own."""
    numbers = {name: value for usual in layout.usual.values() for name, value in layout.numbers(usual, shared).items()}
    own = []
    for places in layout.places(families):
        drawn = layout.numbers(places.mechanism, shared, layout.own_scores(places, local))
        for name in places.mechanism.unknowns(own=True):
            for effect, cause, value in zip(places.family, places.cause, np.ravel(drawn[name]).tolist(), strict=True):
                own.append(Drawn(name, None if cause < 0 else layout.nodes[cause], layout.nodes[effect], value))
    common = [Drawn(name, None, None, np.ravel(numbers[name]).item()) for name in layout.shared]
    return common + sorted(own, key=lambda each: (each.effect, each.cause or ""))


def _caveats(order: Order, runaways: int) -> list[Caveat]:
    caveats = []
    if runaways:
        detail = (
            f"{runaways:,} of {order.count:,} timelines ran into the cap of {order.cap:,} activations, and end where "
            "they did. Lower `model.strength`, break the cycle, or raise `options.cap`."
        )
        caveats.append(Caveat("runaway", detail))
    if order.model.background != NO_BACKGROUND and not order.effects:
        caveats.append(Caveat("no_effects", "No node has the background. Name those that should in `effects`."))
    return caveats


def warm_up() -> None:
    """Load or compile the kernels."""
    stimuli(place_order(Structure([("A", "E")]), Model(Gamma(1.0, 0.5), 1.0, "none"), Timeline(5.0)), Meter())
