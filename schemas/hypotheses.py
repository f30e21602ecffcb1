"""Links, structures and the three forms of hypothesis space."""

from typing import Any

from marshmallow import ValidationError, post_load

from causaltime.model.hypotheses import RELATIONS, Graphs, Hypotheses, Structure, StructureList
from schemas import limits
from schemas.fields import Choice, Flag, Many, Name, Number, Part, Record, Whole
from schemas.problems import invalid
from schemas.values import checked


class LinkSchema(Record):
    """A link from a cause to an effect."""

    cause = Name("The node that acts.", required=True, example="A")
    effect = Name("The node that is acted on.", required=True, example="E")
    relation = Choice("What the cause does to the effect.", list(RELATIONS), load_default="generative")

    @post_load
    def build(self, fields: dict[str, Any], **_: Any) -> tuple[str, str, str]:
        return fields["cause"], fields["effect"], fields["relation"]


class GraphSchema(Record):
    """One causal graph."""

    links = Many(Part(LinkSchema), "Its links; none for the empty graph.", limits.NODES**2, required=True)
    name = Name("What to call it. Left out, it is named by its links.", allow_none=True)

    @post_load
    def build(self, fields: dict[str, Any], **_: Any) -> Structure:
        return checked(Structure, **fields)


class StructureSchema(GraphSchema):
    """One causal graph among those compared."""

    prior = Number("Its prior weight. Weights need not sum to 1.", 0, load_default=1.0)


class HypothesesSchema(Record):
    """The structures to choose among. Give `nodes`; or `causes` and `effects`; or `structures`."""

    nodes = Many(Name(), "Every directed graph on these nodes, cycles included.", limits.NODES, 1, example=["A", "E"])
    causes = Many(Name(), "With `effects`: every combination of links from these nodes.", limits.NODES, 1)
    effects = Many(Name(), "The nodes that `causes` may link to. The two lists may overlap.", limits.NODES, 1)
    structures = Many(Part(StructureSchema), "Just these structures.", limits.STRUCTURES, 1)
    relations = Many(Choice("", list(RELATIONS)), "The kinds of link; only generative if left out.", 2, 1)
    link_prior = Number(
        "The chance that a link is present. Left out, absence and each relation are equally likely.",
        0,
        1,
        allow_none=True,
    )
    max_parents = Whole(
        "Leave out graphs in which a node has more parents than this.", 0, limits.COUNT, allow_none=True
    )
    acyclic = Flag("Leave out graphs with cycles.")
    self_links = Flag("Let a node cause or prevent itself. Listed structures need it too.")

    @post_load
    def build(self, fields: dict[str, Any], **_: Any) -> Hypotheses:
        if "structures" not in fields:
            return checked(Graphs, **fields)
        if fields.keys() & {"nodes", "causes", "effects"}:
            raise ValidationError("Give exactly one of: `nodes`; `causes` with `effects`; `structures`.")
        structures, self_links = fields.pop("structures"), fields.pop("self_links", False)
        for key, value in fields.items():
            if value is not None and value is not False:
                raise invalid(
                    (key,), f"`{key}` does not go with `structures`. List the ones you want, each with a `prior`."
                )
        return checked(StructureList, structures, self_links=self_links)
