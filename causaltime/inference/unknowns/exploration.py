"""The proposals that integration starts from: the prior, a grid that is even in logs, and the lags that recur.

Draws from the prior alone seldom find a short or a regular delay, where nearly all of the likelihood may lie.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from causaltime.inference.unknowns.lags import Lags, Peak
from causaltime.inference.unknowns.priors import normal_score
from causaltime.inference.unknowns.proposal import Components
from causaltime.model.arrays import Floats
from causaltime.model.hypotheses import Relation
from causaltime.model.laws import LEAST_DISPERSION, Fixed
from causaltime.model.parameters import Mechanism
from causaltime.model.priors import Prior, Value
from causaltime.model.question import Question
from causaltime.schemes.evidence import pack

_FROM_PRIOR, _FROM_PEAKS = 0.2, 0.35
_DISPERSIONS = ((1.5 * LEAST_DISPERSION, 0.03), (0.03, 0.9))
_FARTHEST = 8.0


class Explorer:
    def __init__(self, question: Question) -> None:
        self._lags = Lags(pack(question.timelines, question.hypotheses.nodes, question.model.once))
        self._peaks: dict[tuple[int, int, float], list[Peak]] = {}
        self._step = question.options.resolution or 0.0
        self._bins = max(
            (int(counts.sum()) for line in question.timelines for counts in line.counts.values()), default=0
        )

    def links(
        self, mechanism: Mechanism, names: Sequence[str], pairs: Iterable[tuple[int, int]], most_peaks: int
    ) -> Components:
        """For the parameters of the links between these (cause, effect) pairs."""
        keys = [(*pair, self._step * isinstance(mechanism.law, Fixed)) for pair in pairs]
        for cause, effect, tick in set(keys) - self._peaks.keys():
            self._peaks[cause, effect, tick] = self._lags.peaks(cause, effect, 3, tick)
        peaks = sorted((peak for key in keys for peak in self._peaks[key]), reverse=True)[:most_peaks]
        gap = min(self._lags.longest, *(self._lags.mean_gap(effect) for _, effect, _ in keys))
        return self._components(
            mechanism, names, gap / 20, self._lags.longest, peaks if mechanism.relation is Relation.GENERATIVE else []
        )

    def background(self, mechanism: Mechanism, names: Sequence[str], node: int) -> Components:
        gap = self._lags.mean_gap(node) / (1 + self._bins)
        peaks = self._lags.peaks(node, node, 2) if len(names) > 1 else []
        return self._components(mechanism, names, gap / 1.5, max(self._lags.longest, 4 * gap), peaks)

    def _components(
        self, mechanism: Mechanism, names: Sequence[str], least: float, most: float, peaks: list[Peak]
    ) -> Components:
        """Each is a box: a range of means and a range of dispersions."""
        edges = np.geomspace(least, most, min(2 + int(math.log(most / least) / 1.1), 9))
        spreads = any(name.endswith(("sd", "shape", "dispersion", "low", "high")) for name in names)
        boxes = [(*means, *wide) for means in pairwise(edges) for wide in _DISPERSIONS[: 1 + spreads]]
        grid = len(boxes)
        for _, low, high in peaks if any(name.endswith(("mean", "value", "low", "high")) for name in names) else ():
            dispersion = math.log(high / low) ** 2 / 8
            boxes.append((low, high, max(dispersion / 3, 1.1 * LEAST_DISPERSION), 5 * dispersion))
        shares = np.full(len(boxes), _FROM_PEAKS / max(len(boxes) - grid, 1))
        shares[:grid] = (1 - _FROM_PRIOR - _FROM_PEAKS) / grid
        centres, widths = np.zeros((2, len(boxes), len(names)))
        for column, name in enumerate(names):
            centres[:, column], widths[:, column] = self._in_scores(mechanism.stated(), name, np.array(boxes))
        shares = np.append(shares / shares.sum() * (1 - _FROM_PRIOR), _FROM_PRIOR)
        centres, widths = np.vstack((centres, np.zeros(len(names)))), np.vstack((widths, np.ones(len(names))))
        return Components(shares, centres, widths[:, :, np.newaxis] * np.eye(len(names)))

    def _in_scores(self, stated: dict[str, Value], name: str, boxes: Floats) -> tuple[Floats, Floats]:
        """The centre and width of each box along one unknown; the prior's own where the box lies outside it."""
        law, _, measure = name.partition(".")
        means, dispersions, mean = boxes[:, :2], boxes[:, 2:], stated.get(f"{law}.mean")
        ranges = {
            "mean": means,
            "value": means,
            "low": np.maximum(means * (1 - np.sqrt(3 * dispersions[:, ::-1])), 0.0),
            "high": means * (1 + np.sqrt(3 * dispersions)),
            "rate": 1 / means,
            "dispersion": dispersions,
            "shape": 1 / dispersions,
            "sd": (mean if isinstance(mean, float | int) else means) * np.sqrt(dispersions),
        }
        prior = stated[name]
        assert isinstance(prior, Prior)
        if measure not in ranges:
            return np.full(len(boxes), -0.7 if name == "peak" else 0.0), np.full(
                len(boxes), 1.4 if name == "peak" else 1.0
            )
        low, high = np.sort(normal_score(prior, ranges[measure]), axis=1).T
        outside = (high <= -_FARTHEST) | (low >= _FARTHEST) | (np.isinf(low) & np.isinf(high))
        low, high = np.clip(low, -_FARTHEST, _FARTHEST), np.clip(high, -_FARTHEST, _FARTHEST)
        low, high = (
            np.where(low == -_FARTHEST, np.minimum(high, 0.0) - 1.5, low),
            np.where(high == _FARTHEST, np.maximum(low, 0.0) + 1.5, high),
        )
        return np.where(outside, 0.0, (low + high) / 2), np.where(outside, 1.0, 0.4 * (high - low) + 1e-9)
