"""Maximum likelihood for many sets of judgments at once.

A judgment's temperature is (1 - share + share * density) / precision, with densities scaled to a mean of 1. A share
of 0 is the plain softmax. Given the share, the log-likelihood is concave in the precision.
"""

from typing import NamedTuple

import numpy as np

from causaltime.fits.softmax import Softmax
from causaltime.model.arrays import Floats, Ints

MOST_PRECISION = 1e6
"""Someone who always takes a model's best choice has no finite best precision, and is given this one."""

_SHARES = (0.0, 0.2, 0.5, 0.8, 0.95, 0.995, 1 - 1e-9)
"""Where the search for a share starts. The last stops short of 1, so that a density of 0 has a temperature."""


class Sets(NamedTuple):
    """Sets of judgments, as pairs of a set's number and a judgment's."""

    owners: Ints
    judgments: Ints
    total: int

    def some(self, wanted: Ints) -> "Sets":
        """These distinct sets alone, numbered anew."""
        numbers = np.full(self.total, -1)
        numbers[wanted] = np.arange(len(wanted))
        owners = numbers[self.owners]
        return Sets(owners[owners >= 0], self.judgments[owners >= 0], len(wanted))

    def sum(self, values: Floats) -> Floats:
        return np.bincount(self.owners, values, self.total)  # type: ignore[return-value]


class Best(NamedTuple):
    """[set]"""

    precision: Floats
    share: Floats
    log_likelihood: Floats


class Search:
    def __init__(self, softmax: Softmax, densities: Floats | None) -> None:
        self.softmax = softmax
        self.excess = None if densities is None else densities - 1

    def predicted(self, judgments: Ints, precision: Floats, share: Floats, surest: Floats) -> Floats:
        """The log-likelihoods of judgments that were held out, each at no more than its `surest` precision."""
        return self.softmax.terms(judgments, np.minimum(precision * self._gains(judgments, share), surest))[0]

    def surest(self, sets: Sets, best: Best) -> Floats:
        """[set]: the precision of someone who made half a slip in it; infinite where its fit stays under that anyway.

        A set with no slip is fitted best by a temperature of zero, under which one slip elsewhere would be impossible.
        Half a random choice is the least that so many judgments cannot rule out, as in Jeffreys's rule.
        """
        softmax, sizes = self.softmax, np.maximum(sets.sum(np.ones(len(sets.owners))), 1)
        chosen = sets.sum(softmax.chosen_lags[sets.judgments])
        slip = (chosen - sets.sum(softmax.first_slopes[sets.judgments])) / sizes / 2
        surest = np.full(sets.total, np.inf)
        if len(wanted := np.flatnonzero(((chosen > slip) | (best.share > 0)) & (slip < 0))):
            some, lean = sets.some(wanted), (slip - chosen)[wanted]
            surest[wanted], _ = _best_precisions(softmax, some, np.ones(len(some.owners)), np.ones(some.total), lean)
        return surest

    def best(self, sets: Sets, guess: Floats) -> Best:
        """Fit each set, starting from a guess at its precision."""
        best, slope = self._profile(sets, np.zeros(sets.total), guess)
        if self.excess is None:
            return best
        profiles, slopes = [best], [slope]
        best = Best(*map(np.copy, best))
        for share in _SHARES[1:]:
            profile, slope = self._profile(sets, np.full(sets.total, share), profiles[-1].precision)
            _improve(best, np.arange(sets.total), profile)
            profiles.append(profile)
            slopes.append(slope)
        # Wherever the profile turns from rising to falling there is a peak, and each is climbed.
        for left in range(len(_SHARES) - 1):
            peaked = np.flatnonzero((slopes[left] > 1e-9) & (slopes[left + 1] < 0))
            if len(peaked):
                guess = profiles[left].precision[peaked]
                _improve(best, peaked, self._climb(sets.some(peaked), _SHARES[left : left + 2], guess))
        return best

    def _gains(self, judgments: Ints, share: Floats) -> Floats:
        return np.ones(len(judgments)) if self.excess is None else 1 / (1 + share * self.excess[judgments])

    def _climb(self, sets: Sets, bracket: tuple[float, ...], guess: Floats) -> Best:
        from scipy.optimize.elementwise import find_root  # Slow to import, and only this response needs it.

        def slope(share: Floats, which: Ints) -> Floats:
            profile, slope = self._profile(sets.some(which), share, guess[which])
            guess[which] = profile.precision
            return slope

        tolerances = {"xatol": 1e-5 * (bracket[1] - bracket[0]), "fatol": 1e-8}
        share = find_root(slope, bracket, args=(np.arange(sets.total),), tolerances=tolerances).x
        return self._profile(sets, np.nan_to_num(share, nan=bracket[0]), guess)[0]

    def _profile(self, sets: Sets, share: Floats, guess: Floats) -> tuple[Best, Floats]:
        """The best precision at each share, and the log-likelihood's slope by the share, per unit of precision."""
        owners, judgments, _ = sets
        gains = self._gains(judgments, share[owners])
        precision, terms = _best_precisions(self.softmax, sets, gains, guess)
        slope = sets.sum(-terms[1] * gains**2 * (0 if self.excess is None else self.excess[judgments]))
        return Best(precision, share, sets.sum(terms[0])), slope


def _best_precisions(
    softmax: Softmax, sets: Sets, gains: Floats, guess: Floats, lean: Floats | float = 0.0
) -> tuple[Floats, Floats]:
    """Newton's method inside a shrinking bracket. Gives the precisions, and `Softmax.terms` there.

    `lean` is added to the sum of each set's chosen lags.
    """
    owners, judgments, _ = sets
    hopeless = sets.sum(gains * softmax.first_slopes[judgments]) + lean <= 1e-12
    flawless = sets.sum(softmax.chosen_lags[judgments]) + lean == 0
    precision = np.select([hopeless, flawless, guess == MOST_PRECISION], [0.0, MOST_PRECISION, 1.0], guess)
    low, high = np.zeros(sets.total), np.full(sets.total, MOST_PRECISION)
    moving = ~(hopeless | flawless)
    terms, live = np.empty((3, len(owners))), np.arange(len(owners))
    for attempt in range(200):
        owner, gain = owners[live], gains[live]
        terms[:, live] = fresh = softmax.terms(judgments[live], precision[owner] * gain)
        slope = np.bincount(owner, fresh[1] * gain, sets.total) + lean
        bend = np.bincount(owner, fresh[2] * gain**2, sets.total)
        low, high = np.where(slope > 0, precision, low), np.where(slope > 0, high, precision)
        step = slope / np.maximum(bend, 1e-100)
        moving &= np.minimum(np.abs(step), high - low) > 1e-7 * precision
        if not moving.any():
            break
        # Far from the peak, Newton's steps can overshoot or crawl; halving the bracket's logarithm does neither.
        trusted = (low < precision + step) & (precision + step < high) & (attempt < 8 or attempt % 2 == 0)
        halved = np.where(low > 0, np.sqrt(low * high), np.minimum(high / 4, np.sqrt(high)))
        precision = np.where(moving, np.where(trusted, precision + step, halved), precision)
        live = live[moving[owner]]
    return precision, terms


def _improve(best: Best, which: Ints, found: Best) -> None:
    """A tie keeps the smaller share, so that densities that say nothing give a slope of 0."""
    better = found.log_likelihood > best.log_likelihood[which] + 1e-10
    for kept, new in zip(best, found, strict=True):
        kept[which[better]] = new[better]
