"""The fields of a prediction and of a judgment."""

from typing import Any, ClassVar

from marshmallow import ValidationError

from schemas.fields import Described, Label, Name, Number, Record
from schemas.values import as_label, as_list, as_number, lone

ROUNDING = 1e-3
"""How far from 1 a trial's probabilities may sum. R writes four decimals unless told otherwise."""


class Choices(Described):
    shape: ClassVar = {"type": ["string", "integer", "array"], "items": {"type": ["string", "integer"]}}

    def read(self, value: Any) -> list[str]:
        return [as_choice(choice) for choice in as_list(value)]


class Chances(Described):
    shape: ClassVar = {"type": ["number", "array"], "items": {"type": "number"}}

    def read(self, value: Any) -> list[float]:
        return [as_number(chance, 0, 1 + ROUNDING) for chance in as_list(value)]


class Chosen(Described):
    shape: ClassVar = {"type": ["string", "integer", "object", "array"]}

    def read(self, value: Any) -> str:
        return as_choice(value)


def as_choice(value: Any) -> str:
    """Unlike a name, a choice may be blank or long: it can be a list of links."""
    if type(value := lone(value)) is str and value.isprintable():
        return value
    if isinstance(value, dict | list):
        raise ValidationError("Give the choice's name. Only a batch's predictions can be matched by their links.")
    return str(as_label(value))


class PredictionSchema(Record):
    """A model's probability for a choice on a trial; or, by `batch` and `over`, for every trial of a batch."""

    model = Name("The model's name.", required=True, example="event")
    trial = Label("The trial.", example="t1")
    part = Label("Which question, if the trial asks several.")
    choice = Choices("The choice, or a list of them.", example="A->B")
    probability = Chances("Its probability, or a list of theirs.", example=0.8)
    batch = Name("In place of the above: a finished batch, whose item ids are the trials.")
    over = Name("With `batch`: whether people chose among `structures` (the default), or judged each of the `pairs`.")


class JudgmentSchema(Record):
    """What one participant chose on one trial."""

    participant = Label("Who chose.", required=True, example="p1")
    trial = Label("The trial.", required=True, example="t1")
    part = Label("Which question, if the trial asks several.")
    choice = Chosen(
        "One of the trial's choices. Against a batch, a graph in any spelling.", required=True, example="A->B"
    )
    fold = Label("Its fold, for cross-validation. Give one for every judgment or for none.", allow_none=True)
    density = Number("Activations per unit time in the trial, for the `density` response.", 0, allow_none=True)
