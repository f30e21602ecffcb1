"""The options of a posterior request."""

from typing import Any, ClassVar

from marshmallow import post_load

from causaltime.model.question import CUES, LAGS, LONGEST_CHAIN, PREVENTIONS, Options
from schemas import limits
from schemas.fields import Choice, Described, Flag, Many, Name, Number, Part, Record, Whole
from schemas.hypotheses import GraphSchema
from schemas.series import unwrapped
from schemas.values import checked, lone


class Moments(Described):
    shape: ClassVar = {
        "oneOf": [{"type": "array", "items": {"type": "number"}}, {"type": "string", "enum": ["events"]}]
    }

    def read(self, value: Any) -> Any:
        return lone(value) if isinstance(lone(value), str) else unwrapped(value)


class OptionsSchema(Record):
    """What to report, and how to compute it."""

    top = Whole("How many structures to list (64). A `structures` list is always listed whole.", 1, limits.STRUCTURES)
    seed = Whole("The seed for whatever is estimated (0).", 0, limits.SEED)
    tolerance = Number(
        "The standard error aimed at in an estimated log-likelihood (0.02). It also scales the work of learning.",
        limits.LEAST_TOLERANCE,
    )
    clip = Flag("Drop what lies outside start..end, which is otherwise refused.")
    ignore = Many(Name(), "Nodes in the timelines that the hypotheses leave out.", limits.STRUCTURES)
    at = Moments('Also give the belief as it stood at these times; or "events", for after every activation.')
    named = Many(Part(GraphSchema), "Also score these structures, wherever they rank in the space.", limits.STRUCTURES)
    pairs = Flag("Also give, for each pair of nodes, the chance of no link, of each direction alone, and of both.")
    check = Flag("Also say whether the best structure fits each node's events.")
    resolution = Number(
        "The step of the clock that recorded the times. A tied cause then counts.", limits.SMALLEST, allow_none=True
    )
    attribution = Flag("Event scheme: also say which activation caused each event.")
    prevention = Choice("Event scheme: `exact` (the default), or the thesis's closed form.", PREVENTIONS)
    bin_width = Number(
        "Rate scheme: count events in bins this wide, not in continuous time.", limits.SMALLEST, allow_none=True
    )
    lag = Choice(
        "Rate scheme: take a bin's rate as its `average` (the default), or at one point in it.",
        LAGS,
    )
    extrapolate = Whole("Rate scheme: extend each series of counts by this many bins.", 0, limits.EXTRAPOLATED_BINS)
    window = Number(
        "Summary scheme: count events for this long after an intervention, not up to the next one.",
        limits.SMALLEST,
        allow_none=True,
    )
    cues = Many(Choice("", CUES), "Summary scheme: the cues whose posteriors are averaged (both).", 2, 1)
    simulations = Whole(
        "Summary scheme: how many simulated episodes the cue tables come from (90,000).",
        limits.LEAST_SIMULATIONS,
        limits.MOST_SIMULATIONS,
    )
    chain_length = Whole(
        "Contingency scheme: score by the mutation sampler, with so many states in its chain.",
        1,
        LONGEST_CHAIN,
        allow_none=True,
    )

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Options:
        return checked(Options, **given)
