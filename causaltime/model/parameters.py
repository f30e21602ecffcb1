"""How causes bring about and prevent effects. What is left out is None, until a question completes the model."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from causaltime.model import checks, limits
from causaltime.model.errors import Path, Refusal, inside
from causaltime.model.hypotheses import Link, Relation
from causaltime.model.laws import Bernoulli, Exponential, Gamma, Law, Poisson, as_background, as_law
from causaltime.model.priors import Prior, UniformPrior, Value, as_chance, as_value, middle, support

Background = Law | Literal["none"]


def _optional(value: Any, field: str) -> Value | None:
    return None if value is None else as_value(value, field, 0.0)


@dataclass(frozen=True)
class Prevention:
    """How a preventative link acts: with the chance `strength` (1), it holds off its effect for a `window` of time.

    In the rate scheme the `profile` may be a "pulse", which rises and fades as the law's density does.
    """

    window: Law | None = None
    strength: Value | None = None
    profile: Literal["window", "pulse"] | None = None

    def __post_init__(self) -> None:
        strength = _optional(self.strength, "strength")
        checks.settle(self, strength=None if strength is None else as_chance(strength, ("strength",)))
        as_law(self.window, "window")
        if self.profile is not None:
            checks.choice(self.profile, ("window", "pulse"), ("profile",))


def _settle_link(fields: "LinkModel | Model") -> None:
    as_law(fields.delay, "delay")
    checks.settle(fields, strength=_optional(fields.strength, "strength"), peak=_optional(fields.peak, "peak"))
    checks.instance(fields.prevention, Prevention, "a Prevention", ("prevention",))
    if fields.peak is not None and fields.strength is not None:
        raise Refusal(("peak",), "Give `peak` or `strength`, not both.")


@dataclass(frozen=True)
class LinkModel:
    """One link's own parameters, in every structure that has it. What is left out comes from the model."""

    cause: str
    effect: str
    delay: Law | None = None
    strength: Value | None = None
    prevention: Prevention = Prevention()
    peak: Value | None = None

    def __post_init__(self) -> None:
        checks.name(self.cause, ("cause",))
        checks.name(self.effect, ("effect",))
        _settle_link(self)


@dataclass(frozen=True)
class NodeModel:
    """One node's own background."""

    node: str
    background: Background

    def __post_init__(self) -> None:
        checks.name(self.node, ("node",))
        checks.settle(self, background=as_background(self.background or ""))


class Mechanism(NamedTuple):
    """All that a link of one relation does; or, with `Relation.NONE`, a node's background."""

    relation: Relation
    law: Law
    strength: Value
    strength_name: str
    own_law: bool
    own_strength: bool
    """Whether priors on these are drawn for this link or node alone."""

    @property
    def law_name(self) -> str:
        return ("background", "delay", "prevention")[self.relation]

    def stated(self) -> dict[str, Value]:
        """Every parameter by its place in the model, such as `delay.mean`."""
        law = {f"{self.law_name}.{field}": value for field, value in self.law.stated().items()}
        return law | {self.strength_name: self.strength} if self.relation else law

    def unknowns(self, own: bool) -> list[str]:
        """The names of the parameters with priors that are its own, or that it shares."""
        priors = [name for name, value in self.stated().items() if isinstance(value, Prior)]
        return [name for name in priors if own == (self.own_strength if name == self.strength_name else self.own_law)]


