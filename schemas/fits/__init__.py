"""POST /v1/fits: models' predictions and people's judgments in, a comparison of the models out."""

from typing import Any

from marshmallow import Schema, fields, post_load

from causaltime.fits.study import Fit, Fits, cost
from causaltime.kernels.work import MOST_WORK
from schemas import limits
from schemas.fields import Choice, Record, Rows
from schemas.fits.batches import with_batches
from schemas.fits.records import JudgmentSchema, PredictionSchema
from schemas.fits.study import MenuKey, NamedStudy, build_study
from schemas.problems import invalid
from schemas.results import flag, number, records, text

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
        ["softmax", "density"],
        load_default="softmax",
    )

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> NamedStudy:
        request = build_study(**given)
        if (excess := cost(request) / MOST_WORK) > 1:
            raise invalid(
                ("judgments",),
                f"These fits need {excess:.2g} times the work that one request may take. Send one model at a time, "
                "or use fewer folds, or fit over `pairs` in place of whole structures.",
            )
        return request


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


def result(study: NamedStudy, answer: Fits) -> dict[str, Any]:
    return {
        "models": [fit._asdict() for fit in answer.overall],
        "participants": [
            record
            for participant, fits in zip(study.participant_names, answer.by_participant, strict=True)
            for record in _ranked(participant, fits)
        ],
    }


def _place(key: MenuKey) -> dict[str, str]:
    trial, part = key
    return {"trial": trial, "part": part} if part else {"trial": trial}


def _ranked(participant: str | int, fits: tuple[Fit, ...]) -> list[dict[str, Any]]:
    """A tie, to within rounding, goes to the model listed first, which is chance."""
    by_bic = min(fits, key=lambda fit: round(fit.bic, 9))
    validated = [fit for fit in fits if fit.cv_log_likelihood is not None]
    by_cv = max(validated, key=lambda fit: round(fit.cv_log_likelihood or 0, 9), default=None)
    return [
        {"participant": participant, **fit._asdict(), "best_by_bic": fit is by_bic, "best_by_cv": fit is by_cv}
        for fit in fits
    ]
