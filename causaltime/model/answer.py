"""What the engine says in reply to a question. Arrays index nodes in the order of `Hypotheses.nodes`."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from causaltime.model.arrays import Floats, Ints, Relations


class Caveat(NamedTuple):
    code: str
    detail: str


class Structures(NamedTuple):
    """Scored structures. The likelihood fields are None under a scheme that has no likelihood."""

    relations: Relations
    """[structure, cause, effect]"""
    probability: Floats
    log_likelihood: Floats | None
    """log P(timelines | structure), with unknown parameters integrated out; -inf if impossible."""
    log_likelihood_se: Floats | None
    """Infinite where the log-likelihood is only an upper bound."""
    position: Ints | None = None
    """Where each stands in the caller's own list, if it came from one."""
    probability_se: Floats | None = None
    """Under a scheme that simulates, and has no likelihood to give the error of."""


class Estimate(NamedTuple):
    """The posterior mean and central 90% interval of one unknown parameter, given that it plays a part."""

    parameter: str
    """Its place in the model, such as `delay.mean`."""
    cause: str | None
    effect: str | None
    mean: float
    low: float
    high: float


class Habits(NamedTuple):
    """What a node does besides follow its causes: the chance that each habit is more than slight."""

    node: str
    bursts: float
    """Its events come in quick runs."""
    drifts: float
    """Its rate rises and falls slowly, or keeps a rhythm."""
    shares: float
    """It fires along with other nodes, as often before them as after."""


class Fit(NamedTuple):
    """Whether one node's events are as the best structure would have them."""

    node: str
    events: int
    expected: float
    distance: float
    """Kolmogorov's, from the rescaled gaps between its events to an exponential law."""
    p_value: float
    fits: bool


class Belief(NamedTuple):
    """The posterior as it stood at one time."""

    time: float
    links: Floats
    entropy_bits: float
    log_odds: Floats


class Attribution(NamedTuple):
    """The chance that one activation, or the background if the cause is None, brought about one event."""

    timeline: int
    node: str
    time: float
    cause_node: str | None
    cause_time: float | None
    probability: float


class Contingency(NamedTuple):
    """The time-blind baselines for a treated and a control group (Eq. 2.3, 2.5, 2.7)."""

    cause: str
    effect: str
    delta_p: float
    causal_power: float | None

    @classmethod
    def between(cls, cause: str, effect: str, control: float, treated: float) -> Self:
        """From the share of each group that shows the effect."""
        room = 1.0 - control if treated >= control else control
        return cls(cause, effect, treated - control, abs(treated - control) / room if room else None)


@dataclass(frozen=True, eq=False)
class Posterior:
    structures: Structures
    """Best first."""
    links: Floats
    """[cause, effect, relation]: the chance of each `Relation`."""
    log_odds: Floats
    """[cause, effect]: of a link being present against absent; infinite where one of them is impossible."""
    entropy_bits: float
    log_evidence: float | None
    log_evidence_se: float | None
    exact: bool
    caveats: tuple[Caveat, ...] = ()
    parameters: tuple[Estimate, ...] = ()
    named: Structures | None = None
    pairs: Floats | None = None
    """[first, second, 4]: the chance of no link, first to second only, second to first only, and both."""
    links_se: Floats | None = None
    """As `links`, under a scheme that simulates."""
    trajectory: tuple[Belief, ...] = ()
    attributions: tuple[Attribution, ...] = ()
    contingencies: tuple[Contingency, ...] = ()
    habits: tuple[Habits, ...] = ()
    """Of each node whose background was learned."""
    resolution: float | None = None
    """The step of the clock, where a model was learned."""
    fits: tuple[Fit, ...] = ()
