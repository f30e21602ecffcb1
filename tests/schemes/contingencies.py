"""Trials without times, and the contingency scheme and its mutation sampler computed by their definitions."""

import itertools
import math
from functools import cache

import numpy as np

import causaltime as ct


def trial(fired="", made="", blocked="", end=1.0):
    """Each node is a letter."""
    series = ({node: [end / 2] for node in nodes} for nodes in (fired, made))
    return ct.Timeline(end, 0, *series, blocks={node: [[0, end]] for node in blocked})


def random_trials(nodes, count, seed):
    rng = np.random.default_rng(seed)
    roles = rng.choice(4, (count, len(nodes)), p=[0.35, 0.15, 0.05, 0.45])
    return [
        trial(*([node for node, role in zip(nodes, row, strict=True) if role == kind] for kind in range(3)), end=end)
        for row, end in zip(roles, rng.choice([1.0, 2.5], count), strict=True)
    ]


def links_of(structure):
    return [(link.cause, link.effect, link.relation) for link in structure.links]


def joint(links, free, on, strength, background):
    """`strength(link)` and `background(node, its generative parents)` are chances."""
    chance = 1.0
    for node in free:
        own = [link for link in links if link[1] == node]
        quiet, spared = (
            math.prod(1 - strength(link) for link in own if link[0] in on and link[2] == relation)
            for relation in ("generative", "preventative")
        )
        fires = (1 - (1 - background(node, [link for link in own if link[2] == "generative"])) * quiet) * spared
        chance *= fires if node in on else 1 - fires
    return chance


def chain_shares(chance_of, free, length):
    """Follows every start and every move, a step at a time."""
    states = [frozenset(on) for size in range(len(free) + 1) for on in itertools.combinations(free, size)]
    now, shares = {frozenset(): 0.5, frozenset(free): 0.5}, dict.fromkeys(states, 0.0)
    for _ in range(length):
        later = dict.fromkeys(states, 0.0)
        for state, weight in now.items():
            shares[state] += weight / length
            for node in free:
                moves = min(1, chance_of(state ^ {node}) / chance_of(state)) if chance_of(state) else 1
                later[state ^ {node}] += weight * moves / len(free)
                later[state] += weight * (1 - moves) / len(free)
        now = later
    return shares


def likelihood(links, scored, timeline, strength, background, chain_length=None):
    on = {*timeline.events, *timeline.interventions}
    free = [node for node in scored if node not in timeline.interventions and node not in timeline.blocks]

    @cache
    def chance_of(state):
        return joint(links, free, on - {*free} | state, strength, background)

    state = frozenset(on.intersection(free))
    return chain_shares(chance_of, free, chain_length)[state] if chain_length and free else chance_of(state)
