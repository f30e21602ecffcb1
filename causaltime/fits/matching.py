"""Matches predictions with judgments, to make a study."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from causaltime.fits.candidates import candidates
from causaltime.fits.predictions import CHOICE_BITS, Predictions, Question, question_of
from causaltime.fits.records import MODEL, MOST_NUMBERS
from causaltime.fits.study import MOST_FIT_WORK, Candidate, Feature, Study, cost
from causaltime.model import limits
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal, inside
from causaltime.model.wording import listing, shown

Records = list[dict[str, Any]]

EVERYONE = "all"
"""The participant, where the judgments name none."""


def build_study(
    predictions: Records, judgments: Records, models: Records | None = None, response: Any = None, lapse: Any = False
) -> Study:
    """Everything is put in sorted order but the models, and trials that nobody judged are dropped.

    The records are as the readers in `records` give them.
    """
    shared = {"lapse": lapse} | ({} if response is None else {"response": response})
    for name, value in shared.items():
        with inside(name):
            shared[name] = MODEL[name](value)
    ratings = _ratings(judgments)
    offered = Predictions(predictions, ratings is not None)
    if not (models := models or [{"model": name, "where": ("predictions", at)} for name, at in offered.models.items()]):
        raise Refusal(("models",), "Say which `features` each model takes.")
    wanted = candidates(models, shared, offered.features, ratings is not None)
    weights = np.array(_column(judgments, "weight") or [1.0] * len(judgments))
    if not (counted := np.flatnonzero(weights >= limits.SMALLEST)).size:
        raise Refusal(("judgments", 0, "weight"), "Every weight is 0. Correct them.")
    table = _Table(offered, judgments, counted, wanted)
    who = _column(judgments, "participant") or [EVERYONE] * len(judgments)
    names, participants = _numbered(who[index] for index in counted.tolist())
    given = _column(judgments, "fold")
    columns: dict[str, Any] = {
        "weights": weights[counted],
        "densities": _densities(judgments, counted, wanted),
        "folds": given and _numbered(given[index] for index in counted.tolist())[1],
        "ratings": None if ratings is None else ratings[counted],
        "menus": table.menus,
        "choices": table.choices,
        "participants": participants,
    }
    order = np.lexsort([column for column in columns.values() if column is not None])
    study = Study(
        candidates=wanted,
        features=table.features,
        menu_starts=table.starts,
        menu_trials=np.cumsum([0, *(a.trial != b.trial for a, b in zip(table.asked, table.asked[1:], strict=False))]),
        participant_names=names,
        **{name: None if column is None else column[order] for name, column in columns.items()},  # type: ignore[arg-type]
    )
    if (excess := cost(study) / MOST_FIT_WORK) > 1:
        raise Refusal(
            ("judgments",),
            f"These fits need {excess:.2g} times the work that one request may take. Send one model at a time, "
            "or use fewer folds or grid values, or fit over `pairs` in place of whole structures.",
        )
    return study


class _Table:
    """A row for each choice of each question that was judged, and a column for each feature that is wanted."""

    def __init__(self, offered: Predictions, judgments: Records, counted: Ints, wanted: tuple[Candidate, ...]) -> None:
        self.counted, judged = counted, [judgments[index] for index in counted.tolist()]
        questions = [question_of(each["trial"], each.get("part", ""), each.get("time")) for each in judged]
        self.asked = sorted(map(Question._make, set(questions)), key=_question_order)
        numbers: dict[Any, int] = {question: number for number, question in enumerate(self.asked)}
        self.menus = np.array([numbers[question] for question in questions])
        self.names = sorted(offered.choices, key=_label_order)
        ranks = {name: rank for rank, name in enumerate(self.names)}
        # Keys are numbered anew, in sorted order. Those of questions that nobody judged become negative.
        menu_of = np.array([numbers.get(question, -1) for question in offered.questions])
        rank_of = np.array([ranks[name] for name in offered.choices])
        used = dict.fromkeys(feature for candidate in wanted for feature in candidate.features)
        sheets = [sheet for sheet in offered.sheets if not used.keys().isdisjoint(sheet.features)]
        halves = (np.divmod(np.asarray(sheet.keys), 1 << CHOICE_BITS) for sheet in sheets)
        keys = [menu_of[question] << CHOICE_BITS | rank_of[choice] for question, choice in halves]
        self.keys = np.unique(np.concatenate([its[its >= 0] for its in keys]))
        self.starts = self.keys.searchsorted(np.arange(len(self.asked) + 1) << CHOICE_BITS)
        if len(self.keys) * len(used) > MOST_NUMBERS:
            raise Refusal(("predictions",), f"These models take over {MOST_NUMBERS:,} numbers. Fit fewer at a time.")
        self.features = {feature: np.full(len(self.keys), np.nan) for feature in used}
        for sheet, its in zip(sheets, keys, strict=True):
            sources = np.flatnonzero(its >= 0)
            rows = self.keys.searchsorted(its[sources])
            for feature in filter(used.__contains__, sheet.features):
                if len(filled := sources[~np.isnan(self.features[feature][rows])]):
                    raise offered.twice(sheet, filled[0], feature)
                self.features[feature][rows] = sheet.column(feature)[sources]
        for feature in used:
            self._check_whole(feature)
        chosen = self.menus << CHOICE_BITS | [ranks.get(each.get("choice", ""), len(ranks)) for each in judged]
        self.choices = self.keys.searchsorted(chosen)
        if len(strays := np.flatnonzero(np.append(self.keys, -1)[self.choices] != chosen)):
            menu = self.menus[strays[0]]
            raise Refusal(
                ("judgments", int(counted[strays[0]]), "choice"),
                f"{shown(judged[strays[0]]['choice'])} is not a choice on {self.asked[menu]}, which has "
                f"{listing([*map(self._name, range(*self.starts[menu : menu + 2]))])}. Correct it, or predict it.",
            )
        for candidate in wanted:
            if candidate.response == "power":
                self._check_powers(candidate)

    def _name(self, row: int) -> str:
        return self.names[self.keys[row] % (1 << CHOICE_BITS)]

    def _check_whole(self, feature: Feature) -> None:
        gaps, menus = np.isnan(self.features[feature]), self.keys >> CHOICE_BITS
        name = shown(feature.name) + ("" if feature.grid is None else f" at {feature.grid:g}")
        if len(bare := np.flatnonzero(np.bincount(menus[~gaps], minlength=len(self.asked))[self.menus] == 0)):
            detail = f"{name} has no predictions for {self.asked[self.menus[bare[0]]]}."
            where = ("judgments", int(self.counted[bare[0]]), "trial")
            raise Refusal(where, f"{detail} Add them, or remove this judgment.")
        if gaps.any():
            raise Refusal(
                ("predictions",),
                f"On {self.asked[menus[gaps.argmax()]]}, {name} does not list {shown(self._name(int(gaps.argmax())))}. "
                "Give every model the same choices, with a probability of 0 where need be.",
            )

    def _check_powers(self, candidate: Candidate) -> None:
        values, name = self.features[candidate.features[0]], shown(candidate.features[0].name)
        if values.min() < 0 or not np.maximum.reduceat(values, self.starts[:-1]).all():
            detail = f"The `power` response needs {name} to be 0 or more, and above 0 for some choice on each trial."
            raise Refusal(("predictions",), detail)
        if not candidate.lapse and len(ruled_out := self.counted[values[self.choices] == 0]):
            detail = f"{name} gives this choice a probability of 0, as does every power of it. Set `lapse` to true."
            raise Refusal(("judgments", int(ruled_out[0]), "choice"), detail)


def _label_order(label: str) -> tuple[int, str]:
    """Whole numbers keep their order, so a study that is written out with numbers for names is read back the same."""
    return len(label), label


def _question_order(question: Question) -> tuple[Any, ...]:
    return _label_order(question.trial), _label_order(question.part), question.time is None, question.time


def _numbered(labels: Iterable[str | int]) -> tuple[list[str | int], Ints]:
    """The distinct labels in order, and the number of each label given. 7 and "7" are one."""
    labels = list(labels)
    distinct = sorted({str(label): label for label in labels}.values(), key=lambda each: (type(each) is str, each))
    numbers = {str(label): number for number, label in enumerate(distinct)}
    return distinct, np.array([numbers[str(label)] for label in labels])


def _column(judgments: Records, field: str, why: str = "") -> list[Any] | None:
    """A field that every judgment has, or else none has and there is no reason `why` they must."""
    column = [judgment.get(field) for judgment in judgments]
    if not why and column.count(None) == len(column):
        return None
    if None in column:
        detail = f"{why or 'Other judgments have one'}, so give every judgment a `{field}`."
        raise Refusal(("judgments", column.index(None), field), detail)
    return column


def _ratings(judgments: Records) -> Floats | None:
    if (ratings := _column(judgments, "rating")) is None:
        _column(judgments, "choice", "There are no ratings")
        return None
    for index, judgment in enumerate(judgments):
        if "choice" in judgment:
            raise Refusal(("judgments", index, "choice"), "Give choices or ratings. Fit each in a request of its own.")
    return np.array(ratings)


def _densities(judgments: Records, counted: Ints, wanted: tuple[Candidate, ...]) -> Floats | None:
    if all(candidate.response != "density" for candidate in wanted):
        return None
    densities = np.array(_column(judgments, "density", "The `density` response needs it"))[counted]
    if densities.max() < limits.SMALLEST:
        raise Refusal(("judgments", 0, "density"), "Every density is 0. Correct them, or use the `softmax` response.")
    return densities
