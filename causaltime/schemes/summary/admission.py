"""What the summary scheme asks of a question, and roughly what it costs, without loading the kernels."""

from causaltime.kernels.work import MOST_WORK
from causaltime.model.errors import Refusal
from causaltime.model.question import Question
from causaltime.schemes.summary.designs import Design, designs

WORK_PER_ACTIVATION = 0.08
_OTHERS = '"scheme": "event" or "rate"'


def check(question: Question) -> None:
    hypotheses = question.hypotheses
    if both := {link.cause for link in hypotheses.allowed_links}.intersection(hypotheses.scored_nodes):
        raise Refusal(
            ("hypotheses",),
            f"The summary scheme needs causes that are never effects, and {min(both)!r} is both. Give `causes` and "
            f"`effects` that do not overlap, or use {_OTHERS}.",
        )
    for index, timeline in enumerate(question.timelines):
        if timeline.blocks:
            raise Refusal(("timelines", index, "blocks"), f"The summary scheme has no cues for blocks. Use {_OTHERS}.")
    tables = designs(question)
    if (work := sum(map(table_cost, tables))) > MOST_WORK:
        raise Refusal(
            ("options", "simulations"),
            f"The summary scheme simulates anew for each duration and number of interventions ({len(tables):,} here), "
            f"and that is {work / MOST_WORK:.3g} times what one request may cost. Lower `simulations`, or use "
            '"scheme": "rate", whose cost is linear in the events.',
        )


def cost(question: Question) -> float:
    tables = designs(question)
    return sum(table_cost(design) + 5.0 * len(places) * design.interventions for design, places in tables.items())


def table_cost(design: Design) -> float:
    events = 1.0 if design.model.once else design.model.background_rate("") * design.length
    return 1000.0 + design.simulations * WORK_PER_ACTIVATION * (2.0 + 1.5 * design.interventions + events)
