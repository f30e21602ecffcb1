"""Compares models with each other and with chance, for everyone together and for each participant."""

import math
from collections.abc import Iterator
from itertools import combinations, groupby
from typing import Any, NamedTuple

import numpy as np

from causaltime.fits.choices import Logit, Softmax
from causaltime.fits.intervals import Estimates, estimates, grid_range, margin
from causaltime.fits.matching import build_study
from causaltime.fits.ratings import Regression
from causaltime.fits.response import Response, Sets
from causaltime.fits.search import Peaks
from causaltime.fits.study import CHANCE, Candidate, Study, cost, sittings
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Ints

Record = dict[str, Any]

_RESPONSES: dict[str, type[Response]] = {
    "softmax": Softmax,
    "density": Softmax,
    "power": Logit,
    "logit": Logit,
    "linear": Regression,
    "signed_power": Regression,
}
_TIE = 1e-8
"""Log-likelihoods this close differ by rounding."""
_HEADLINES = ("temperature", "density_slope", "exponent", "lapse", "grid")
"""The parameters that a model's own record repeats."""


def fit(study: Study, meter: Meter) -> dict[str, list[Record]]:
    """The tables of the answer: chance and each model, fitted to everyone and to each participant."""
    share = cost(study) / (1 + len(study.candidates))
    each = _Grouping(study, study.participants, sittings(study))
    everyone = _Grouping(study, np.zeros_like(study.participants), study.folds, each.wholes)
    chance = Candidate(CHANCE, None, "logit" if study.ratings is None else "linear", False, (), ())
    pooled, personal = [], []
    for _, grid in groupby((chance, *study.candidates), lambda candidate: candidate.model):
        together, apart = _Contest(everyone), _Contest(each)
        for candidate in grid:
            response = _RESPONSES[candidate.response](study, candidate)
            together.enter(response)
            apart.enter(response)
            meter.spend(share)
        pooled.append(together.outcome())
        personal.append(apart.outcome())
    people = list(enumerate(study.participant_names))
    return {
        "models": [outcome.fits[0] for outcome in pooled],
        "parameters": [record for outcome in pooled for record in outcome.parameters[0]],
        "differences": [_difference(later, earlier) for earlier, later in combinations(pooled, 2)],
        "participants": [
            record for index, name in people for record in _ranked(name, [outcome.fits[index] for outcome in personal])
        ],
        "participant_parameters": [
            {"participant": name, **record}
            for index, name in people
            for outcome in personal
            for record in outcome.parameters[index]
        ],
    }


def warm_up() -> None:
    """Load both kernels, which fitting chance is enough to do."""
    for answer in ({"choice": "a"}, {"rating": 1.0}):
        prediction = {"model": "m", "trial": [1], "value": [1.0]} | ({"choice": ["a"]} if "choice" in answer else {})
        fit(build_study([prediction], [{"trial": 1, **answer}]), Meter())


class _Grouping:
    """Judgments in groups that are fitted apart. Each group is cross-validated over its own folds."""

    def __init__(self, study: Study, groups: Ints, folds: Ints | None, people: Sets | None = None) -> None:
        folds = np.zeros_like(groups) if folds is None else folds
        self.groups, self.sizes = groups, np.bincount(groups, study.weights)
        edges = groups.searchsorted(np.arange(len(self.sizes) + 1))
        self.wholes = Sets(np.column_stack([edges[:-1], edges[1:], np.full(len(self.sizes), -1)]), folds)
        self.fold_groups = groups[np.unique(folds, return_index=True)[1]]
        spans = self.wholes.spans[self.fold_groups]
        spans[:, 2] = np.arange(len(spans))
        self.trainings = Sets(spans, folds)
        self.validated = np.bincount(self.fold_groups) > 1
        self.people = people if people is not None and len(people.spans) > 1 else None
        self.units = None if people is None else study.participants if self.people else sittings(study)
        """[judgment]: what is taken to be independent when models are compared. None if they are not compared."""

    def by_unit(self, values: Floats) -> Floats:
        return np.empty(0) if self.units is None else np.bincount(self.units, values).astype(float)


class _Outcome(NamedTuple):
    fits: list[Record]
    """[group]"""
    parameters: list[list[Record]]
    log_likelihoods: Floats
    """[unit]"""
    held_out: Floats


class _Entry(NamedTuple):
    """A model at one value of its grid, fitted to each group."""

    candidate: Candidate
    names: list[tuple[str, str | None]]
    values: Floats
    by_unit: Floats
    estimates: Estimates
    correlations: tuple[Floats, Floats]


