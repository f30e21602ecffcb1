"""The fields of a prediction and of a judgment."""

from typing import Any, ClassVar

from causaltime.fits.records import chance, choice
from schemas.fields import Described, Label, Name, Number, Record
from schemas.values import as_list, checked, lone


class Choices(Described):
    shape: ClassVar = {"type": ["string", "integer", "array"], "items": {"type": ["string", "integer"]}}

    def read(self, value: Any) -> list[str]:
        return [as_choice(each) for each in as_list(value)]


class Chances(Described):
    shape: ClassVar = {"type": ["number", "array"], "items": {"type": "number"}}

    def read(self, value: Any) -> list[float]:
        return [checked(chance, lone(each)) for each in as_list(value)]


class Chosen(Described):
    shape: ClassVar = {"type": ["string", "integer", "object", "array"]}

    def read(self, value: Any) -> str:
        return as_choice(value)


def as_choice(value: Any) -> str:
    return checked(choice, lone(value))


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
