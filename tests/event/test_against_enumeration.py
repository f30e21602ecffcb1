"""Each way of computing a family's likelihood, against Eq. 4.4 listed term by term."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from causaltime.schemes.event.effort import one_estimate, refined
from tests.event import oracle
from tests.event.problems import Problem, random_problem

SWEEP_ONLY = refined(0)._replace(subset_flops=0.0)


def test_the_dense_sum_and_the_sweep_are_exact():
    impossible = 0
    for seed in range(120):
        problem = random_problem(np.random.default_rng(seed))
        expected = pytest.approx(oracle.log_likelihood(*problem.for_oracle()), abs=1e-7, rel=1e-10)
        assert problem.score() == (expected, 0), seed
        assert problem.score_with(SWEEP_ONLY)[0].item() == expected, seed
        impossible += problem.score()[0] == -np.inf
    assert 5 < impossible < 60


def test_a_regular_background_is_exact():
    for seed in range(25):
        problem = random_problem(np.random.default_rng(seed), regular=True, blocks=False)
        assert problem.score() == (pytest.approx(oracle.log_likelihood(*problem.for_oracle()), abs=1e-6), 0), seed


@pytest.mark.parametrize(("shape", "opened"), [(1.3, True), (2, False), (6, True), (40, False)])
def test_ticks_hidden_in_blocks_are_summed_over(shape, opened):
    problem = Problem(12, [1.1, 6.2, 7.0], [5.0], blocks=[[1.5, 4.0], [4.1, 5.8], [8.0, 12.0]])
    problem.background, problem.opened = (0.7, shape), opened
    assert problem.score()[0] == pytest.approx(oracle.log_likelihood(*problem.for_oracle(cells=300)), abs=1e-3)


def test_a_chain_of_far_causes_is_found():
    """The first event's near cause is needed by the last, so every event takes one far out in the tail."""
    problem = Problem(60, [20.5, 21.5, 22.5, 23.5], [1.0, 19.0, 20.0, 21.0], law_a=(1.5, 200.0, 0.9))
    problem.background = (0.0, 1.0)
    expected = oracle.log_likelihood(*problem.for_oracle())
    assert expected < -1500
    assert problem.score() == (pytest.approx(expected, rel=1e-10), 0)


def test_resampling_is_unbiased():
    rng = np.random.default_rng(1)
    problem = Problem(10, rng.uniform(3, 8, 12), rng.uniform(0, 6, 16), law_a=(1.5, 4.0, 0.9))
    exact, error = problem.score()
    assert error == 0
    estimates, _ = problem.score_with(SWEEP_ONLY._replace(exact_states=0, states=4, replicates=1), draws=4000)
    ratios = np.exp(estimates - exact)
    assert ratios.std() > 0.05
    assert abs(ratios.mean() - 1) < 4 * ratios.std() / np.sqrt(len(ratios))


def test_more_live_causes_than_a_word_has_bits():
    """Two events have a closed form, however many causes there are."""
    causes = np.linspace(0.01, 3, 150)
    problem = Problem(4, [3.2, 3.5], causes, law_a=(2.0, 2.0, 0.1), background=(0.0, 1.0))
    law = oracle.gamma(2.0, 2.0)
    idle = 0.9 + 0.1 * law.sf(4 - causes)
    first, second = (0.1 * law.pdf(event - causes) / idle for event in problem.events)
    expected = np.log(idle).sum() + np.log(first.sum() * second.sum() - first @ second)
    assert problem.score_with(SWEEP_ONLY)[0].item() == pytest.approx(expected, abs=1e-9)


def averaged_over_windows(problem, nodes, cells=0):
    """The oracle's likelihood given the windows, integrated over their lengths by Gauss-Legendre."""
    law, strength = oracle.gamma(*problem.window[:2]), problem.window[2]
    roots, weights = np.polynomial.legendre.leggauss(nodes)
    choices = []
    for time in problem.p:
        room = min([event for event in problem.events if event > time] + [problem.end]) - time
        lengths = (roots + 1) / 2 * room
        choices.append([(time, 1 - strength)] * (strength < 1))
        choices[-1] += zip(time + lengths, strength * weights / 2 * room * law.pdf(lengths), strict=True)
        if time >= max(problem.events):
            choices[-1].append((problem.end, strength * law.sf(room)))
    terms = []
    for drawn in itertools.product(*choices):
        ends, chances = zip(*drawn, strict=True)
        windows = list(zip(problem.p, ends, strict=True))
        terms.append(np.log(chances).sum() + oracle.log_likelihood(*problem.for_oracle(windows, cells)))
    return logsumexp(terms)


