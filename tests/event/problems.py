"""Small problems for the event scheme, stated once for both the engine and the oracle."""

from dataclasses import dataclass, field, replace

import numpy as np

from causaltime import Gamma, Model, Prevention
from causaltime.kernels.work import Meter
from causaltime.model.hypotheses import Graphs
from causaltime.model.question import Options
from causaltime.model.timeline import Timeline
from causaltime.schemes.event.scheme import EventScheme
from causaltime.schemes.likelihood import Families, Values
from tests.event import oracle
from tests.schemes.asking import asked, gamma_links


@dataclass
class Problem:
    """A and B generate E, and P prevents it. Laws are (mean, shape, strength); the background is (rate, shape)."""

    end: float
    events: list
    a: list
    b: list = field(default_factory=list)
    p: list = field(default_factory=list)
    blocks: list = field(default_factory=list)
    law_a: tuple = (1.5, 9.0, 0.9)
    law_b: tuple = (1.5, 9.0, 0.9)
    window: tuple = (2.0, 9.0, 1.0)
    background: tuple = (0.2, 1.0)
    opened: bool = False
    prevention: str = "exact"

    families = Families(np.array([2]), np.array([[1, 1, 0, 2]], np.int8))

    def timeline(self):
        def series(**times):
            return {node: np.sort(np.array(part, float)) for node, part in times.items() if len(part)}

        events = series(E=[0.0] * self.opened + list(self.events))
        blocks = {"E": np.array(self.blocks, float)} if self.blocks else {}
        return Timeline(self.end, 0.0, events, series(A=self.a, B=self.b, P=self.p), blocks)

    def scheme(self):
        unused = Gamma(1.0, shape=1.0)
        model, options = Model(unused, 1.0, "none", Prevention(unused)), Options(prevention=self.prevention)
        question = asked((self.timeline(),), Graphs(causes=("A", "B", "P"), effects=("E",)), model)
        return EventScheme(replace(question, options=options), Meter())

    def values(self, draws=1):
        links = [[*law, *self.window] for law in (self.law_a, self.law_b, self.law_a, self.law_a)]
        return Values(
            gamma_links(np.tile(np.array(links, float), (draws, 1, 1, 1))),
            np.tile(self.background, (draws, 1, 1)) * 1.0,
        )

    def score(self, tolerance=0.01, seed=0):
        scheme, rng = self.scheme(), np.random.default_rng(seed)
        scheme.score(self.families, self.values(), np.inf, rng)
        scores = scheme.score(self.families, self.values(), tolerance, rng).computed()
        return scores.log_likelihood.item(), scores.error.item()

    def score_with(self, effort, seed=0, draws=1):
        scores, _ = self.scheme().scorer.run(self.families, self.values(draws), effort, np.random.default_rng(seed))
        return scores[:, 0].bounded()[:2]

    def for_oracle(self, windows=(), cells=400):
        parents = ((self.a, self.law_a), (self.b, self.law_b))
        causes = [(time, oracle.gamma(*law[:2]), law[2]) for times, law in parents for time in times]
        rate, shape = self.background
        background = oracle.poisson(rate) if shape == 1 else oracle.regular(1 / rate, shape, self.opened, cells)
        return causes, sorted(self.events), self.end, [*self.blocks, *windows], background


def random_problem(rng, regular=False, blocks=True, most=4):
    """Times are rounded so that ties occur, and laws run from very wide to very narrow."""
    end, digits = 10.0, rng.choice([0, 1, 3])

    def times(count):
        return sorted(np.round(rng.uniform(0.6, end, count), digits))

    def law():
        return rng.uniform(0.3, 4), rng.choice([0.5, 1, 3, 30, 300]), rng.choice([0.3, 0.9, 1.0])

    edges = np.sort(rng.uniform(0, end, 2 * rng.integers(3) * blocks)).reshape(-1, 2).tolist()
    events = [t for t in times(rng.integers(most + 1)) if not any(low < t < high for low, high in edges)]
    background = (rng.uniform(0.2, 1), rng.choice([1.5, 4, 30])) if regular else (rng.choice([0, 0, 0.01, 0.5]), 1.0)
    problem = Problem(end, events, times(rng.integers(most + 1)), times(rng.integers(most)), blocks=edges)
    problem.law_a, problem.law_b, problem.background, problem.opened = law(), law(), background, rng.random() < 0.5
    return problem
