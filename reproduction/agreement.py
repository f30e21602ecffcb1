"""How well a model agrees with people. Correlations are written as Pearson's / Spearman's (Section 4.4.1)."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from scipy.stats import pearsonr, spearmanr

from reproduction.client import Client, Json

RATED = {"response": "signed_power"}


def correlations(responses: ArrayLike, beliefs: ArrayLike, people: ArrayLike) -> str:
    """Of shares of choices. Pearson's takes the model's fitted responses, and Spearman's its beliefs as they are."""
    responses, beliefs, people = map(np.ravel, (responses, beliefs, people))
    return f"{pearsonr(responses, people).statistic:.2f} / {spearmanr(beliefs, people).statistic:.2f}"


def with_ratings(client: Client, log_ratios: Sequence[float], ratings: Sequence[float]) -> str:
    """A log-likelihood ratio x becomes the rating sign(x) |x|^p, with p fitted."""
    request = {
        "predictions": [{"model": "model", "trial": trial, "value": value} for trial, value in enumerate(log_ratios)],
        "judgments": [{"trial": trial, "rating": rating} for trial, rating in enumerate(ratings)],
    }
    return rating_figures(fit_of(client.ask("fits", request | RATED), "model"))


def rating_figures(fit: Json) -> str:
    return f"{fit['pearson']:.2f} / {fit['spearman']:.2f}"


def chosen(beliefs: ArrayLike, fit: Json) -> np.ndarray:
    """The chance of each choice, along the last axis, under a fitted softmax."""
    return softmax(np.asarray(beliefs) / (fit["temperature"] or np.inf), axis=-1)


def cell_means(cells: Sequence[Hashable], *tables: np.ndarray) -> list[np.ndarray]:
    """Each table's rows, averaged within cells: the points of a scatter plot."""
    members = [[row for row, its in enumerate(cells) if its == cell] for cell in dict.fromkeys(cells)]
    return [np.array([table[rows].mean(axis=0) for rows in members]) for table in tables]


def fit_of(fits: Json, model: str) -> Json:
    return next(fit for fit in fits["models"] if fit["model"] == model)


def fit_figures(fit: Json) -> str:
    """CV, BIC and whichever parameters were fitted, in the order of the thesis's tables."""
    parameters = [f"{fit[name]:.2f}" for name in ("density_slope", "temperature") if fit.get(name) is not None]
    return " / ".join([f"{fit['cv_log_likelihood']:.0f}", f"{fit['bic']:.0f}", *parameters])


def best_fitted(fits: Json, model: str) -> tuple[int, int]:
    """How many participants this model fits best, by CV and by BIC."""
    own = [fit for fit in fits["participants"] if fit["model"] == model]
    return sum(fit["best_by_cv"] for fit in own), sum(fit["best_by_bic"] for fit in own)
