"""What is fitted, what it costs, and what comes of it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from causaltime.model.arrays import Floats, Ints

CHANCE = "chance"
RESPONSES = ("softmax", "density")


@dataclass(frozen=True, eq=False)
class Study:
    """A *menu* is the choices that one question offers. A trial has one, or one for each of its parts."""

    models: tuple[str, ...]
    probabilities: Floats
    """[model, choice], menu after menu."""
    menu_starts: Ints
    """Menu m holds the choices from `menu_starts[m]` up to `menu_starts[m + 1]`."""
    menu_trials: Ints
    # One entry for each judgment. Participants and folds are numbered from 0, with no gaps.
    menus: Ints
    choices: Ints
    participants: Ints
    folds: Ints | None
    densities: Floats | None
    response: Literal["softmax", "density"]


class Fit(NamedTuple):
    model: str
    temperature: float | None
    """None where choosing at random fits best."""
    density_slope: float | None
    log_likelihood: float
    bic: float
    cv_log_likelihood: float | None


class Fits(NamedTuple):
    """Each tuple of fits has chance first, then the study's models."""

    overall: tuple[Fit, ...]
    by_participant: tuple[tuple[Fit, ...], ...]


def sittings(study: Study) -> Ints:
    """[judgment]: a number for each participant's go at each trial."""
    trials = study.menu_trials[study.menus]
    return np.unique(study.participants * len(study.menu_trials) + trials, return_inverse=True)[1]


def cost(study: Study) -> float:
    """In work units. Each refit reads all the other judgments of its participant, or of the study."""
    sizes = np.diff(study.menu_starts)[study.menus] + 8.0
    trials = np.bincount(study.participants[np.unique(sittings(study), return_index=True)[1]])
    folds = 0 if study.folds is None else study.folds.max() + 1
    reads = sizes @ (trials[study.participants] + folds + 2)
    passes = 4 if study.response == "softmax" else 50
    return len(study.models) * passes * (500 + 0.005 * float(reads))
