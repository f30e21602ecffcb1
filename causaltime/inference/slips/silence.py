"""A cause that never fires is scored as silent, where the caller may mean one that was never observed."""

from causaltime.model.answer import Caveat
from causaltime.model.question import Question
from causaltime.model.wording import listing


def silent_causes(question: Question) -> tuple[Caveat, ...]:
    silent = {link.cause for link in question.hypotheses.allowed_links}
    for timeline in question.timelines:
        if not (silent := silent.difference(timeline.events, timeline.interventions)):
            return ()
    detail = (
        f"{listing(sorted(silent))} never fired, so the data cannot speak to the links from there. "
        "A node is taken to have been watched throughout, and cannot stand for a hidden cause."
    )
    return (Caveat("silent_cause", detail),)
