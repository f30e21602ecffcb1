"""One chain, from its start to its draws."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from causaltime.learning.guidance import Guide
from causaltime.learning.levels import draw_levels
from causaltime.learning.matching import PENDING
from causaltime.learning.prevention import RISER, STAIRS
from causaltime.learning.priors import Blueprint
from causaltime.learning.recording import Recording
from causaltime.learning.restraints import relaxed, restrain
from causaltime.learning.state import (
    BANDS,
    BURST,
    CLOCK,
    COLUMNS,
    COUNTS,
    CROWD,
    DRIFT,
    PREVENTATIVE,
    QUANTILES,
    REST,
    STEADY,
    SWITCHES,
    TALLY,
    TERM,
    Chain,
    Priors,
)
from causaltime.learning.survey import Survey
from causaltime.learning.sweep import run
from causaltime.model.arrays import Flags, Floats, Relations

BLOCKS, _DRAWS_PER_BLOCK = 4, 4
_NODES_ALONE, _PAIRS_ALONE, _FREE, _RESTRAINED, _SAMPLING = 0.05, 0.08, 0.14, 0.17, 0.5
"""The stages' shares of the work. Backgrounds go first, or links would take their place and be slow to give it up."""
_OPENING_SWEEPS, _THINNEST = 12, 0.25
_UNSEEN = -7.0
"""Log odds too low for a chain to have seen."""
_NO_EVIDENCE = (0.0, -np.inf, -np.inf, -np.inf)


class Draws(NamedTuple):
    graphs: Relations
    """[sweep, pair]"""
    evidence: Floats
    """[block, pair, 4]: as in `Chain`."""
    log_chances: Floats
    """[pair, relation]"""
    terms: list[tuple[np.ndarray, np.ndarray]]
    """At a few moments, the slots that were on and their terms."""
    relaxed_odds: Floats
    """[pair, 3]: the log chances of each relation, before the hypotheses were imposed, if they had to be."""


