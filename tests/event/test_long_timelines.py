"""Pruning, cutting and error bars, where enumeration is out of reach."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.special import logsumexp

from causaltime.schemes.event.effort import first_look, refined
from causaltime.schemes.event.families import CUTS, STRETCH
from causaltime.schemes.likelihood import pick
from tests.event import crowds, oracle
from tests.event.problems import Problem, random_problem


def story(seed, end, background=(0.2, 1.0), strength=1.0, preventers=0.15):
    """A generates E and P prevents it, played out by hand."""
    rng = np.random.default_rng(seed)
    causes, opens = rng.uniform(0, end, int(0.2 * end)), rng.uniform(0, end, int(preventers * end))
    closes, (rate, shape) = opens + rng.gamma(36, 3 / 36, len(opens)), background
    arrivals = (causes + rng.gamma(9, 1.5 / 9, len(causes)))[rng.random(len(causes)) < strength]
    arrivals = np.concatenate([arrivals, rng.gamma(shape, 1 / rate / shape, end).cumsum()])
    events = [time for time in arrivals if time < end and not ((opens < time) & (time < closes)).any()]
    laws = {"law_a": (1.5, 9.0, strength), "window": (3.0, 36.0, 1.0), "background": background}
    return Problem(end, events, causes, p=opens, opened=True, **laws)


def test_the_sweep_agrees_with_the_dense_sum_on_larger_problems():
    for seed in range(150):
        problem = random_problem(np.random.default_rng(seed), most=13)
        (swept,), (error,) = problem.score_with(refined(0)._replace(subset_flops=0.0))
        assert swept == pytest.approx(problem.score()[0], abs=1e-7 + 5 * error, rel=1e-9), seed


def test_a_nearly_memoryless_renewal_is_poisson():
    poisson = story(0, 400, strength=0.8, preventers=0)
    poisson.blocks = [[time, time + 1e-3] for time in (50.0, 300.0)]
    renewal = Problem(**{**vars(poisson), "background": (0.2, 1 + 1e-9)})
    assert renewal.score()[0] == pytest.approx(poisson.score()[0], abs=1e-5)


@pytest.mark.parametrize("background", [(0.2, 1.0), (0.2, 100.0)])
def test_stretches_add_up_to_the_whole(background):
    problem = story(1, 300, background)
    (whole,), (whole_error,) = problem.score_with(refined(4))
    cut, error = problem.score(tolerance=0.01)
    assert problem.score_with(refined(0))[1] > 0.01 >= error
    assert cut == pytest.approx(whole, abs=4 * np.hypot(error, whole_error))


@pytest.mark.parametrize(
    "problem",
    [
        story(2, 20),
        story(3, 600),
        story(4, 60, (0.2, 100.0)),
        Problem(12, np.linspace(3, 11, 40), np.linspace(0, 10, 60), law_a=(1.5, 3.0, 0.7)),
    ],
    ids=["short", "long", "regular", "dense"],
)
def test_standard_errors_match_the_spread_over_seeds(problem):
    estimates, errors = np.array([problem.score(tolerance=0.03, seed=seed) for seed in range(24)]).T
    assert 0.55 < estimates.std(ddof=1) / np.sqrt(np.mean(errors**2)) < 1.7


def test_a_hopeless_tangle_is_not_computed_but_is_bounded():
    """With strength 1 and too few events, causes queue up, and any of hundreds could explain each event."""
    problem = story(5, 6000, preventers=0)
    problem.b, problem.law_b = np.linspace(1, 5999, 3000), problem.law_a
    (score,), (error,) = problem.score_with(first_look(1))
    problem.b = []
    assert error == np.inf and score + 100 < problem.score()[0]


@pytest.mark.parametrize("rate", [0.0, 1e-6])
def test_a_long_run_of_sure_effects_is_exact(rate):
    """Causes come in threes, too far apart to mix, so the whole is the product of its parts."""
    rng = np.random.default_rng(6)
    causes, laws = np.array([1.0, 1.4, 2.9]), {"law_a": (1.5, 9.0, 1.0), "background": (rate, 1.0)}
    events = causes + rng.gamma(9, 1.5 / 9, (700, 3))
    parts = sum(Problem(20, some, causes, **laws).score()[0] for some in events)
    shifts = 20 * np.arange(len(events))[:, np.newaxis]
    whole = Problem(20 * len(events), (events + shifts).ravel(), (causes + shifts).ravel(), **laws)
    assert whole.score() == (pytest.approx(parts, abs=1e-5), 0)


TICKS, LATER = np.arange(5, 100, 5.0), np.arange(20, 220, 10.0)


@pytest.mark.parametrize(
    "problem",
    [
        Problem(97, TICKS, TICKS - 1.5, law_a=(1.5, 25.0, 0.9), background=(0.2, 625.0), opened=True),
        Problem(230, [1, 2, 3, 4, 5.5, *LATER + 3], [5, *LATER], blocks=[[6, 12]], law_a=(3.0, 100.0, 1.0)),
    ],
    ids=["a tick that a cause could explain", "an effect lost in a later block"],
)
def test_cuts_change_nothing(problem):
    scorer, rng = problem.scheme().scorer, np.random.default_rng(0)
    whole, (detail,) = scorer.run(problem.families, problem.values(), refined(0)._replace(subset_flops=0.0), rng, CUTS)
    spans = np.array([(0, *span) for span in pairwise([0, *detail.outcome.cuts, np.inf])], STRETCH)
    each = pick(problem.families, problem.values(), np.zeros(len(spans), int))
    parts, _ = scorer.run(*each, refined(0), rng, stretches=spans)
    assert len(spans) > 2
    assert parts.totals([0]).computed().log_likelihood.item() == pytest.approx(
        whole.computed().log_likelihood.item(), abs=1e-6
    )


@pytest.mark.parametrize(("rate", "strength"), [(0.2, 0.8), (1e-4, 0.3), (0.0, 0.8), (0.1, 1.0)])
def test_bands_agree_with_the_sweep_on_long_timelines(rate, strength):
    problem = story(7, 1500, (rate or 1e-9, 1.0), strength, preventers=0)
    problem.background, problem.b = (rate, 1.0), np.arange(3, 1500, 11.0)
    (swept,), (error,) = problem.score_with(refined(0)._replace(subset_flops=0.0))
    assert error == 0
    assert problem.score() == (pytest.approx(swept, abs=1e-7), 0)


def test_narrowed_bands_are_within_their_error_of_the_exact_sum():
    times, events = crowds.story(np.random.default_rng(0), 40, 1.5, 2, 0.9, 0.01, 45)
    problem = Problem(45, events, times, law_a=(1.5, 2.0, 0.9), background=(0.01, 1.0))
    (estimate,), (error,) = problem.score_with(refined(0)._replace(exact_states=0, subset_flops=1.0, narrowing=1e-3))
    assert 0 < error < 0.02
    assert estimate == pytest.approx(crowds.log_likelihood(times, events, 1.5, 2, 0.9, 0.01, 45), abs=error)


def test_a_better_explanation_far_in_a_windows_tail_is_found_by_every_seed():
    """Three effects are either very late, or hidden by one window that is 10 sd too long, which is likelier."""
    laws = {"law_a": (1.5, 9.0, 1.0), "window": (3.0, 36.0, 1.0), "background": (0.2, 1.0)}
    problem = Problem(20, [12.6], [6.7, 7.8, 7.9], p=[0.6], opened=True, **laws)
    estimates, errors = np.array([problem.score(tolerance=0.02, seed=seed) for seed in range(16)]).T
    lengths = np.arange(5.02, 12, 0.04)
    blocked = [Problem(**vars(problem) | {"p": [], "blocks": [[0.6, 0.6 + length]]}).score()[0] for length in lengths]
    expected = logsumexp(blocked + oracle.gamma(3, 36).logpdf(lengths), b=0.04)
    assert errors.max() <= 0.02 and estimates == pytest.approx(expected, abs=0.06)
