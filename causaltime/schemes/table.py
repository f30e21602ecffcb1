"""The table of schemes. Their parts are named and not imported, so that checking a question loads no kernel."""

from collections.abc import Callable
from dataclasses import dataclass

from causaltime.model.question import Question
from causaltime.schemes.contingency import admission as contingency
from causaltime.schemes.event import admission as event
from causaltime.schemes.rate import admission as rate
from causaltime.schemes.summary import admission as summary


@dataclass(frozen=True)
class Scheme:
    options: tuple[str, ...]
    """Those that only it honours."""
    check: Callable[[Question], None]
    """Refuses what it cannot answer."""
    cost: Callable[[Question], float]
    """The work of a typical family at one draw of the parameters; of the whole question, if it has no likelihood."""
    likelihood: str = ""
    """Its `Likelihood`, built from a question and a meter."""
    solver: str = "causaltime.inference.solving:by_likelihood"
    """(question, space, meter, rng) -> Posterior"""
    chances: bool = True
    """Whether a strength is a probability."""
    counts: bool = False
    """Whether it reads counts in bins."""
    instead: str = ""
    """A scheme to advise when this one would take too long."""
    timed: bool = True
    """Whether it reads when nodes fired. If not, delays, windows and the clock play no part."""
    coupler: str = ""
    """Its `Likelihood` -> a `Coupler` if the question's likelihood is no product over families, or else None."""


SCHEMES = {
    "event": Scheme(
        ("attribution", "prevention"),
        event.check,
        event.family_cost,
        likelihood="causaltime.schemes.event.scheme:EventScheme",
        instead="rate",
    ),
    "rate": Scheme(
        ("bin_width", "lag", "extrapolate"),
        rate.check,
        rate.family_cost,
        likelihood="causaltime.schemes.rate.scheme:RateScheme",
        chances=False,
        counts=True,
    ),
    "summary": Scheme(
        ("window", "cues", "simulations"), summary.check, summary.cost, solver="causaltime.inference.cues:by_cues"
    ),
    "contingency": Scheme(
        ("chain_length",),
        contingency.check,
        contingency.family_cost,
        likelihood="causaltime.schemes.contingency.scheme:ContingencyScheme",
        counts=True,
        timed=False,
        coupler="causaltime.schemes.contingency.mutation:coupler",
    ),
}

OWNERS = {option: name for name, scheme in SCHEMES.items() for option in scheme.options}
