"""Equation 4.4 as it is written: every assignment listed, with SciPy's distributions."""

import itertools

import numpy as np
from scipy import integrate, stats
from scipy.special import logsumexp


def gamma(mean, shape):
    return stats.gamma(shape, scale=mean / shape)


def log_survival(law, lag):
    """SciPy's underflows far out, where the density relative to its value at the lag is easily integrated."""
    if (near := law.logsf(lag)) > -600:
        return near
    shape, scale = law.args[0], law.kwds["scale"]
    rest, _ = integrate.quad(lambda x: np.exp((shape - 1) * np.log1p(x * scale / lag) - x), 0, np.inf)
    return law.logpdf(lag) + np.log(rest * scale)


def merged(spans, end):
    joined = []
    for low, high in sorted((low, min(high, end)) for low, high in spans if low < min(high, end)):
        if joined and low <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], high)
        else:
            joined.append([low, high])
    return joined


def poisson(rate):
    def log_background(ticks, hidden, end):
        if rate == 0:
            return -np.inf if ticks else 0.0
        return len(ticks) * np.log(rate) - rate * (end - sum(high - low for low, high in hidden))

    return log_background


def regular(mean, shape, opened, cells=400):
    """Hidden ticks on a fine midpoint grid, solved as one linear system for each gap."""
    law, known = gamma(mean, shape), {}

    def log_gap(origin, target, hidden, last):
        stationary = origin is None and not opened
        origin = origin or 0.0
        first = (lambda lag: law.sf(lag) / mean) if stationary else law.pdf
        lag = target - origin
        if last:
            direct = np.log(integrate.quad(law.sf, lag, np.inf, epsabs=0)[0] / mean) if stationary else law.logsf(lag)
        else:
            direct = law.logsf(lag) - np.log(mean) if stationary else law.logpdf(lag)
        inside = [np.linspace(low, high, cells + 1) for low, high in hidden if origin <= low and high <= target]
        if not inside:
            return direct
        low, high = np.concatenate([e[:-1] for e in inside]), np.concatenate([e[1:] for e in inside])
        middle = (low + high) / 2
        hops = law.cdf(high[:, None] - middle) - law.cdf(low[:, None] - middle)
        ticks = np.linalg.solve(np.eye(len(middle)) - hops, first(middle - origin) * (high - low))
        with np.errstate(divide="ignore"):
            return np.logaddexp(direct, np.log(ticks @ (law.sf if last else law.pdf)(target - middle)))

    def log_background(ticks, hidden, end):
        total = 0.0
        for number, gap in enumerate(zip([None, *ticks], [*ticks, end], strict=True)):
            key = (gap, number == len(ticks), str(hidden))
            if key not in known:
                known[key] = log_gap(*gap, hidden, number == len(ticks))
            total += known[key]
        return total

    return log_background


def assignments(causes, events, end, hidden, log_background):
    """Each assignment, as every event's cause or None, with its log weight. A cause is (time, delay law, strength)."""
    hidden = merged(hidden, end)
    causes = [cause for cause in causes if cause[0] < end]
    with np.errstate(divide="ignore"):
        log_idle, log_pair = [], []
        for time, law, strength in causes:
            lost = [
                logsumexp([log_survival(law, low - time), log_survival(law, high - time)], b=[1, -1])
                if low - time > law.mean()
                else np.log(law.cdf(high - time) - law.cdf(low - time))
                for low, high in hidden
            ]
            unseen = logsumexp([log_survival(law, end - time), *lost])
            log_idle.append(np.logaddexp(np.log1p(-strength), np.log(strength) + unseen))
            log_pair.append(np.log(strength) + law.logpdf(np.array(events) - time))
    choices = [[None, *(c for c, cause in enumerate(causes) if cause[0] < event)] for event in events]
    for chosen in itertools.product(*choices):
        spent = [c for c in chosen if c is not None]
        if len(set(spent)) == len(spent):
            weight = sum(log_pair[c][e] for e, c in enumerate(chosen) if c is not None)
            weight += sum(log_idle[c] for c in range(len(causes)) if c not in spent)
            ticks = [event for event, c in zip(events, chosen, strict=True) if c is None]
            yield chosen, weight + log_background(ticks, hidden, end)


def log_likelihood(*problem):
    weights = np.array([weight for _, weight in assignments(*problem)])
    return logsumexp(weights) if weights.max() > -np.inf else -np.inf


def by_spent_sets(causes, events, end, mean, shape):
    """The same sum for an opened regular background and no hidden time, over every (last tick, set of spent causes)."""
    gap, sets, ticks = gamma(mean, shape), np.arange(1 << len(causes)), np.array([0, *events])
    table = np.full((len(ticks), len(sets)), -np.inf)
    table[0, 0] = 0
    for number, event in enumerate(events):
        after = np.full_like(table, -np.inf)
        after[number + 1] = np.logaddexp.reduce(table[: number + 1] + gap.logpdf(event - ticks[: number + 1, None]))
        for bit, (time, law, strength) in enumerate(causes):
            free = sets[sets >> bit & 1 == 0]
            spending = table[:, free] + np.log(strength) + law.logpdf(event - time)
            after[:, free | 1 << bit] = np.logaddexp(after[:, free | 1 << bit], spending)
        table = after
    for bit, (time, law, strength) in enumerate(causes):
        table[:, sets >> bit & 1 == 0] += np.log(1 - strength + strength * law.sf(end - time))
    return logsumexp(table + [[log_survival(gap, end - tick)] for tick in ticks])
