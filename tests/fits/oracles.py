"""Made-up studies, and their likelihoods as a textbook writes them."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

NAMES = ["information", "cost", "waiting"]


def parameters(records, model, **where):
    return {
        (each.parameter, each.feature) if each.feature else each.parameter: each
        for each in records
        if each.model == model and where.items() <= vars(each).items()
    }


def maximum(log_likelihood, starts, bounds=None):
    climbs = [
        minimize(lambda point: -log_likelihood(point), start, bounds=bounds, method="SLSQP", tol=1e-12)
        for start in starts
    ]
    best = min(climbs, key=lambda climb: climb.fun)
    return best.x, -best.fun


def logit(features, chosen, coefficients):
    """Each choice's log-likelihood, from features by [decision, action, feature]."""
    return log_softmax(features @ coefficients, axis=1)[np.arange(len(chosen)), chosen]


def choose(rng, utilities, lapse=0.0):
    chances = (1 - lapse) * softmax(utilities, axis=-1) + lapse / utilities.shape[-1]
    return (chances.cumsum(axis=-1) < rng.random((*utilities.shape[:-1], 1))).sum(axis=-1)


def decisions(rng, count, actions=4):
    features = rng.exponential(size=(count, actions, 3))
    features[:, :, 2] = np.arange(actions) == 0
    return features


def tables(features, chosen, names=NAMES, **columns):
    """The predictions, in one record, and the judgments. Each decision is a trial."""
    count, actions, _ = features.shape
    prediction = {
        "trial": np.arange(count).repeat(actions).tolist(),
        "choice": list(range(actions)) * count,
        "features": {name: features[:, :, column].ravel().tolist() for column, name in enumerate(names)},
    }
    columns = {"trial": range(count), "choice": chosen, **columns}
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    return [prediction], [dict(zip(columns, row, strict=True)) for row in rows]
