"""Small questions that between them load or compile every kernel of a posterior, so that no caller waits for one."""

from dataclasses import replace
from typing import Any

import numpy as np

from causaltime.inference.admission import ask
from causaltime.inference.posterior import posterior
from causaltime.inference.solving import named
from causaltime.inference.spaces.space import space_of
from causaltime.kernels.work import Meter
from causaltime.model.hypotheses import Graphs
from causaltime.model.laws import Gamma, Poisson
from causaltime.model.parameters import Model, Prevention
from causaltime.model.priors import UniformPrior
from causaltime.model.question import Options
from causaltime.model.timeline import Timeline

_LAW = Gamma(1.5, 0.5)
_MODEL = Model(_LAW, 0.9, Poisson(rate=0.1), Prevention(_LAW))
_TRIAL = Timeline(12, 0, {"E": [0, 2.4, 5.6, 8.3]}, {"A": [1, 4, 7], "B": [2, 9]})
_BOTH = Graphs(causes=["A", "B"], effects=["E"], relations=["generative", "preventative"])
_PAIR = Graphs(["A", "E"])


def _ask(scheme: str, options: Options, timeline: Timeline = _TRIAL, space: Graphs = _BOTH, **changes: Any) -> None:
    posterior(ask([timeline], space, replace(_MODEL, **changes), options, scheme), Meter())


def _plain() -> None:
    _ask("event", Options(), Timeline(12, 0, {"E": [2.4, 7.7]}, {"A": [1, 6]}), _PAIR)


def _event() -> None:
    _ask("event", Options(at=(5.0,), attribution=True))
    _ask("event", Options(), strength=1.0)


def _learned() -> None:
    _ask("event", Options(attribution=True, check=True), delay=None, background=None)


def _rate() -> None:
    _ask("rate", Options(at=(5.0,)), background="none")


def _unknowns() -> None:
    tied = Timeline(12, 0, {"A": [1, 4], "E": [1, 5]})
    _ask("rate", Options(tolerance=1.0, resolution=1.0), tied, _PAIR, strength=UniformPrior(0, 1))


def _summary() -> None:
    _ask("summary", Options(simulations=100))


def _crowds() -> None:
    crowded = Timeline(40, 0, {"E": np.linspace(5, 35, 60)}, {"A": np.linspace(0, 30, 70)})
    _ask("event", Options(at=(1.0,)), crowded, _PAIR, delay=Gamma(10, 8))
    named("causaltime.schemes.event.crowds:warm_up")()


def _spaces() -> None:
    space = space_of(_BOTH)
    space.sample(np.zeros((1, space.size)), np.zeros(1, np.int64), np.random.default_rng(0))
    space.log_sides(np.zeros((1, space.size)), np.zeros(1))
    space.restricted(np.arange(space.size))


STEPS = (_plain, _event, _learned, _rate, _summary, _unknowns, _spaces, _crowds)
"""Processes share these out in order. After the first, which a new service answers from, the slowest come soonest."""