@pytest.mark.parametrize(
    ("changes", "nodes"),
    [
        ({"p": [2.0], "law_a": (1.5, 9.0, 1.0), "background": (0.0, 1.0)}, 24),
        ({"p": [2.0], "blocks": [[3.5, 4.5]], "window": (2.0, 4.0, 0.6)}, 24),
        ({"p": [2.0, 7.0]}, 10),
        ({"p": [2.0], "background": (0.35, 12.0), "opened": True}, 12),
    ],
)
def test_exact_prevention(changes, nodes):
    problem = Problem(10, [6.2], [1.0, 4.8], **changes)
    estimate, error = problem.score(tolerance=0.001)
    assert 0 < error <= 0.001
    assert estimate == pytest.approx(averaged_over_windows(problem, nodes, 60), abs=0.006)


def test_factorised_prevention_is_exact_when_only_one_factor_feels_the_window():
    exact = Problem(10, [6.2], [1.0], [4.8], [2.0], law_b=(1.5, 9.0, 1.0), background=(0.0, 1.0), opened=True)
    factorised = Problem(**{**vars(exact), "prevention": "factorised"})
    assert factorised.score() == (pytest.approx(averaged_over_windows(exact, 32), abs=0.002), 0)


def test_a_window_far_in_its_tail_is_not_missed():
    """The effect must have been hidden, and only a window some 8 sd too long can have done it."""
    problem = Problem(12, [11.0], [5.0], [9.5], [1.0], law_a=(1.5, 900.0, 1.0), window=(2.0, 36.0, 1.0))
    expected = averaged_over_windows(problem, 150)
    estimate, error = problem.score(tolerance=0.02)
    assert expected < -20
    assert estimate == pytest.approx(expected, abs=0.25) and error < 0.1


def test_a_regular_background_that_fits_badly_is_still_exact():
    """There are too few causes for the events that cannot be ticks, which misleads the guide that prunes."""
    for seed in range(20):
        rng = np.random.default_rng(seed)
        events, causes, shape = rng.uniform(0, 40, 15), rng.uniform(0, 40, 9), rng.choice([100.0, 1000.0])
        problem = Problem(40, events, causes, law_a=(2.0, 100.0, 0.9), background=(0.15, shape), opened=True)
        expected = oracle.by_spent_sets(*problem.for_oracle()[:3], 1 / 0.15, shape)
        assert problem.score() == (pytest.approx(expected, abs=1e-5), 0), seed


def test_a_long_block_hides_many_sharp_ticks():
    """The tick after the block is the 31st, whose time has a gamma law of its own."""
    problem = Problem(31.1, [31.1], [], blocks=[[0.0, 30.9]], background=(1.0, 2500.0), opened=True)
    estimates, _ = problem.score_with(one_estimate(0), draws=2)
    assert estimates == pytest.approx(oracle.gamma(31, 31 * 2500).logpdf(31.1), abs=0.01)


def test_the_factorised_form_does_not_depend_on_a_long_silence():
    short, long = (
        Problem(end, [], [2.0], p=[1.0], law_a=(1.5, 9.0, 1.0), background=(0.0, 1.0), prevention="factorised")
        for end in (30, 5000)
    )
    assert long.score() == pytest.approx(short.score(), abs=1e-6)


@pytest.mark.parametrize("shape", [0.3, 1.0, 1.7])
def test_the_factorised_form_with_a_cause_inside_a_window(shape):
    laws = {"law_a": (1.5, shape, 1.0), "background": (0.0, 1.0), "prevention": "factorised"}
    delay, window = oracle.gamma(1.5, shape), oracle.gamma(2.0, 9.0)
    hidden = delay.expect(lambda lag: window.sf(1.3 + lag), ub=27.7)
    expected = np.log(delay.sf(27.7) + hidden)
    assert Problem(30, [], [2.3], p=[1.0], **laws).score() == (pytest.approx(expected, abs=1e-4), 0)
