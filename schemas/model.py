"""The model, and its entries for single links and nodes."""

from typing import Any

from marshmallow import post_load

from causaltime.model.parameters import LinkModel, Model, NodeModel
from schemas import limits
from schemas.fields import Choice, Flag, Many, Name, Part, Record
from schemas.laws import BackgroundField, BackgroundSchema, LawSchema, PreventionSchema
from schemas.priors import Parameter
from schemas.values import checked


class _LinkFields(Record):
    delay = Part(LawSchema, "The law of the delay from a cause to its effect.")
    strength = Parameter(
        "The chance that a link works; in the rate scheme, the expected effects of one cause. Left out, U(0, 1).",
        example=0.9,
    )
    peak = Parameter("Rate scheme, in place of `strength`: the greatest rate that one cause adds.")
    prevention = Part(PreventionSchema, "How a preventative link acts.")


class LinkModelSchema(_LinkFields):
    """One link's own parameters, in every structure that has it. What is left out comes from the model."""

    cause = Name("The node that acts.", required=True, example="A")
    effect = Name("The node that is acted on.", required=True, example="E")

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> LinkModel:
        return checked(LinkModel, **given)


class NodeModelSchema(Record):
    """One node's own background."""

    node = Name("The node.", required=True, example="E")
    background = BackgroundField(BackgroundSchema, 'What it does by itself, or "none".', required=True)

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> NodeModel:
        return checked(NodeModel, **given)


class ModelSchema(_LinkFields):
    """How causes act. Any number may be a prior instead, and what is left out is learned."""

    background = BackgroundField(BackgroundSchema, 'What nodes do by themselves, or "none".')
    background_on = Choice(
        "Whether `all` nodes have it, or only `roots`: those with no generative parent.", ["all", "roots"]
    )
    sharing = Choice("Whether links share each unknown parameter or have their own.", ["shared", "per_link"])
    once = Flag("Each node fires at most once, and its watch ends when it does.")
    links = Many(Part(LinkModelSchema), "Links with parameters of their own.", limits.NODES**2)
    nodes = Many(Part(NodeModelSchema), "Nodes with a background of their own.", limits.NODES)

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Model:
        return checked(Model, **given)
