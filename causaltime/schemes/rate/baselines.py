"""What a learner blind to time would say of a treated and a control group (Eq. 2.3, 2.5, 2.7)."""

from causaltime.model.answer import Contingency
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline


def contingencies(question: Question) -> tuple[Contingency, ...]:
    """For each link whose effect was counted, with `at_risk`, both where its cause was active and where it was not.

    Timelines on each side are pooled, and extrapolated bins are left out. Where delta-P is negative, causal power is
    the share of cases prevented. It is undefined where everyone in both groups shows the effect.
    """
    found = []
    for cause, effect in sorted({link[:2] for link in question.hypotheses.allowed_links}):
        groups: tuple[list[Timeline], list[Timeline]] = ([], [])
        for timeline in question.timelines:
            if effect in timeline.counts and timeline.at_risk:
                groups[cause in timeline.interventions or cause in timeline.events].append(timeline)
        if all(groups):
            found.append(Contingency.between(cause, effect, *(_share(group, effect) for group in groups)))
    return tuple(found)


def _share(group: list[Timeline], effect: str) -> float:
    cases = sum(int(timeline.counts[effect].sum()) for timeline in group)
    return cases / sum(timeline.at_risk or 0 for timeline in group)
