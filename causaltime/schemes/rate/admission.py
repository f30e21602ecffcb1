"""What the rate scheme asks of a question, and roughly what it costs, without loading the kernels."""

from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Relation
from causaltime.model.question import Question

MOST_BINS = 200_000_000
"""Over all timelines, under a lag rule that visits every bin."""
MOST_NARROWNESS = 1e12
"""A timeline's length in bins. Beyond this its clock could not tell their edges apart."""
MOST_MOMENTS = 10_000_000
"""Times in `options.at`, multiplied by timelines and scored nodes."""


def check(question: Question) -> None:
    options, hypotheses = question.options, question.hypotheses
    if not any(timeline.counts for timeline in question.timelines):
        if options.extrapolate:
            raise Refusal(("options", "extrapolate"), "Only `counts` can be extrapolated. Give counts, or remove this.")
        if options.lag != "average" and options.bin_width is None:
            raise Refusal(("options", "lag"), "`lag` picks a point in each bin. Give `bin_width` too, or remove this.")
    if options.bin_width and options.resolution and hypotheses.self_links:
        raise Refusal(
            ("options", "bin_width"),
            "In a bin an event on a coarse clock could explain itself. Leave out `bin_width` or `self_links`.",
        )
    causes = {link.cause for link in hypotheses.allowed_links}
    for index, timeline in enumerate(question.timelines):
        for node in sorted(causes & timeline.counts.keys()):
            raise Refusal(
                ("timelines", index, "counts", node),
                f"Counts do not say when {node!r} fired, so it cannot be a cause. Give its times as `events`, or "
                "name it only among the `effects`.",
            )
    if options.bin_width:
        most = MOST_NARROWNESS if options.lag == "average" else MOST_BINS
        if (bins := sum(timeline.length for timeline in question.timelines) / options.bin_width) > most:
            raise Refusal(
                ("options", "bin_width"),
                f"That makes {bins:.3g} bins, and the limit is {most:.3g}. Widen them, or leave `bin_width` out to "
                "score in continuous time.",
            )
    series = len(question.timelines) * len(hypotheses.scored_nodes)
    if len(options.at) * series > MOST_MOMENTS:
        raise Refusal(
            ("options", "at"), f"With so many timelines and nodes, list at most {MOST_MOMENTS // series:,} times."
        )


def family_cost(question: Question) -> float:
    """The work of a typical family for one draw of the parameters, its share of its parents' profiles included."""
    options, timelines = question.options, question.timelines
    activations = sum(
        len(times) for line in timelines for times in (*line.events.values(), *line.interventions.values())
    )
    bins = sum(len(counts) + options.extrapolate for line in timelines for counts in line.counts.values())
    if options.bin_width and options.lag != "average":
        bins += round(sum(line.length for line in timelines) / options.bin_width)
    per_activation = 0.05 / len(question.hypotheses.scored_nodes)
    if options.lag == "average" and any(
        link.relation is Relation.PREVENTATIVE for link in question.hypotheses.allowed_links
    ):
        per_activation = 0.4
    return 0.1 + 0.03 * (len(timelines) + bins) + per_activation * activations
