"""POST /v1/fits: models' predictions and people's judgments in, a comparison of the models out."""

from typing import Any

import numpy as np
from marshmallow import post_load

from causaltime.fits.matching import build_study
from causaltime.fits.records import MOST_CANDIDATES
from causaltime.fits.study import RESPONSES, Study
from schemas import limits
from schemas.fields import Choice, Flag, Record
from schemas.fits.batches import with_batches
from schemas.fits.records import CandidateSchema, JudgmentSchema, PredictionSchema, Table, packed
from schemas.fits.results import ResultSchema
from schemas.problems import invalid
from schemas.values import checked

__all__ = ["RequestSchema", "ResultSchema", "resolved", "result", "with_batches"]

_OF_BATCHES = frozenset(("batch", "over", "scale", "participant", "fold"))


class RequestSchema(Record):
    """A request to fit each model's predictions to people's judgments."""

    predictions = Table(
        PredictionSchema,
        "For each model and trial, a number for every choice, or for what is rated.",
        limits.PREDICTIONS,
        1,
        required=True,
        example=[{"model": "event", "trial": "t1", "choice": ["A->B", "B->A"], "probability": [0.8, 0.2]}],
    )
    judgments = Table(
        JudgmentSchema,
        "What people chose, or how they rated. Required, unless a batch over `actions` holds them.",
        limits.JUDGMENTS,
        1,
        example=[{"participant": who, "trial": "t1", "choice": "B->A" if who == 3 else "A->B"} for who in (1, 2, 3)],
    )
    models = Table(CandidateSchema, "What to fit. By default, each model that the predictions name.", MOST_CANDIDATES)
    response = Choice("How predictions become judgments. By default `softmax`, or `linear` for ratings.", RESPONSES)
    lapse = Flag("Whether to fit the share of choices that are made at random.", load_default=False)

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Study:
        for index, row in enumerate(given["predictions"]):
            if not _OF_BATCHES.isdisjoint(row):
                field = min(_OF_BATCHES.intersection(row))
                raise invalid(("predictions", index), f"`{field}` goes with a batch, on the server that holds it.")
        if "judgments" not in given:
            raise invalid(("judgments",), "This field is required.")
        return checked(build_study, **given)


def result(_: Study, tables: dict[str, Any]) -> dict[str, Any]:
    return tables


def resolved(study: Study) -> dict[str, Any]:
    """The one spelling of this request: what is hashed and stored. Names that the answer lacks become numbers."""
    sizes = np.diff(study.menu_starts)
    menus = np.arange(len(sizes)).repeat(sizes)
    places = {"trial": study.menu_trials[menus], "part": menus}
    if study.ratings is None:
        places["choice"] = np.arange(len(menus)) - study.menu_starts[menus]
    features: dict[float | None, dict[str, Any]] = {}
    for (name, grid), numbers in study.features.items():
        features.setdefault(grid, {})[name] = packed(numbers)
    judged = {field: column[study.choices] for field, column in places.items()} | {
        "participant": np.array(study.participant_names, dtype=object)[study.participants],
        "rating": study.ratings,
        "weight": study.weights if (study.weights != 1).any() else None,
        "fold": study.folds,
        "density": study.densities,
    }
    columns = {field: column.tolist() for field, column in judged.items() if column is not None}
    keys = {field: column.tolist() for field, column in places.items()}
    return {
        "predictions": [{"grid": grid, **keys, "features": own} for grid, own in features.items()],
        "judgments": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        "models": [
            each._asdict() | {"features": [feature.name for feature in each.features], "signs": list(each.signs)}
            for each in study.candidates
        ],
    }