class _Contest:
    """Among the values of one model's grid. Each group, and each training set, picks its own winner."""

    def __init__(self, grouping: _Grouping) -> None:
        self.grouping = grouping
        self.entries: list[_Entry] = []
        self.free = 0
        self.trained = np.full(len(grouping.fold_groups), -np.inf)
        self.held_out = np.zeros(len(grouping.groups))

    def enter(self, response: Response) -> None:
        grouping = self.grouping
        peaks = response.fit(grouping.wholes, np.tile(response.origin, (len(grouping.sizes), 1)))
        unknown: Floats = np.full(len(grouping.sizes), np.nan)
        correlations = (unknown, unknown)
        if isinstance(response, Regression) and response.width:
            correlations = response.correlations(grouping.groups, peaks.points)
        self.free = int((response.low < response.high).sum())
        self.entries.append(
            _Entry(
                response.candidate,
                [quantity[:2] for quantity in response.quantities()],
                peaks.values,
                np.empty(0) if grouping.units is None else self._fitted(response, peaks),
                estimates(response, grouping.wholes, peaks, grouping.people),
                correlations,
            )
        )
        if grouping.validated.any():
            guesses = np.where(peaks.endless[:, None], response.origin, peaks.points)
            refits = response.fit(grouping.trainings, guesses[grouping.fold_groups])
            won = refits.values > self.trained + _TIE
            self.trained[won] = refits.values[won]
            if won.any():
                held_out = response.log_likelihoods(response.cautious(grouping.trainings, refits))
                np.copyto(self.held_out, held_out, where=won[grouping.trainings.folds])

    def _fitted(self, response: Response, peaks: Peaks) -> Floats:
        return self.grouping.by_unit(response.log_likelihoods(peaks.points[self.grouping.groups]))

    def outcome(self) -> _Outcome:
        grouping, entries = self.grouping, self.entries
        values = np.array([entry.values for entry in entries])
        winners = (values >= values.max(axis=0) - _TIE).argmax(axis=0).tolist()
        firsts, lasts = grid_range(values, np.array([entry.by_unit for entry in entries]) if grouping.people else None)
        # A parameter's interval spans those that it has wherever on the grid the truth may be.
        places = np.arange(len(entries))[:, None, None]
        beyond = (places < firsts) | (places > lasts)
        lows = np.where(beyond, np.inf, [entry.estimates.low for entry in entries]).min(axis=0).T.tolist()
        highs = np.where(beyond, -np.inf, [entry.estimates.high for entry in entries]).max(axis=0).T.tolist()
        free, held_out = self.free + (len(entries) > 1), np.bincount(grouping.groups, self.held_out).tolist()
        fits, parameters = [], []
        for group, winner in enumerate(winners):
            entry, model = entries[winner], entries[winner].candidate.model
            rows: list[Any] = list(
                zip(entry.names, entry.estimates.estimate[:, group], lows[group], highs[group], strict=True)
            )
            if entry.candidate.grid is not None:
                grid = (entries[place].candidate.grid for place in (winner, firsts[group], lasts[group]))
                rows.append((("grid", None), *grid))
            parameters.append(list(_parameter_records(model, rows)))
            named = {record["parameter"]: record["estimate"] for record in parameters[-1]}
            value = float(entry.values[group])
            fits.append(
                {
                    "model": model,
                    **{name: named.get(name) for name in _HEADLINES},
                    "log_likelihood": value,
                    "bic": -2 * value + free * math.log(max(grouping.sizes[group], 1)),
                    "cv_log_likelihood": held_out[group] if grouping.validated[group] else None,
                    "pearson": _known(entry.correlations[0][group]),
                    "spearman": _known(entry.correlations[1][group]),
                }
            )
        return _Outcome(fits, parameters, entries[winners[0]].by_unit, grouping.by_unit(self.held_out))


def _parameter_records(model: str, rows: list[Any]) -> Iterator[Record]:
    for (parameter, feature), *figures in rows:
        estimate, low, high = map(_known, figures)
        yield {
            "model": model,
            "parameter": parameter,
            "feature": feature,
            "estimate": estimate,
            "low": low,
            "high": high,
        }


def _difference(model: _Outcome, rival: _Outcome) -> Record:
    record = {"model": model.fits[0]["model"], "rival": rival.fits[0]["model"]}
    for name, field, parts in (
        ("bic", "bic", -2 * (model.log_likelihoods - rival.log_likelihoods)),
        ("cv", "cv_log_likelihood", model.held_out - rival.held_out),
    ):
        gap = math.nan if model.fits[0][field] is None else model.fits[0][field] - rival.fits[0][field]
        half = margin(parts)
        record |= {field: _known(gap), f"{name}_low": _known(gap - half), f"{name}_high": _known(gap + half)}
    return record


def _ranked(participant: str | int, fits: list[Record]) -> list[Record]:
    """A tie, to within rounding, goes to the model listed first, which is chance."""
    least = min(fit["bic"] for fit in fits)
    by_bic, by_cv = next(fit for fit in fits if fit["bic"] <= least + _TIE), None
    if fits[0]["cv_log_likelihood"] is not None:
        most = max(fit["cv_log_likelihood"] for fit in fits)
        by_cv = next(fit for fit in fits if fit["cv_log_likelihood"] >= most - _TIE)
    return [
        {"participant": participant, **fit, "best_by_bic": fit is by_bic, "best_by_cv": fit is by_cv} for fit in fits
    ]


def _known(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None
