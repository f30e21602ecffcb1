"""Dense problems with an exact answer: with an Erlang delay, how many effects are in each stage is all the state."""

import numpy as np


def story(rng, causes, mean, stages, strength, rate, end):
    """One cause a unit of time, on average."""
    times = np.sort(rng.uniform(0, causes, causes))
    effects = (times + rng.gamma(stages, mean / stages, causes))[rng.random(causes) < strength]
    events = np.sort(np.concatenate([effects, rng.uniform(0, end, rng.poisson(rate * end))]))
    return times, events[events < end]


def log_likelihood(causes, events, mean, stages, strength, rate, end):
    speed, size = stages / mean, int(2.5 * mean / stages + 30)
    counts, chances, total, now = np.arange(size), np.zeros((size,) * stages), -rate * end, 0.0
    chances[(0,) * stages] = 1
    for time, kind in sorted([*((t, "cause") for t in causes), *((t, "event") for t in events), (end, "end")]):
        fading = np.exp(-speed * (time - now) * (counts if stages == 1 else counts[:, None] + counts))
        term = chances = chances * fading
        for moved in range(1, size if stages == 2 else 0):
            term = np.pad(term[1:, :-1] * counts[1:, None] * speed * (time - now) / moved, ((0, 1), (1, 0)))
            chances = chances + term
            if term.sum() < 1e-15 * chances.sum():
                break
        before, now = chances, time
        if kind == "cause":
            chances = (1 - strength) * before
            chances[1:] += strength * before[:-1]
        elif kind == "event":
            chances = rate * before
            chances[..., :-1] += before[..., 1:] * counts[1:] * speed
        total, chances = total + np.log(chances.sum()), chances / chances.sum()
    return total
