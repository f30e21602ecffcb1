"""Each node's events on a clock that runs at the learned rate, for `options.check`."""

import numpy as np

from causaltime.inference.checking import judge_fit
from causaltime.learning.chain import Draws, Sampler
from causaltime.learning.explanations import open_shares
from causaltime.learning.inspection import expected_events, shades_of
from causaltime.learning.matching import QUIET
from causaltime.learning.prevention import END, START
from causaltime.model.answer import Fit
from causaltime.model.arrays import Floats, Relations

_DRAWS = 7


def fits(samplers: list[Sampler], draws: list[Draws], best: Relations, rng: np.random.Generator) -> tuple[Fit, ...]:
    """Each node's middle verdict, over a few of the draws whose graphs are nearest to the best one, [cause, effect]."""
    blueprint, slots = samplers[0].blueprint, samplers[0].priors.slots
    wanted = {(pair, relation - 1) for pair, relation in enumerate(best[*blueprint.pairs.T].tolist()) if relation}
    moments = [(sampler, moment) for sampler, each in zip(samplers, draws, strict=True) for moment in each.terms]

    def distance(on: np.ndarray) -> int:
        return len(wanted ^ set(slots[["pair", "kind"]][on[slots["pair"][on] >= 0]].tolist()))

    distances, nodes = np.array([distance(on) for _, (on, _) in moments]), np.unique(blueprint.pairs[:, 1]).tolist()
    nearest, verdicts = np.flatnonzero(distances <= np.sort(distances)[:_DRAWS].max()), []
    for place in nearest[np.linspace(0, len(nearest) - 1, _DRAWS).round().astype(int)]:
        sampler, moment = moments[place]
        sampler.restore(*moment)
        verdicts.append([judge_fit(sampler.recording.nodes[node], *_rescaled(sampler, node, rng)) for node in nodes])
    return tuple(sorted(own, key=lambda fit: fit.p_value)[_DRAWS // 2] for own in zip(*verdicts, strict=True))


def _rescaled(sampler: Sampler, node: int, rng: np.random.Generator) -> tuple[Floats, float]:
    """The events expected before each event, and in all. On a coarse clock an event falls anywhere in its step."""
    recording, chain, index = sampler.recording, sampler.chain, sampler.recording.index
    events, edges, half = recording.events[node], recording.edges[node], recording.step / 2
    shades = shades_of(index, sampler.priors, chain, node)
    grid = np.unique(np.concatenate((events - half, events + half, edges, shades[:, [START, END]].ravel())))
    middles, first = (grid[1:] + grid[:-1]) / 2, index.probe_starts[len(recording.nodes) + node]
    shares = open_shares(recording, node, shades, middles)
    levels = chain.levels[first + np.minimum(edges.searchsorted(middles), len(edges) - 1)]
    cells, expected = np.column_stack((grid[:-1], grid[1:], shares, levels)), np.zeros(len(grid))
    expected[1:][shares > 0] = expected_events(index, sampler.priors, chain, node, cells[shares > 0])
    before, after = (np.interp(events + side, grid, expected.cumsum()) for side in (-half, half))
    rescaled, total = before + rng.random(len(events)) * (after - before), expected.sum()
    if sampler.priors.one_effect:
        quiet = -chain.filtered[QUIET, index.probe_starts[node] : index.probe_starts[node + 1]].cumsum()
        rescaled, total = rescaled + quiet, total - chain.matching[2, node]
    return np.sort(rescaled), float(total)
