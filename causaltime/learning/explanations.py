"""Who caused what under the learned model, by belief propagation over the pairs of each of some draws."""

import numpy as np

from causaltime.learning.chain import Draws, Sampler
from causaltime.learning.forms import CELLS
from causaltime.learning.inspection import densities, shades_of
from causaltime.learning.prevention import END, REMOVED, START
from causaltime.learning.recording import HORIZON, Recording
from causaltime.learning.state import GENERATIVE
from causaltime.model.answer import Attribution
from causaltime.model.arrays import Floats, Ints
from causaltime.model.question import Question

_MOST_DRAWS, _MOST_READ = 64, 1e6
"""Fewer draws are read where the events are many."""
_ROUNDS, _POINTS = 40, 16
_LEAST_CHANCE = 1e-6


def attributions(question: Question, samplers: list[Sampler], draws: list[Draws]) -> tuple[Attribution, ...]:
    """Tied events share one record, as do tied causes."""
    recording, index = samplers[0].recording, samplers[0].recording.index
    moments = [(sampler, moment) for sampler, each in zip(samplers, draws, strict=True) for moment in each.terms]
    events = int(recording.sizes.sum())
    moments = moments[:: -(-len(moments) // int(np.clip(_MOST_READ // (events + 1), len(draws), _MOST_DRAWS)))]
    event, cause, chance = map(np.concatenate, zip(*(_explain(each, *moment) for each, moment in moments), strict=True))
    owners = recording.owners
    new = np.diff(index.probes[:events], prepend=-1.0).astype(bool) | np.diff(owners, prepend=-1).astype(bool)
    group, ties, leaders = new.cumsum() - 1, np.bincount(new.cumsum() - 1), np.flatnonzero(new)
    first_tied = np.maximum.accumulate(np.where(index.times[1:] != index.times[:-1], np.arange(1, len(index.times)), 0))
    keys, which = np.unique(group[event] * len(index.times) + first_tied[cause - 1], return_inverse=True)
    caused, cause = np.divmod(keys, len(index.times))
    chance = np.bincount(which, chance, len(keys)) / ties[caused] / len(moments)
    rest = 1 - np.bincount(caused, chance, len(ties))
    caused, cause, chance = np.append(caused, np.arange(len(ties))), np.append(cause, 0 * ties), np.append(chance, rest)
    scored = np.isin(owners[leaders[caused]], samplers[0].blueprint.pairs[:, 1]) & (chance >= _LEAST_CHANCE)
    event, cause, chance = leaders[caused[scored]], cause[scored], chance[scored].clip(max=1)
    given = recording.given_times(question.timelines)
    rows = zip(
        recording.timelines[event].tolist(),
        owners[event].tolist(),
        index.probes[event].tolist(),
        (index.source_starts.searchsorted(cause, "right") - 1).tolist(),
        index.times[cause].tolist(),
        chance.tolist(),
        strict=True,
    )
    found = [
        Attribution(
            timeline,
            recording.nodes[node],
            given[time],
            recording.nodes[source] if source >= 0 else None,
            given.get(then),
            each,
        )
        for timeline, node, time, source, then, each in rows
    ]
    return tuple(sorted(found, key=lambda each: (each.timeline, each.time, each.node, -each.probability)))


def _explain(sampler: Sampler, on: Ints, terms: np.ndarray) -> tuple[Ints, Ints, Floats]:
    """Events, activations, and the chance that the second caused the first."""
    links, parts = sampler.priors.slots["kind"][on] == GENERATIVE, []
    sampler.restore(on[~links], terms[~links])
    rates, rows = sampler.chain.rates[0], 0
    for number, term in zip(on[links], terms[links], strict=True):
        event, cause, weight, idle = _pairs(sampler, sampler.priors.slots[number], term)
        first = sampler.recording.index.source_starts[sampler.priors.slots["source"][number]]
        parts.append((event, first + cause, rows + cause, weight, idle))
        rows += len(idle)
    if not parts:
        return np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    event, cause, row, weight, idle = map(np.concatenate, zip(*parts, strict=True))
    offers = weight / idle[row]
    for _ in range(_ROUNDS):
        claims = weight / _of_the_others(rates, event, offers)
        offers = np.sqrt(offers * weight / _of_the_others(idle, row, claims))
    return event, cause, offers / (rates + np.bincount(event, offers, len(rates)))[event]


def _of_the_others(base: Floats, owner: Ints, messages: Floats) -> Floats:
    return np.asarray(base[owner] + np.maximum(np.bincount(owner, messages, len(base))[owner] - messages, 0.0))


def _pairs(sampler: Sampler, slot: np.void, term: np.void) -> tuple[Ints, Ints, Floats, Floats]:
    """One link's events, activations and their weights; and each activation's chance of leaving no visible effect."""
    recording, forms, node = sampler.recording, sampler.priors.forms, int(slot["effect"])
    (causes, given), events, form = recording.sources[slot["source"]], recording.events[node], forms[term["form"]]
    last = causes.searchsorted(events, "right")
    counts = last - causes.searchsorted(events - min(form["high"] * term["scale"] + recording.step, HORIZON))
    event = np.arange(len(events)).repeat(counts)
    cause = np.arange(counts.sum()) - (counts.cumsum() - last).repeat(counts)
    lags = events[event] - causes[cause]
    weight = densities(forms, int(term["form"]), lags / term["scale"], recording.step / term["scale"])
    in_order = slot["cause"] != node and sampler.chain.leads[slot["cause"], node]
    weight *= term["weight"] / term["scale"] * ((lags > 0) | given[cause] | in_order)
    lags = term["scale"] * form["quantile"][CELLS // _POINTS // 2 :: CELLS // _POINTS]
    shades = shades_of(recording.index, sampler.priors, sampler.chain, node)
    seen = open_shares(recording, node, shades, causes[:, np.newaxis] + lags) * (lags <= HORIZON)
    idle = np.maximum(1 - term["weight"] * seen.mean(axis=1), 1e-9)
    return recording.index.probe_starts[node] + event, cause, weight, idle


def open_shares(recording: Recording, node: int, shades: Floats, times: Floats) -> Floats:
    """The share of the node's rate that would be seen at these times."""
    shades = np.concatenate((shades, [[np.inf, np.inf, 0.0, 0.0]]))
    shade = shades[shades[:, END].searchsorted(times, "right")]
    return np.asarray(
        recording.edges[node].searchsorted(times, "right")
        % 2
        * (1 - shade[..., REMOVED] * (shade[..., START] <= times))
    )
