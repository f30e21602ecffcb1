"""The log-likelihood of sets of judgments, with its score (gradient) and information (minus its Hessian).

Set s is the judgments from `spans[s, 0]` up to `spans[s, 1]`, less those of the fold `spans[s, 2]`.
"""

import math

import numpy as np

from causaltime.kernels.compiling import kernel, loop
from causaltime.model.arrays import Floats, Ints

_UNDERFLOW = -700.0
"""Exponentials below this are many times slower, and count for nothing beside the best choice's 1."""


@kernel
def choice_terms(
    offers: tuple[Floats, Floats, Ints, Ints],
    judged: tuple[Ints, Floats, Floats, Floats, Floats],
    folds: Ints,
    spans: Ints,
    points: Floats,
    terms: tuple[Floats, Floats, Floats],
) -> None:
    """A conditional logit. A point is a coefficient for each feature, then the density's share and the lapse rate.

    Utilities are divided by 1 + share * excess. A row of `features` stands for `copies` choices that are alike.
    """
    features, copies, starts, sizes = offers
    menus, chosen, possible, excess, weights = judged
    values, scores, informations = terms
    width = features.shape[1]
    odds = np.empty(len(features))
    score, information = np.empty(width + 2), np.empty((width + 2, width + 2))
    for each in range(len(spans)):
        share, lapse = points[each, width], points[each, width + 1]
        for judgment in range(spans[each, 0], spans[each, 1]):
            if folds[judgment] == spans[each, 2]:
                continue
            first, count = starts[menus[judgment]], starts[menus[judgment] + 1] - starts[menus[judgment]]
            gain = 1 / (1 + share * excess[judgment])
            # Features are measured from the chosen one's, which keeps the score exact when that choice is all but sure.
            top, total = -math.inf, 0.0
            for row in range(count):
                utility = 0.0
                for a in range(width):
                    utility += points[each, a] * (features[first + row, a] - chosen[judgment, a])
                odds[row] = gain * utility
                top = max(top, odds[row])
            for row in range(count):
                lag = odds[row] - top
                odds[row] = copies[first + row] * (1.0 if lag == 0 else math.exp(lag) if lag > _UNDERFLOW else 0.0)
                total += odds[row]
            value, scale = -top - math.log(total), gain / total
            for a in range(width):
                mean = 0.0
                for row in range(count):
                    mean += odds[row] * (features[first + row, a] - chosen[judgment, a])
                score[a] = -mean * scale
                for b in range(a + 1):
                    product = 0.0
                    for row in range(count):
                        lead = features[first + row, a] - chosen[judgment, a]
                        product += odds[row] * lead * (features[first + row, b] - chosen[judgment, b])
                    information[a, b] = product * scale * gain - score[a] * score[b]
            used = width
            if excess[judgment] != 0 or lapse > 0:
                _by_share(score, information, points[each], -excess[judgment] * gain)
                used += 1
            if lapse > 0:
                chance = possible[judgment] * math.exp(value)
                value = _by_lapse(score, information, chance, lapse, 1 / sizes[menus[judgment]])
                used += 1
            weight = weights[judgment]
            values[each] += weight * value
            for a in range(used):
                scores[each, a] += weight * score[a]
                for b in range(a + 1):
                    informations[each, a, b] += weight * information[a, b]


@loop
def _by_share(score: Floats, information: Floats, point: Floats, slope: float) -> None:
    """Add the share's row. `slope` is that of the logarithm of the gain."""
    share = len(score) - 2
    rise, bend = 0.0, 0.0
    for a in range(share):
        pull = 0.0
        for b in range(share):
            pull += information[max(a, b), min(a, b)] * point[b]
        information[share, a] = slope * (pull - score[a])
        rise += point[a] * score[a]
        bend += point[a] * pull
    score[share], information[share, share] = slope * rise, slope**2 * (bend - 2 * rise)


@loop
def _by_lapse(score: Floats, information: Floats, chance: float, lapse: float, guess: float) -> float:
    """Mix the choice's chance with a guess's, and add the lapse rate's row. Returns the log-likelihood."""
    last = len(score) - 1
    mixed = (1 - lapse) * chance + lapse * guess
    meant = (1 - lapse) * chance / mixed
    score[last] = (guess - chance) / mixed
    information[last, last] = score[last] ** 2
    for a in range(last):
        information[last, a] = (chance / mixed + meant * score[last]) * score[a]
        for b in range(a + 1):
            information[a, b] = meant * (information[a, b] - (1 - meant) * score[a] * score[b])
    for a in range(last):
        score[a] *= meant
    return math.log(mixed)


@kernel
def rating_terms(
    judged: tuple[Floats, Floats, Floats, Floats],
    folds: Ints,
    spans: Ints,
    points: Floats,
    terms: tuple[Floats, Floats, Floats],
) -> None:
    """Normal errors about a sum of signed powers, leaving out the constant log(2 pi) / 2.

    A point is a coefficient for each feature, then the intercept, the exponent and the errors' SD.
    """
    features, logs, ratings, weights = judged
    values, scores, informations = terms
    width = features.shape[1]
    power, spread = width + 1, width + 2
    slopes = np.ones(width + 2)
    for each in range(len(spans)):
        exponent, sd = points[each, power], points[each, spread]
        log_sd = math.log(sd)
        for judgment in range(spans[each, 0], spans[each, 1]):
            if folds[judgment] == spans[each, 2]:
                continue
            error, slopes[power], bend = ratings[judgment] - points[each, width], 0.0, 0.0
            for a in range(width):
                log = logs[judgment, a]
                slopes[a] = features[judgment, a] * (1.0 if exponent == 1 else math.exp((exponent - 1) * log))
                part = points[each, a] * slopes[a]
                error -= part
                slopes[power] += part * log
                bend += part * log * log
            weight = weights[judgment] / sd**2
            values[each] -= weight * error**2 / 2 + weights[judgment] * log_sd
            for a in range(spread):
                scores[each, a] += weight * error * slopes[a]
                for b in range(a + 1):
                    informations[each, a, b] += weight * slopes[a] * slopes[b]
            for a in range(width):
                informations[each, power, a] -= weight * error * slopes[a] * logs[judgment, a]
            informations[each, power, power] -= weight * error * bend
            scores[each, spread] += weight * (error**2 - sd**2) / sd
            # The SD's curvature is the expected one. At a peak it is the same, but one noisy rater does not own it.
            informations[each, spread, spread] += 2 * weight