@dataclass(frozen=True)
class Model:
    """How causes act. Any number may be a prior, and what is left out is learned.

    `strength` is the chance that a link works; in the rate scheme it is the expected effects of one cause, and `peak`,
    the greatest rate that one adds, may stand in its place. With `sharing="per_link"` each link has its own value of
    each unknown. With `once` a node fires at most once. With `background_on="roots"` only nodes with no generative
    parent have the background. `links` and `nodes` give single links and nodes parameters of their own.
    """

    delay: Law | None = None
    strength: Value | None = None
    background: Background | None = None
    prevention: Prevention = Prevention()
    _: KW_ONLY
    peak: Value | None = None
    sharing: Literal["shared", "per_link"] | None = None
    once: bool = False
    background_on: Literal["all", "roots"] | None = None
    links: Iterable[LinkModel] = ()
    nodes: Iterable[NodeModel] = ()

    def __post_init__(self) -> None:
        _settle_link(self)
        checks.choice(self.sharing or "shared", ("shared", "per_link"), ("sharing",))
        checks.choice(self.background_on or "all", ("all", "roots"), ("background_on",))
        checks.settle(self, background=as_background(self.background), once=checks.flag(self.once, ("once",)))
        if self.links != () or self.nodes != ():
            links = checks.each(
                self.links, lambda link: checks.instance(link, LinkModel, "a LinkModel"), 0, limits.NODES**2, ("links",)
            )
            nodes = checks.each(
                self.nodes, lambda node: checks.instance(node, NodeModel, "a NodeModel"), 0, limits.NODES, ("nodes",)
            )
            checks.distinct(((link.cause, link.effect) for link in links), "is for the same link as", ("links",))
            checks.distinct((node.node for node in nodes), "is for the same node as", ("nodes",))
            checks.settle(self, links=links, nodes=nodes)

    @property
    def by_peak(self) -> bool:
        return self.peak is not None

    @property
    def profile(self) -> Literal["window", "pulse"]:
        return self.prevention.profile or "window"

    def completed(self, duration: float, chances: bool, timed: bool = True) -> "Model":
        """With the thesis's priors for all that was left out, which reach to `duration`; and checked as a whole.

        `chances` says whether a strength is a probability, as it is wherever a cause has at most one effect.
        Unless `timed`, the laws of delays and windows play no part, and one with nothing unknown stands for them all.
        """
        if timed:
            self._check_timed()
            return self._completed(duration, chances)
        return replace(self.with_laws(_ANY_LAW), background=self.background or Bernoulli())._completed(
            duration, chances
        )

    def with_laws(self, law: Law | None) -> "Model":
        """With this in place of the law of every delay and window."""
        links = [replace(link, delay=None, prevention=replace(link.prevention, window=None)) for link in self.links]
        return replace(self, delay=law, prevention=replace(self.prevention, window=law), links=links)

    def backgrounds(self) -> dict[Path, Background | None]:
        """Each by its place in the model."""
        found: dict[Path, Background | None] = {("background",): self.background}
        return found | {("nodes", index, "background"): each.background for index, each in enumerate(self.nodes)}

    def _check_timed(self) -> None:
        for where, law in self.backgrounds().items():
            if isinstance(law, Bernoulli):
                detail = 'Only the contingency scheme has a `chance`. Give a `rate`, or use "scheme": "contingency".'
                raise Refusal(where, detail)

    def _completed(self, duration: float, chances: bool) -> "Model":
        prevention = self.prevention
        whole = replace(
            self,
            delay=self.delay or Gamma(),
            strength=UniformPrior(0.0, 1.0) if self.strength is None and not self.by_peak else self.strength,
            prevention=Prevention(
                prevention.window or Gamma(), 1.0 if prevention.strength is None else prevention.strength, self.profile
            ),
        )
        links, nodes = [], []
        for index, link in enumerate(self.links):
            with inside("links", index):
                links.append(replace(link, **self._completed_link(link, duration, chances)))
        for index, node in enumerate(self.nodes):
            with inside("nodes", index):
                nodes.append(NodeModel(node.node, _completed_background(node.background, duration)))
        return replace(
            whole,
            **self._completed_link(whole, duration, chances),
            background=_completed_background(self.background or Poisson(), duration),
            sharing=self.sharing or "shared",
            background_on=self.background_on or "all",
            links=tuple(sorted(links, key=lambda link: (link.cause, link.effect))),
            nodes=tuple(sorted(nodes, key=lambda node: node.node)),
        )

    def _completed_link(self, link: "LinkModel | Model", duration: float, chances: bool) -> dict[str, Any]:
        strength, prevention = link.strength, link.prevention
        if chances and link.peak is not None:
            raise Refusal(("peak",), "Only the rate scheme has a `peak`. Give `strength`.")
        if chances and prevention.profile == "pulse":
            raise Refusal(("prevention", "profile"), "Only the rate scheme has a `pulse`. Give `window`.")
        if (strength if self.by_peak else link.peak) is not None:
            raise Refusal(("strength" if self.by_peak else "peak",), "Give all links a `peak`, or all a `strength`.")
        if prevention.profile not in (None, self.profile):
            raise Refusal(("prevention", "profile"), "All links have one profile. Give it in `model.prevention`.")
        delay = _completed_law(link.delay, duration, "delay", "`peak`" if self.by_peak else "")
        window = _completed_law(
            prevention.window, duration, "prevention", "a `pulse`" if self.profile == "pulse" else ""
        )
        strength = as_chance(strength, ("strength",)) if chances and strength is not None else strength
        return {"delay": delay, "strength": strength, "prevention": replace(prevention, window=window)}

    def mechanism(self, link: Link) -> Mechanism:
        """Of a link, in a completed model. One with no entry in `links` has the model's own."""
        entry, apart = self._entries.get(link[:2], _NO_ENTRY), self.sharing == "per_link"
        if link.relation is Relation.GENERATIVE:
            name = "peak" if self.by_peak else "strength"
            laws, strengths = (entry.delay, self.delay), (getattr(entry, name), getattr(self, name))
        else:
            name, own, usual = "prevention.strength", entry.prevention, self.prevention
            laws, strengths = (own.window, usual.window), (own.strength, usual.strength)
        law, strength = laws[laws[0] is None], strengths[strengths[0] is None]
        assert law is not None
        return Mechanism(
            link.relation, law, strength, name, apart or laws[0] is not None, apart or strengths[0] is not None
        )

    def background_of(self, node: str) -> Mechanism:
        """Of a node, in a completed model, whatever its parents."""
        law = next((entry.background for entry in self.nodes if entry.node == node), self.background)
        assert isinstance(law, Law)
        return Mechanism(Relation.NONE, law, 1.0, "", True, True)

    def background_rate(self, node: str) -> float:
        """About how many events the node's background makes in a unit of time, at a middling value of any prior."""
        law = self.background_of(node).law
        return 1 / float(law.numbers({field: middle(value) for field, value in law.stated().items()})[0])

    @cached_property
    def _entries(self) -> dict[tuple[str, str], LinkModel]:
        return {(link.cause, link.effect): link for link in self.links}


_NO_ENTRY, _ANY_LAW = LinkModel("-", "-"), Exponential(1.0)


def _completed_law(law: Law | None, duration: float, field: str, peaked_for: str) -> Law | None:
    if law is None:
        return None
    with inside(field):
        law = law.completed(duration)
        if peaked_for:
            law.check_peak(peaked_for)
    return law


def _completed_background(given: Any, duration: float) -> Law:
    law = _completed_law(given, duration, "background", "a regular background")
    assert law is not None
    if isinstance(law, Bernoulli):
        return law
    stated = law.stated()
    least_rate = support(stated["rate"])[0] if "rate" in stated else 1 / support(stated["mean"])[1]
    if duration * least_rate > limits.BACKGROUND_EVENTS:
        raise Refusal(
            ("background",),
            f"This expects {duration * least_rate:.3g} events in one timeline, and the limit is "
            f"{limits.BACKGROUND_EVENTS:g}. Check its unit of time against the timelines', and that `start` is given.",
        )
    return law
