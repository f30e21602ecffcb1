"""Every law beside SciPy's own, and the likelihood of a whole structure written out term by term."""

import itertools
import math
from functools import cache

import numpy as np
from scipy import integrate, stats

import causaltime as ct
from causaltime.model.hypotheses import has_cycle

LAWS = {
    "gamma": ct.Gamma(1.3, 0.6),
    "steep gamma": ct.Gamma(0.8, shape=0.6),
    "exponential": ct.Exponential(0.7),
    "lognormal": ct.Lognormal(1.4, 0.9),
    "uniform": ct.Uniform(0.5, 2.25),
    "uniform from 0": ct.Uniform(0, 1.5),
    "fixed": ct.Fixed(1.0),
    "instant": ct.Fixed(0),
}
SMOOTH = {name: law for name, law in LAWS.items() if not isinstance(law, ct.Fixed)}


@cache
def scipy_law(law):
    if isinstance(law, ct.Fixed):
        return stats.rv_discrete(values=([0], [1])).freeze(loc=law.value)
    if isinstance(law, ct.Uniform):
        return stats.uniform(law.low, law.high - law.low)
    if isinstance(law, ct.Exponential):
        return stats.expon(scale=law.mean)
    shape = law.shape or (law.mean / law.sd) ** 2
    if isinstance(law, ct.Lognormal):
        return stats.lognorm(math.log(1 + 1 / shape) ** 0.5, scale=law.mean / (1 + 1 / shape) ** 0.5)
    return stats.gamma(shape, scale=law.mean / shape)


@cache
def recorded(law, lag, step):
    """The density of a lag, blurred by a triangle if the clock has a step."""
    if lag < 0 or (lag == 0 and not step):
        return 0.0
    if isinstance(law, ct.Fixed):
        return max(0.0, 1 - abs(lag - law.value) / step) / step
    known = scipy_law(law)
    if not step:
        return known.pdf(lag)
    rises = lambda x: np.diff(known.cdf([x, x + step]))[0]  # noqa: E731
    edges = [edge - shift for edge in known.support() for shift in (0, step) if lag - step < edge - shift < lag]
    return integrate.quad(rises, lag - step, lag, points=edges or None)[0] / step**2


def log_likelihood(timeline, links, backgrounds, scheme, step=None):
    """`links` is {(cause, effect): (law, strength)}, and `backgrounds` has a rate for each scored node."""
    events = [(node, time) for node in backgrounds for time in timeline.events.get(node, ())]
    given = [(node, time) for node, times in timeline.interventions.items() for time in times]
    activations = events + given
    sent = {
        (at, effect): link
        for at, (node, _) in enumerate(activations)
        for (cause, effect), link in links.items()
        if cause == node
    }
    idle, total = {}, -sum(rate * _open(timeline, node) for node, rate in backgrounds.items())
    for (at, effect), (law, strength) in sent.items():
        known, since = scipy_law(law), activations[at][1]
        seen = known.cdf(timeline.end - since) - sum(
            known.cdf(high - since) - known.cdf(low - since) for low, high in timeline.blocks.get(effect, ())
        )
        idle[at, effect] = 1 - strength * seen
        total -= strength * seen * (scheme == "rate")
    choices = []
    for own, (node, time) in enumerate(events):
        weights = {None: backgrounds[node]} | {
            at: strength * recorded(law, time - activations[at][1], step)
            for (at, effect), (law, strength) in sent.items()
            if effect == node and at != own
        }
        choices.append([choice for choice in weights.items() if choice[1] > 1e-14])
    found = 0.0
    for chosen in itertools.product(*choices):
        spent = [(at, events[own][0]) for own, (at, _) in enumerate(chosen) if at is not None]
        if (scheme == "event" and len(set(spent)) < len(spent)) or has_cycle(
            (at, own) for own, (at, _) in enumerate(chosen) if at is not None
        ):
            continue
        rest = math.prod(chance for key, chance in idle.items() if key not in spent) if scheme == "event" else 1
        found += math.prod(weight for _, weight in chosen) * rest
    return total + math.log(found) if found else None


def _open(timeline, node):
    return timeline.length - float(np.diff(timeline.blocks.get(node, np.empty((0, 2)))).sum())
