"""The level of a node's steady background in each timeline: gamma about 1, with a shape that is learned."""

import numpy as np

from causaltime.learning.inspection import shades_of
from causaltime.learning.prevention import END, REMOVED, START
from causaltime.learning.priors import Blueprint
from causaltime.learning.recording import Recording
from causaltime.learning.state import STEADY, Chain

_SHAPES = np.array([0.1, 0.3, 1, 3, 10, 30, 1e6])
_LOG_PRIORS = np.log([1, 1, 1, 1, 1, 1, 12])
"""The last shape is one level for all, which keeps two thirds of the prior."""
_WORK_PER_PROBE = 0.05


def draw_levels(recording: Recording, blueprint: Blueprint, chain: Chain, rng: np.random.Generator) -> bool:
    """Draw which events the steady term made, and then the levels given those. Returns whether any changed."""
    count, nodes, index, slots = len(recording.origins), len(recording.nodes), recording.index, blueprint.priors.slots
    if count == 1 or not blueprint.learned:
        return False
    from scipy.special import gammaln

    events, steady = chain.rates.shape[1], slots["kind"] == STEADY
    rates = np.bincount(slots["effect"][steady], chain.terms["weight"][0, steady] * slots["unit"][steady], nodes)
    owners = np.tile(np.arange(nodes), 2).repeat(np.diff(index.probe_starts))
    cells = owners * count + recording.timelines
    own = rng.random(events) * chain.rates[0] < rates[owners[:events]] * chain.levels[:events]
    seen = np.bincount(cells[:events], own, nodes * count).reshape(nodes, count)
    spans = index.probes[events + 1 :: 2] - index.probes[events::2]
    watched = np.bincount(cells[events::2], spans, nodes * count).reshape(nodes, count)
    for node in blueprint.learned if blueprint.priors.prevents else ():
        shades = shades_of(index, blueprint.priors, chain, node)
        lost = shades[:, REMOVED] * (shades[:, END] - shades[:, START])
        watched[node] -= np.bincount(recording.timeline_of(shades[:, START]), lost, count)
    expected = np.maximum(watched, 0.0) * rates[:, np.newaxis]
    scores = np.array([(a * np.log(a) - (a + seen) * np.log(a + expected)).sum(axis=1) for a in _SHAPES])
    owner, timeline = np.nonzero(seen)
    scores += [np.bincount(owner, gammaln(a + seen[owner, timeline]) - gammaln(a), nodes) for a in _SHAPES]
    shapes = _SHAPES[(scores + _LOG_PRIORS[:, np.newaxis] + rng.gumbel(size=scores.shape)).argmax(axis=0), np.newaxis]
    levels = np.ones((nodes, count))
    levels[blueprint.learned] = (rng.gamma(shapes + seen) / (shapes + expected))[blueprint.learned]
    chain.levels[:] = levels.ravel()[cells]
    chain.tally["work"] += _WORK_PER_PROBE * len(cells)
    return True
