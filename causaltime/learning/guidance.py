"""Where a chain spends its effort. This is fitted during the warm-up only, so that the draws are valid."""

import numpy as np

from causaltime.learning.state import BANDS, COLUMNS, REFINEMENT, STEADY, SWITCHES, VISIT, Chain
from causaltime.learning.survey import Survey
from causaltime.model.arrays import Floats

_MEMORY = 0.6
"""What has been explained no longer shows in a survey, so the earlier ones keep this share of the say."""
_STAYING = 0.1
"""Added to the proposal where a term now stands, so that it can come back."""
_FULLY_VISITED_PAIRS, _RAREST_VISIT, _BACKGROUND_VISIT = 8, 0.02, 0.25
"""Beyond that many pairs, a link that shows no promise is visited ever less often."""
_SURE_PROMISE, _TRIES = 12.0, 6
"""A slot that promises this many nats gets several tries at once, before a worse explanation can take its place."""
_PLAIN_PAUSE = 4.0
"""In nats, against a steady rate."""
_CHEAP_WORK, _MOST_THRIFT = 6.0, 0.15
"""Slots whose moves cost more than the first are moved less often, down to the second."""


class Guide:
    def __init__(self, survey: Survey, slots: np.ndarray, chain: Chain) -> None:
        self._survey, self._slots, self._chain = survey, slots, chain
        self._proposals, self._hope = np.empty(0), np.zeros(len(slots))
        self._held = np.zeros(len(slots), np.bool_)

    def hold_back_preventers(self) -> None:
        """Until they are released, leave off all but those after which a node is plainly quieter than its average.

        Let in early, a preventer trims a term that has the wrong shape, and the two then keep the right one out.
        """
        slots, finding = self._slots, self._survey.look(self._chain.rates[0])
        self._chain.tally["work"] += finding.work
        self._held = (slots["prevents"] > 0) & (finding.promise[slots["proposal"]] < _PLAIN_PAUSE)

    def release(self, kind: int) -> None:
        self._held &= self._slots["kind"] != kind
        self.refit()

    def refit(self) -> None:
        """Survey what the chain has yet to explain, and set its proposals, order and efforts."""
        slots, chain = self._slots, self._chain
        finding, on = self._survey.look(chain.rates[0]), chain.terms["on"][0] > 0
        chain.tally["work"] += finding.work
        self._propose(finding.proposals)
        open_slots, promise = ~on & (slots["proposal"] >= 0), finding.promise[slots["proposal"]]
        chain.promise[:] = promise
        chain.order[:] = np.where(open_slots, -promise, -np.inf)[:-2].argsort(kind="stable")
        costs = chain.costs[:, 0] / np.maximum(chain.costs[:, 1], 1)
        thrift = np.sqrt(_CHEAP_WORK / np.maximum(costs, _CHEAP_WORK))
        usual = np.sort(thrift[on])[3 * on.sum() // 4] if on.any() else 1.0
        chain.efforts[:, REFINEMENT] = (thrift / usual).clip(_MOST_THRIFT, 1)
        keenness = np.where(on, 1.0, self._keenness(promise))
        chain.efforts[:, SWITCHES] = (keenness * chain.efforts[:, REFINEMENT])[:, np.newaxis]
        chain.efforts[open_slots & (promise > _SURE_PROMISE), VISIT] = _TRIES
        chain.efforts[(slots["kind"] == STEADY) | self._held, SWITCHES] = 0.0

    def _propose(self, found: Floats) -> None:
        rows, terms, proposals = self._slots["proposal"], self._chain.terms[0], self._chain.proposals
        self._proposals = _MEMORY * self._proposals + (1 - _MEMORY) * found if self._proposals.size else found
        on = (terms["on"] > 0) & (rows >= 0)
        cells = (terms["spread"][on] * BANDS).astype(int) * COLUMNS + (terms["place"][on] * COLUMNS).astype(int)
        proposals[:] = self._proposals
        proposals[rows[on], cells] += _STAYING
        np.cumsum(proposals, axis=1, out=proposals)
        proposals /= proposals[:, -1:].copy()

    def _keenness(self, promise: Floats) -> Floats:
        """[slot]: a few times its chance of being on, by the surveys or by the visits so far."""
        slots, evidence, on = self._slots, self._chain.evidence, self._chain.terms["on"][0]
        density = (np.bincount(slots["kind"], on) + 2) / (np.bincount(slots["kind"]) + 2)
        hope = 2 * np.exp(promise.clip(max=_SURE_PROMISE)) * density[slots["kind"]]
        self._hope = np.maximum(hope.clip(max=1), self._hope / 3)
        present = np.exp(evidence[:, 2:]).sum(axis=1) / np.maximum(evidence[:, 0], 1)
        doubt = np.where(slots["pair"] >= 0, 5 * (present * (1 - present))[slots["pair"]], 0.0)
        keenness = np.where(slots["proposal"] >= 0, np.maximum(self._hope, doubt), _BACKGROUND_VISIT)
        least = min(max(_FULLY_VISITED_PAIRS / len(present), _RAREST_VISIT), 1.0)
        return np.asarray(keenness.clip(np.where(slots["pair"] >= 0, least, min(least, _BACKGROUND_VISIT)), 1))