class Sampler:
    def __init__(self, recording: Recording, blueprint: Blueprint, leads: Flags, rng: np.random.Generator) -> None:
        self.recording, self.blueprint, self._rng = recording, blueprint, rng
        self.priors = relaxed(blueprint.priors)
        self.chain = _first_state(recording, blueprint.priors, leads, rng)
        self._stale, self._sweep_work = True, 1.0

    @property
    def work(self) -> float:
        return float(self.chain.tally["work"][0])

    def sample(self, survey: Survey, work: float, sweeps: int, report: Callable[[], None]) -> Draws:
        """Spend about this much work, or this many sweeps after the warm-up if that is less."""
        chain, odds = self.chain, self._warm_up(survey, work, sweeps // 6, report)
        graphs, evidence, terms, parts = [], [], [], BLOCKS * _DRAWS_PER_BLOCK
        # Each draw needs a sweep. If whole ones cost too much, they are made thinner.
        chain.efforts[:] *= np.clip(_SAMPLING * work / parts / self._sweep_work, _THINNEST, 1.0)
        for _ in range(BLOCKS):
            chain.evidence[:] = _NO_EVIDENCE
            for _ in range(_DRAWS_PER_BLOCK):
                graphs.append(self._advance(sweeps // parts, _SAMPLING * work / parts, report, rounds=1))
                on = np.flatnonzero(chain.terms["on"][0])
                terms.append((on, chain.terms[0, on]))
            evidence.append(chain.evidence.copy())
        chances = log_chances(np.array(evidence), chain, self.priors)
        return Draws(np.concatenate(graphs), np.array(evidence), chances, terms, odds)

    def _warm_up(self, survey: Survey, work: float, sweeps: int, report: Callable[[], None]) -> Floats:
        """Returns the relaxed odds of `Draws`."""
        chain, slots = self.chain, self.priors.slots
        guide, odds = Guide(survey, slots, chain), np.empty((0, 3))
        if self.priors.prevents:
            self._sweep(0, 0.0)
            guide.hold_back_preventers()
        chain.efforts[:, SWITCHES] = np.isin(slots["kind"], (BURST, CROWD, DRIFT, CLOCK))[:, np.newaxis]
        self._advance(_OPENING_SWEEPS, _NODES_ALONE * work, report)
        guide.refit()
        chain.efforts[slots["pair"] >= 0, SWITCHES] = 0.0
        self._advance(_OPENING_SWEEPS, _PAIRS_ALONE * work, report)
        guide.refit()
        # A second hump waits until the first has its shape.
        chain.efforts[(slots["twin"] >= 0) & (slots["twin"] < np.arange(len(slots))), SWITCHES] = 0.0
        self._advance(sweeps, _FREE * work, report)
        guide.refit()
        for kind in (REST, PREVENTATIVE) if self.priors.prevents else ():
            self._advance(sweeps, _PAIRS_ALONE * work, report)
            guide.release(kind)
        if self.priors is not self.blueprint.priors:
            chain.evidence[:] = _NO_EVIDENCE
            self._advance(sweeps, _FREE * work, report)
            odds = log_chances(chain.evidence[np.newaxis], chain, self.priors)
            self.priors, self._stale = self.blueprint.priors, True
            restrain(self.priors, chain, self.blueprint.pairs, odds)
        self._advance(sweeps, _RESTRAINED * work, report)
        chain.tally["warming"] = 0
        return odds

    def restore(self, on: np.ndarray, terms: np.ndarray) -> None:
        """Put the chain in the state that has just these terms."""
        self.chain.terms["on"], self._stale = 0, True
        self.chain.terms[0, on] = terms
        self._sweep(0, 0.0)

    def _sweep(self, most: int, work: float) -> Relations:
        chain, graphs = self.chain, np.zeros((most, len(self.blueprint.pairs)), np.int8)
        if self._stale:
            chain.terms[1], chain.tally["evaluated"] = chain.terms[0], -1
            chain.terms["on"][0] = 0
            chain.rates[:], chain.counts[:], chain.graph[:], chain.touched[:] = self.priors.floor, 0, 0, True
        before = self.work
        done = run(self.recording.index, self.priors, chain, graphs, before + work, self._stale)
        self._stale, self._sweep_work = False, (self.work - before + 1) / max(done, 1)
        return graphs[:done]

    def _advance(self, sweeps: int, work: float, report: Callable[[], None], rounds: int = 2) -> Relations:
        """Sweep, and between sweeps draw each timeline's level. Returns the graphs of the last round."""
        rounds = rounds if len(self.recording.origins) > 1 else 1
        for _ in range(rounds):
            graphs = self._sweep(max(sweeps // rounds, 1), work / rounds)
            self._stale = draw_levels(self.recording, self.blueprint, self.chain, self._rng)
            report()
        return graphs


def log_chances(evidence: Floats, chain: Chain, priors: Priors) -> Floats:
    """[pair, relation], pooled over the first axis of `evidence`. What no visit gave a chance is only ranked."""
    logs, visits = np.logaddexp.reduce(evidence[..., 1:], axis=0), np.log(np.maximum(evidence[..., :1].sum(axis=0), 1))
    # Two humps that were always on left no chance of absence. Their own odds stand in.
    held = np.bincount(priors.slots["pair"] + 1, np.maximum(chain.odds, 0.0), len(logs) + 1)[1:]
    logs[:, 0] = np.where(logs[:, 0] == -np.inf, -held, logs[:, 0])
    # And the survey does for a link that was never proposed at a delay, or in a graph, that allows it.
    surveyed = visits + _UNSEEN + np.minimum(chain.promise[priors.pair_slots], 0.0)
    unseen = (logs[:, 1:] == -np.inf) & (priors.pair_slots >= 0) & (priors.most_parents > 0)
    logs[:, 1:] = np.where(unseen, surveyed, logs[:, 1:])
    return np.asarray(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))


def _first_state(recording: Recording, priors: Priors, leads: Flags, rng: np.random.Generator) -> Chain:
    """With steady backgrounds that explain everything, as far as their priors let them."""
    index, slots, nodes, events = recording.index, priors.slots, len(recording.nodes), int(recording.sizes.sum())
    quantiles, steady = priors.weights[slots["weight_prior"]], slots["kind"] == STEADY
    terms, owners = np.zeros((2, len(slots)), TERM), slots["effect"][steady]
    terms["skew"], terms["on"], terms["weight"] = 1.0, steady, quantiles[:, QUANTILES // 2]
    level = recording.sizes[owners] / np.maximum(recording.exposures[owners], recording.step) / slots["unit"][steady]
    terms["weight"][:, steady] = level.clip(quantiles[steady, 0], quantiles[steady, -1])
    tally = np.zeros(1, TALLY)
    tally["random"], tally["warming"] = rng.integers(2**63), 1
    activations, room, cells = index.source_starts[nodes], 2 * recording.sizes.max() + 1, BANDS * COLUMNS
    return Chain(
        terms=terms,
        rates=np.zeros((2, events)),
        counts=np.zeros((2, COUNTS), np.int64),
        matching=np.zeros((3, nodes)),
        graph=np.zeros((nodes, nodes), np.int64),
        journal=np.empty(3 * len(slots) + 16, np.int64),
        touched=np.zeros(nodes, np.bool_),
        leads=leads,
        levels=np.ones(len(index.probes)),
        entries=np.empty(room, np.int64),
        responses=np.empty(room),
        pending=np.empty((2 * activations * priors.one_effect, PENDING)),
        filtered=np.zeros((2, events * priors.one_effect)),
        risers=np.empty(((STAIRS + 1) * (nodes + 1), RISER)),
        shades=np.empty(((2 * (STAIRS + 1) * activations + len(index.probes) - events) * priors.prevents, 4)),
        costs=np.zeros((len(slots), 2)),
        active=np.zeros((2 * nodes + 1, 4), np.int64),
        efforts=np.ones((len(slots), 3)),
        order=np.arange(len(slots) - 2),
        proposals=np.tile(np.arange(1, cells + 1) / cells, (slots["proposal"].max() + 1, 1)),
        jumps=np.empty(len(priors.listed)),
        evidence=np.tile(_NO_EVIDENCE, (len(priors.pair_slots), 1)),
        odds=np.zeros(len(slots)),
        promise=np.zeros(len(slots)),
        tally=tally,
    )
