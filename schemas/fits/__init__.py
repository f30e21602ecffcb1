"""POST /v1/fits: models' predictions and people's judgments in, a comparison of the models out."""

from typing import Any

from marshmallow import Schema, fields, post_load

from causaltime.display.records import fit_records as result
from causaltime.fits.matching import MenuKey, NamedStudy, build_study
from causaltime.fits.study import RESPONSES
from schemas import limits
from schemas.fields import Choice, Record, Rows
from schemas.fits.batches import with_batches
from schemas.fits.records import JudgmentSchema, PredictionSchema
from schemas.problems import invalid
from schemas.results import flag, number, records, text
from schemas.values import checked

__all__ = ["RequestSchema", "ResultSchema", "resolved", "result", "with_batches"]


class RequestSchema(Record):
    """A request to fit each model's predictions to people's judgments."""

    predictions = Rows(
        PredictionSchema,
        "For each model and trial, a probability for every choice.",
        limits.PREDICTIONS,
        1,
        required=True,
        example=[{"model": "event", "trial": "t1", "choice": ["A->B", "B->A"], "probability": [0.8, 0.2]}],
    )
    judgments = Rows(
        JudgmentSchema,
        "What people chose.",
        limits.JUDGMENTS,
        1,
        required=True,
        example=[{"participant": who, "trial": "t1", "choice": "B->A" if who == 3 else "A->B"} for who in (1, 2, 3)],
    )
    response = Choice(
        "A `softmax` at one temperature, or at one that rises with each judgment's `density`.",
        RESPONSES,
        load_default="softmax",
    )

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> NamedStudy:
        for index, row in enumerate(given["predictions"]):
            if "batch" in row or "over" in row:
                raise invalid(("predictions", index), "Give `batch` and `over` to the server that holds the batch.")
        return checked(build_study, **given)


class FitSchema(Schema):
    model = text("The model's name, or `chance`.")
    temperature = number("At a density of 0, under the `density` response. Null where guessing fits best.", True)
    density_slope = number("How much the temperature rises for each unit of density.", True)
    log_likelihood = number("Of the judgments, at the best fit.")
    bic = number("-2 log-likelihood + parameters * log(judgments). Lower is better.")
    cv_log_likelihood = number("Summed over held-out folds, or a participant's trials. Null with under two.", True)


class ParticipantFitSchema(FitSchema):
    participant = fields.Raw(
        required=True, metadata={"type": ["string", "integer"], "description": "Whose judgments these are, as given."}
    )
    best_by_bic = flag("Whether this model has the participant's lowest BIC.")
    best_by_cv = flag("Whether this model has the participant's highest held-out log-likelihood.")


class ResultSchema(Schema):
    models = records(FitSchema, "Each model, fitted to everyone together.")
    participants = records(ParticipantFitSchema, "Each model, fitted to each participant.")
    version = text("The version of the engine that answered.")


def resolved(study: NamedStudy) -> dict[str, Any]:
    """The one spelling of this request: what is hashed and stored."""
    places = [_place(key) for key in study.menu_choices]
    starts = study.menu_starts.tolist()
    choices = [choice for menu in study.menu_choices.values() for choice in menu]
    judgments = [
        {"participant": study.participant_names[participant], **places[menu], "choice": choices[choice]}
        for participant, menu, choice in zip(
            study.participants.tolist(), study.menus.tolist(), study.choices.tolist(), strict=True
        )
    ]
    for field, column in (("fold", study.folds), ("density", study.densities)):
        for judgment, value in zip(judgments, () if column is None else column.tolist(), strict=False):
            judgment[field] = value
    predictions = [
        {"model": model, **place, "choice": choices[first:last], "probability": probabilities[first:last]}
        for model, probabilities in zip(study.models, study.probabilities.tolist(), strict=True)
        for place, first, last in zip(places, starts, starts[1:], strict=False)
    ]
    return {"predictions": predictions, "judgments": judgments, "response": study.response}


def _place(key: MenuKey) -> dict[str, str]:
    trial, part = key
    return {"trial": trial, "part": part} if part else {"trial": trial}
