"""Gathers records of predictions into columns. Each number is filed under a key: its question and its choice."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count, groupby
from typing import Any, NamedTuple

import numpy as np

from causaltime.fits.records import ROUNDING
from causaltime.fits.study import Feature
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.model.wording import shown

CHOICE_BITS = 32
"""A key is its question's number, shifted by this, plus its choice's."""


class Question(NamedTuple):
    trial: str
    part: str
    time: float | None

    def __str__(self) -> str:
        part = f", part {shown(self.part)}" if self.part else ""
        return f"trial {shown(self.trial)}{part}" + ("" if self.time is None else f", at time {self.time:g}")


def question_of(trial: Any, part: Any, time: float | None) -> tuple[str, str, float | None]:
    return str(trial), str(part), time if time is None else moment(time)


def moment(time: float) -> float:
    """Times that differ only by the rounding of sums, as 0.1 + 0.2 does from 0.3, are one."""
    return float(f"{time:.14g}")


@dataclass
class Sheet:
    """The records that give the same features."""

    features: list[Feature]
    are_chances: bool
    keys: "array[int]" = field(default_factory=lambda: array("q"))
    records: "array[int]" = field(default_factory=lambda: array("q"))
    """The place in the request that each key came from."""
    pieces: dict[Feature, list[Any]] = field(default_factory=lambda: defaultdict(list))

    def column(self, feature: Feature) -> Floats:
        pieces = self.pieces[feature]
        return np.asarray(pieces[0]) if len(pieces) == 1 else np.concatenate(pieces)


class Predictions:
    def __init__(self, records: list[dict[str, Any]], rated: bool) -> None:
        """The records are as `records.PREDICTION` reads them."""
        self.questions: dict[Any, int] = defaultdict(count().__next__)
        self.choices: dict[str, int] = defaultdict(count().__next__)
        self.models: dict[str, int] = {}
        """Where each is first named."""
        sheets: dict[Any, Sheet] = {}
        for index, record in enumerate(records):
            try:
                numbers = _numbers(record, rated)
                keys = self._keys(record, numbers)
            except Refusal as refusal:
                raise Refusal(("predictions", index, *refusal.where), refusal.detail) from None
            if "model" in record:
                self.models.setdefault(record["model"], index)
            grid, are_chances = record.get("grid"), "probability" in record and not rated
            if (sheet := sheets.get(kind := (grid, are_chances, *numbers))) is None:
                sheet = sheets[kind] = Sheet([Feature(name, grid) for name in numbers], are_chances)
            sheet.keys.extend(keys)
            sheet.records.extend([index] * len(keys))
            for feature, values in zip(sheet.features, numbers.values(), strict=True):
                sheet.pieces[feature].append(values)
        self.sheets = list(sheets.values())
        self.features = dict.fromkeys(feature for sheet in self.sheets for feature in sheet.features)
        for sheet in self.sheets:
            self._check(sheet)

    def spoken(self, key: int) -> tuple[Question, str]:
        question, choice = divmod(int(key), 1 << CHOICE_BITS)
        return Question(*list(self.questions)[question]), list(self.choices)[choice]

    def twice(self, sheet: Sheet, row: int, feature: Feature) -> Refusal:
        question, choice = self.spoken(sheet.keys[row])
        what = f" {shown(choice)}" if choice else ""
        detail = f"{shown(feature.name)} predicts{what} twice on {question}. Remove one."
        return Refusal(("predictions", sheet.records[row], "choice" if choice else "trial"), detail)

    def _keys(self, record: dict[str, Any], numbers: dict[str, Any]) -> list[int]:
        trials, parts, times = places = record["trial"], record.get("part", ("",)), record.get("time", (None,))
        choices = record.get("choice", ("",))
        size = max(len(choices), len(trials), len(parts), len(times))
        for name, values in numbers.items():
            if len(values) != size:
                own = "probability" if "probability" in record else "value"
                where = ("features", name) if name in record.get("features", ()) else (own,)
                raise Refusal(where, f"Give one number for each {'choice' if 'choice' in record else 'question'}.")
        if len(trials) == len(parts) == len(times) == 1:
            first = self.questions[question_of(trials[0], parts[0], times[0])] << CHOICE_BITS
            return [first | self.choices[choice] for choice in choices]
        for name, values in zip(("trial", "part", "time", "choice"), (*places, choices), strict=True):
            if len(values) not in (1, size):
                raise Refusal((name,), f"Give one, or as many as the record's longest list, which has {size:,}.")
        keys = []
        rows = zip(*(_stretched(each, size) for each in places), strict=True)
        offered = map(self.choices.__getitem__, _stretched(choices, size))
        for place, run in groupby(rows):
            first = self.questions[question_of(*place)] << CHOICE_BITS
            keys += [first | next(offered) for _ in run]
        return keys

    def _check(self, sheet: Sheet) -> None:
        keys: Ints = np.asarray(sheet.keys)
        order = keys.argsort(kind="stable")
        if len(repeats := order[1:][np.diff(keys[order]) == 0]):
            raise self.twice(sheet, repeats.min(), sheet.features[0])
        if sheet.are_chances:
            totals = np.bincount(keys >> CHOICE_BITS, sheet.column(sheet.features[0]))[keys >> CHOICE_BITS]
            if len(short := np.flatnonzero(np.abs(totals - 1) > ROUNDING)):
                raise Refusal(
                    ("predictions", sheet.records[short[0]], "probability"),
                    f"The probabilities of {shown(sheet.features[0].name)} on {self.spoken(keys[short[0]])[0]} sum to "
                    f"{totals[short[0]]:.6g}, not 1. List every choice, unrounded: a `top` list leaves some out.",
                )


def _numbers(record: dict[str, Any], rated: bool) -> dict[str, Any]:
    """The record's features by name. A model's own numbers are a feature with its name, and come first."""
    for name in ("trial",) if rated else ("trial", "choice"):
        if name not in record:
            raise Refusal((name,), "This field is required, unless the service is given a `batch`.")
    if rated and "choice" in record:
        raise Refusal(("choice",), "The judgments are ratings. Say what was rated in `part`, in both lists.")
    own = [name for name in ("probability", "value", "features") if name in record]
    if not own or (own == ["features"] and not record["features"]):
        raise Refusal(("probability",), "This field is required, unless there is a `value` or there are `features`.")
    if len(own) > 1:
        raise Refusal((own[1],), f"Give `{own[0]}` or `{own[1]}`, not both.")
    if own == ["features"]:
        if "model" in record:
            raise Refusal(("model",), "Features belong to no one model. Leave this out, and pick them in `models`.")
        return dict(record["features"])
    if "model" not in record:
        raise Refusal(("model",), "This field is required.")
    return {record["model"]: record[own[0]]}


def _stretched(values: Any, size: int) -> Any:
    values = values.tolist() if isinstance(values, np.ndarray) else values
    return values if len(values) == size else values * size
