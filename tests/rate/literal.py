"""The rate scheme's formulas written out with SciPy, one family at a time."""

import itertools
import math

import numpy as np
from scipy import integrate, special

from causaltime import Gamma, Model, Prevention
from causaltime.kernels.work import Meter
from causaltime.model.hypotheses import Graphs, Relation
from causaltime.model.question import Options, Question
from causaltime.schemes.likelihood import Families, Values
from causaltime.schemes.rate.scheme import RateScheme
from tests.schemes.asking import gamma_links

CAUSES = ("A", "B")
PHASES = {"start": 0.0, "middle": 0.5, "end": 1.0}
FAMILIES = Families(
    np.full(9, 2), np.array([(*kinds, 0) for kinds in itertools.product(range(3), repeat=2)], dtype=np.int8)
)


def question_for(timelines, peak=False, profile="window", once=False, **options):
    law = Gamma(1.0, shape=1.0)
    model = Model(
        law,
        background="none",
        prevention=Prevention(law, 1.0, profile),
        once=once,
        **{"peak" if peak else "strength": 1.0},
    )
    space = Graphs(causes=CAUSES, effects=("E",), relations=(Relation.GENERATIVE, Relation.PREVENTATIVE))
    return Question(tuple(timelines), space, model, Options(**options), "rate")


def values_of(links, background):
    """`links` is (delay mean, shape, strength, window mean, shape, strength), once or for each node."""
    return Values(gamma_links(np.reshape(links, (1, 1, -1, 6))), np.array([[[background, 1.0]]]))


def scored(question, values, families=FAMILIES):
    return RateScheme(question, Meter()).score(families, values, 0.02, None).computed().log_likelihood[0]


def log_density(lags, mean, shape):
    return special.xlogy(shape - 1, lags) - lags * shape / mean + shape * math.log(shape / mean) - math.lgamma(shape)


def log_height(lags, mean, shape):
    return log_density(lags, mean, shape) - log_density(mean * (shape - 1) / shape, mean, shape)


class Literal:
    def __init__(self, question, timeline, values, relations):
        self.question, self.timeline, self.background = question, timeline, values.background[0, 0, 0]
        links = np.broadcast_to(np.delete(values.links[0, 0, 0], [0, 4], axis=-1), (3, 6))
        self.parents = [
            (kind, np.concatenate([part.get(cause, []) for part in (timeline.events, timeline.interventions)]), link)
            for cause, kind, link in zip(CAUSES, relations, links, strict=False)
            if kind
        ]
        self.blocks = timeline.blocks.get("E", np.empty((0, 2)))

    def log_rate(self, origin, offset=0.0):
        """At origin + offset. The two are kept apart so that a minute lag is not rounded away."""
        if any(low - origin < offset < high - origin for low, high in self.blocks):
            return -math.inf
        model, added, spared = self.question.model, math.log(self.background) if self.background else -math.inf, 0.0
        for kind, times, (mean, shape, strength, window, window_shape, chance) in self.parents:
            lags = origin - times + offset
            lags = lags[lags > 0]
            if kind == Relation.GENERATIVE:
                response = (log_height if model.by_peak else log_density)(lags, mean, shape)
                added = np.logaddexp.reduce(response + math.log(strength), initial=added)
            elif model.profile == "pulse":
                spared += np.log1p(-chance * np.exp(log_height(lags, window, window_shape))).sum()
            else:
                closed = special.gammainc(window_shape, lags * window_shape / window)
                spared += np.log(1 - chance + chance * closed).sum()
        return added + spared

    def log_integral(self, low, high):
        marks = {low, high, *self.blocks.ravel()}
        for kind, times, link in self.parents:
            mean, shape = link[:2] if kind == Relation.GENERATIVE else link[3:5]
            lags = [0.0] + ([mean * (1 + z / math.sqrt(shape)) for z in (-6, 0, 6)] if shape > 50 else [])
            marks |= {time + lag for time in times for lag in lags}
        parts = []
        for left, right in itertools.pairwise(sorted(mark for mark in marks if low <= mark <= high)):
            top = max(self.log_rate(left, share * (right - left)) for share in (0.01, 0.5, 0.99))
            if top > -math.inf:
                part = integrate.quad(
                    lambda offset, left=left, top=top: math.exp(self.log_rate(left, offset) - top),
                    0.0,
                    right - left,
                    epsabs=0,
                    epsrel=1e-9,
                    limit=200,
                )[0]
                parts.append(top + math.log(part))
        return np.logaddexp.reduce(parts, initial=-math.inf)

    def log_likelihood(self):
        timeline, options = self.timeline, self.question.options
        events = np.array([time for time in timeline.events.get("E", []) if time > timeline.start])
        end = events[0] if self.question.model.once and len(events) else timeline.end
        if "E" in timeline.counts:
            counts = timeline.counts["E"]
            edges = np.linspace(timeline.start, end, len(counts) + 1)
        elif options.bin_width:
            edges = np.append(np.arange(timeline.start, end, options.bin_width), end)
            counts = np.diff(events.searchsorted(edges, "right"))
        else:
            return sum(map(self.log_rate, events)) - math.exp(self.log_integral(timeline.start, end))
        total, at_risk = 0.0, math.inf if timeline.at_risk is None else timeline.at_risk
        for (low, high), count in zip(itertools.pairwise(edges), counts, strict=True):
            if options.lag == "average":
                log_mean = self.log_integral(low, high)
            else:
                log_mean = math.log(high - low) + self.log_rate(low + PHASES[options.lag] * (high - low))
            log_mean = min(log_mean, math.log(at_risk) if at_risk else -math.inf)
            total += (count * log_mean if count else 0.0) - math.exp(log_mean) - math.lgamma(count + 1)
            at_risk -= count
        return total


def literal(question, values, families=FAMILIES):
    with np.errstate(divide="ignore"):
        return np.array(
            [
                sum(Literal(question, timeline, values, relations).log_likelihood() for timeline in question.timelines)
                for relations in families.relations
            ]
        )
