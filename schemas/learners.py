"""POST /v1/learners: timelines in order and a learner in, what it believes after each one out."""

from dataclasses import fields as dataclass_fields
from typing import Any, ClassVar

from marshmallow import Schema, ValidationError, fields, post_load

from causaltime.display.courses import course_records, lesson_settings
from causaltime.display.settings import timeline_fields
from causaltime.model.hypotheses import DIRECTIONS, Hypotheses, StructureList
from causaltime.process_models.lesson import Lesson, prepare, rows_of
from causaltime.process_models.rules import MOST_GREED, MOST_SEARCH, RULES, Learner
from schemas import limits, posterior, results
from schemas.batching import Batching
from schemas.fields import Choice, Described, Keyed, Many, Number, Part, Record, Whole
from schemas.fits.graphs import as_links
from schemas.hypotheses import LinkSchema
from schemas.problems import invalid
from schemas.results import flag, number, records, text, whole
from schemas.sizes import check_rows
from schemas.tidy import Table
from schemas.values import checked, lone

result = course_records


class LearnerSchema(Record):
    rule = Choice("Which learner.", list(RULES), required=True)
    alpha = Number("Rescorla-Wagner: the salience of a cue (0.1).", 0, 1)
    saliences = Keyed(Number("", 0, 1), "Rescorla-Wagner: the causes that have a salience of their own.")
    context = Number("Rescorla-Wagner: the salience of the context (`alpha`).", 0, 1)
    beta = Number("Rescorla-Wagner: the rate of learning about the effect (1).", 0, 1)
    beta_absent = Number("Rescorla-Wagner: that rate when the effect does not come (`beta`).", 0, 1)
    search = Number("Neurath's ship: the mean number of tries after a timeline, lambda (1.5).", 0, MOST_SEARCH)
    greed = Number("Neurath's ship: the power of the posterior in each try, omega (1).", 0, MOST_GREED)

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Learner:
        kind: Any = RULES[given.pop("rule")]
        own = [field.name for field in dataclass_fields(kind)]
        for stray in sorted(given.keys() - own):
            raise invalid((stray,), f"{kind.rule} takes {', '.join(own) or 'no parameters'}. Remove `{stray}`.")
        return checked(kind, **given)


class Judged(Described):
    """A graph, which is read once the nodes are known."""

    shape: ClassVar = {"type": ["string", "object", "array"]}

    def read(self, value: Any) -> Any:
        return value


def _graph(value: Any, space: Hypotheses, *where: str | int) -> Any:
    listed = space.structures if isinstance(space, StructureList) else ()
    if value is None or (isinstance(name := lone(value), str) and any(each.name == name for each in listed)):
        return lone(value)
    try:
        return as_links(value, space.nodes)
    except ValidationError as error:
        raise invalid(where, error.messages) from None


class RequestSchema(posterior.QuestionSchema):
    """A posterior request whose timelines a learner sees in order. Rescorla-Wagner ignores `scheme` and `model`."""

    learner = Part(LearnerSchema, required=True, example={"rule": "neuraths_ship", "search": 1.5, "greed": 4})
    judgments = Many(
        Judged(allow_none=True),
        'The graph that the person gave after each timeline, such as "A->B, B->C"; null where they gave none.',
        limits.TIMELINES,
    )
    initial = Judged("The graph held before any evidence. Left out, it is drawn from the prior.", allow_none=True)
    steps = Many(
        Whole("", 1, limits.TIMELINES), "Report after so many timelines; left out, after each.", limits.TIMELINES, 1
    )

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Lesson:
        space, judged = given["hypotheses"], given.get("judgments")
        judgments = [_graph(each, space, "judgments", index) for index, each in enumerate(judged)] if judged else None
        own = given["learner"], judgments, _graph(given.get("initial"), space, "initial"), given.get("steps")
        lesson = checked(prepare, *posterior.parts(given), given["scheme"], *own)
        checked(check_rows, lesson)
        return lesson


class _Step(Schema):
    step = whole("How many timelines the learner had seen.")


class LinkStepSchema(_Step):
    cause = text("The node that may act.")
    effect = text("The node that may be acted on.")
    strength = number(
        "Rescorla-Wagner: the associative strength. The other learners have the next four instead.",
        True,
        required=False,
    )
    generative = number("The chance of holding a generative link.", True, required=False)
    preventative = number("The chance of holding a preventative link.", True, required=False)
    none = number("The chance of holding no link.", True, required=False)
    log_odds = number("Of holding a link against none. Null where one of them is impossible.", True, required=False)


class EffectStepSchema(_Step):
    effect = text("A node that is predicted.")
    context = number("The associative strength of the context.")
    expected = number("The summed strength of this timeline's cues and the context, before the outcome.")


class StructureStepSchema(_Step):
    name = text("The caller's name for it, or its links.")
    probability = number("The chance of holding it, given the judgments before this step.")
    links = records(LinkSchema, "Sorted by cause, then effect.")


class PairStepSchema(_Step, results.PairChancesSchema):
    pass


class ResultSchema(Schema):
    links = records(LinkStepSchema, "Every link that the space allows, at each step.")
    structures = records(StructureStepSchema, "The likeliest at each step, unless by Rescorla-Wagner.", False)
    pairs = records(PairStepSchema, "Each pair of nodes at each step, unless by Rescorla-Wagner.", False)
    effects = records(EffectStepSchema, "By Rescorla-Wagner.", False)
    exact = flag("Whether nothing had to be estimated.")
    warnings = records(results.WarningSchema, "Reasons to doubt the answer.")
    settings = fields.Dict(required=True, metadata={"description": "The request less its timelines, in full."})
    version = text("The version of the engine that answered.")


def resolved(lesson: Lesson) -> dict[str, Any]:
    """The one spelling of this request: what is hashed and stored."""
    return {**lesson_settings(lesson), "timelines": [timeline_fields(each) for each in lesson.question.timelines]}


BATCH = Batching(
    "learners",
    RequestSchema,
    {
        "link": Table(
            "links",
            ("step", "cause", "effect", "strength", "generative", "preventative", "none", "log_odds"),
            ("exact",),
        ),
        "structure": Table("structures", ("step", "name", "probability"), ("exact",)),
        "pair": Table("pairs", ("step", "first", "second", *DIRECTIONS), ("exact",)),
        "effect": Table("effects", ("step", "effect", "context", "expected"), ("exact",)),
    },
    lambda lesson: 200 + 30 * rows_of(lesson),
)
