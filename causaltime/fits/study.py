"""What is fitted, and what it costs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causaltime.model.arrays import Floats, Ints

CHANCE = "chance"
CHOICE_RESPONSES = ("softmax", "density", "power", "logit")
RATING_RESPONSES = ("linear", "signed_power")
RESPONSES = CHOICE_RESPONSES + RATING_RESPONSES
SIGNS = {"+": (0.0, math.inf), "-": (-math.inf, 0.0), "any": (-math.inf, math.inf)}
MOST_FIT_WORK = 300e6

SHARES = (0.0, 0.5, 0.95, 1 - 1e-9)
"""Where searches start, for the parameters that can give a likelihood several peaks. This one is the share of the
temperature that is due to density. It stops short of 1, so that a density of 0 has a temperature."""
LAPSES = (0.01, 0.5)
EXPONENTS = (0.02, 0.5, 1.5, 5.0)
SHARPENINGS = (0.2, 4.0, 16.0, 100.0, 1000.0)
"""A lapse rate can excuse the slips of a far surer chooser, so the search starts again from multiples of the best."""


class Feature(NamedTuple):
    """Names a number for each choice: a model's probabilities, say, at one value of its parameter."""

    name: str
    grid: float | None


class Candidate(NamedTuple):
    """A model with its response, at one value of its grid if it has one."""

    model: str
    grid: float | None
    response: str
    lapse: bool
    features: tuple[Feature, ...]
    signs: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Study:
    """A *menu* is the choices that one question offers. A question that is answered by a rating has a menu of one."""

    candidates: tuple[Candidate, ...]
    """Model after model, each in the order of its grid."""
    features: dict[Feature, Floats]
    """[choice], menu after menu."""
    menu_starts: Ints
    """Menu m holds the choices from `menu_starts[m]` up to `menu_starts[m + 1]`."""
    menu_trials: Ints
    participant_names: list[str | int]
    # One entry for each judgment, in order of participant. Participants and folds are numbered from 0, with no gaps.
    menus: Ints
    choices: Ints
    participants: Ints
    weights: Floats
    ratings: Floats | None
    folds: Ints | None
    densities: Floats | None


def sittings(study: Study) -> Ints:
    """[judgment]: a number for each participant's go at each trial."""
    trials = study.menu_trials[study.menus]
    return np.unique(study.participants * len(study.menu_trials) + trials, return_inverse=True)[1]


def cost(study: Study) -> float:
    """In work units. Each refit reads all the other judgments of its participant, or of the study."""
    sizes = np.diff(study.menu_starts)[study.menus] + 4.0
    trials = np.bincount(study.participants[np.unique(sittings(study), return_index=True)[1]])
    folds = 0 if study.folds is None else study.folds.max() + 1
    reads = float(sizes @ (trials[study.participants] + folds + 6))
    return sum(
        _climbs(candidate) * (2000 + 4.0 * trials.sum() + 0.008 * (1 + len(candidate.features)) * reads)
        for candidate in study.candidates
    )


def _climbs(candidate: Candidate) -> int:
    """From each of several starts there are two: one with the start held, and one with it free. Lapses slow both."""
    starts = {"density": len(SHARES), "signed_power": len(EXPONENTS)}.get(candidate.response, 1)
    if candidate.lapse:
        return 4 * (starts * len(LAPSES) + len(SHARPENINGS))
    return 1 if starts == 1 else 2 * starts
