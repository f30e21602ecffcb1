"""What the event scheme asks of a question, and roughly what it costs, without loading the kernels."""

from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Relation
from causaltime.model.laws import Gamma
from causaltime.model.question import Question


def check(question: Question) -> None:
    if question.options.prevention != "factorised":
        return
    prevented = {link.effect for link in question.hypotheses.allowed_links if link.relation is Relation.PREVENTATIVE}
    advice = 'or leave out "prevention": "factorised".'
    links = [link for link in question.hypotheses.allowed_links if link.effect in prevented]
    if question.options.resolution or any(question.model.mechanism(link).law.kind != "gamma" for link in links):
        detail = "The thesis's closed form is defined for gamma laws on an exact clock. Give those,"
        raise Refusal(("options", "prevention"), f"{detail} {advice}")
    for index, timeline in enumerate(question.timelines):
        for node in sorted(prevented):
            if node in timeline.blocks:
                where = ("timelines", index, "blocks", node)
                raise Refusal(where, f"The thesis's closed form is not defined with blocks. Remove them, {advice}")
            if node not in timeline.events or timeline.events[node][0] != timeline.start:
                raise Refusal(
                    ("timelines", index, "events", node),
                    f"The thesis's closed form needs an opening event. Add one at {timeline.start:g}, {advice}",
                )


def family_cost(question: Question) -> float:
    """The work of a first look at a typical family, for one draw of the parameters."""
    hypotheses = question.hypotheses
    series = [
        times for line in question.timelines for part in (line.events, line.interventions) for times in part.values()
    ]
    activations = sum(map(len, series))
    prevention = any(link.relation is Relation.PREVENTATIVE for link in hypotheses.allowed_links)
    regular = any(isinstance(question.model.background_of(node).law, Gamma) for node in hypotheses.scored_nodes)
    return 0.3 * len(question.timelines) + activations * 0.2 * (5 if prevention else 1) * (5 if regular else 1)
