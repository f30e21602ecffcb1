"""The fields of a prediction, of a judgment and of a model. The library checks them."""

import base64
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from marshmallow import ValidationError

from causaltime.fits.records import JUDGMENT, MODEL, PREDICTION, Reader
from causaltime.fits.study import RESPONSES, SIGNS
from causaltime.model.arrays import Floats
from schemas.fields import Choice, Described, Flag, Keyed, Label, Name, Number, Record, Rows
from schemas.values import as_list, checked, lone

OVER = ("structures", "pairs", "links", "actions")
SCALES = ("probability", "log_odds", "signed")

_LABEL, _NUMBER = {"type": ["string", "integer"]}, {"type": ["number"]}
_SIGN = {"type": ["string"], "enum": list(SIGNS)}
_DOUBLES = "<f8"


class Column(Described):
    """One value or a list of them."""

    def __init__(self, reader: Reader, description: str, each: Mapping[str, Any], **options: Any) -> None:
        super().__init__(description, **options)
        self.reader = reader
        self.metadata = {"type": [*each["type"], "array"], "items": dict(each), **self.metadata}

    def read(self, value: Any) -> Any:
        if type(value) in (list, dict) and list in map(type, value := as_list(value)):
            value = list(map(lone, value))
        return checked(self.reader, value)


class Packable(Column):
    """Numbers, which may be packed. Millions of them are then stored and read at the speed of a copy."""

    def __init__(self) -> None:
        super().__init__(PREDICTION["value"], "", _NUMBER)

    def read(self, value: Any) -> Any:
        if type(value) is dict and value.keys() == {"doubles"}:
            try:
                value = np.frombuffer(base64.b64decode(value["doubles"], validate=True), _DOUBLES)
            except (TypeError, ValueError):
                raise ValidationError("Give `doubles` as the base64 of little-endian 8-byte numbers.") from None
        return super().read(value)


def packed(numbers: Floats) -> dict[str, str]:
    return {"doubles": base64.b64encode(numbers.astype(_DOUBLES).tobytes()).decode()}


def filled(row: Any) -> Any:
    """A data frame's empty cells come as null, and are fields left out."""
    return {field: cell for field, cell in row.items() if cell is not None} if type(row) is dict else row


class Table(Rows):
    def read_one(self, value: Any) -> Any:
        return filled(super().read_one(filled(value)))


class Chosen(Described):
    shape: ClassVar = {"type": ["string", "integer", "object", "array"]}

    def read(self, value: Any) -> str:
        return str(checked(JUDGMENT["choice"], lone(value)))


class SourceSchema(Record):
    """A model's predictions for every trial of a batch."""

    model = Name("The model's name.", example="event")
    grid = Number("The value of the model's parameter, if it is to be fitted over several.", allow_none=True)
    batch = Name("In place of trials and numbers: a finished batch, whose item ids are the trials.")
    over = Choice("With `batch`: what was judged. By default `structures` for choices and `links` for ratings.", OVER)
    scale = Choice("With `batch`, for ratings: what predicts them. By default `probability`.", SCALES)
    participant = Name("Over `actions`, with no `judgments`: the batch's column that says whose trial it is.")
    fold = Name("Over `actions`, with no `judgments`: the batch's column that gives the trial's fold.")


class PredictionSchema(SourceSchema):
    """A model's number, or some features, for a choice on a trial. Lists give many in one record."""

    trial = Column(PREDICTION["trial"], "The trial.", _LABEL, example="t1")
    part = Column(PREDICTION["part"], "Which question, if the trial asks several.", _LABEL)
    time = Column(PREDICTION["time"], "When it was asked, if in mid-trial.", _NUMBER, allow_none=True)
    choice = Column(PREDICTION["choice"], "The choice. Ratings have none.", _LABEL, example="A->B")
    probability = Column(PREDICTION["probability"], "Its probability.", _NUMBER, example=0.8)
    value = Column(PREDICTION["value"], "In place of that: any number, such as a strength or a utility.", _NUMBER)
    features = Keyed(Packable(), "In place of `model` and its number: numbers by name, for `models` to pick from.")


class JudgmentSchema(Record):
    """What one participant chose, or how they rated something, on one trial."""

    participant = Label("Who judged. Give one for every judgment or for none.", example="p1")
    trial = Label("The trial.", required=True, example="t1")
    part = Label("Which question, if the trial asks several. Against a batch, the link or structure that was rated.")
    time = Number("When it was asked, if in mid-trial.", allow_none=True)
    choice = Chosen("One of the trial's choices. Against a batch, a graph in any spelling.", example="A->B")
    rating = Number("In place of a choice: a rating or a share, on any scale.")
    weight = Number("How many judgments this stands for. Give one for every judgment or for none.", 0, 10**12)
    fold = Label("Its fold, for cross-validation. Give one for every judgment or for none.", allow_none=True)
    density = Number("Activations per unit time in the trial, for the `density` response.", 0, allow_none=True)


class CandidateSchema(Record):
    """A model to fit, or one value of its grid."""

    model = Name("Its name.", required=True, example="event")
    features = Column(
        MODEL["features"], "Features or models of the predictions. By default its name.", {"type": ["string"]}
    )
    signs = Column(MODEL["signs"], "For each feature, the sign that its coefficient may take.", _SIGN)
    response = Choice("By default the request's; or else `logit` for choices with `features`.", RESPONSES)
    lapse = Flag("Whether to fit a lapse rate. By default as the request says.")
    grid = Number("The value of its parameter at which it takes these features.", allow_none=True)
