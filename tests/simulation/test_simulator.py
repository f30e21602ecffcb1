"""The simulator against distributions that follow from the generative story."""

import numpy as np
import pytest
from scipy import integrate, stats

from causaltime.model.timeline import Timeline
from causaltime.schemes.likelihood import Values
from causaltime.simulation.agenda import ARRIVAL, FRESH, INTERVENTION, SHUT, STATIONARY, TICK, entries
from causaltime.simulation.episodes import simulate
from causaltime.simulation.timelines import simulate_timelines
from tests.schemes.asking import gamma_links

EPISODES = 20_000
CHAIN = np.array([[0, 1, 0], [0, 0, 1], [0, 0, 0]], np.int8)
UNLINKED = np.zeros((3, 3), np.int8)


def values(mean=1.5, shape=9.0, strength=1.0, window=(3.0, 4.0, 1.0), background=(0.0, 1.0)):
    return Values(gamma_links([[[[mean, shape, strength, *window]]]]), np.array([[background]]))


def run(relations, parameters, parts, end, count=EPISODES, **options):
    agenda = np.concatenate(parts)
    agenda["label"] = np.arange(len(agenda))
    return simulate(relations[None], parameters, agenda[None], end, np.arange(count), **options)


def events(episodes, node):
    return episodes.times[(episodes.nodes == node) & ~episodes.intervened]


def follows(sample, law):
    return stats.kstest(sample, law).pvalue > 1e-5


def near_share(hits, chance):
    return stats.binomtest(hits, EPISODES, chance).pvalue > 1e-5


@pytest.mark.parametrize("shape", [0.2, 1.0, 1.3, 9.0, 1e6])
def test_delays_are_gamma_and_add_up_along_a_chain(shape):
    episodes = run(CHAIN, values(shape=shape, strength=0.8), [entries(INTERVENTION, 0, 0.0)], 1e3)
    for node in (1, 2):
        assert follows(events(episodes, node), stats.gamma(node * shape, scale=1.5 / shape).cdf)
        assert near_share(len(events(episodes, node)), 0.8**node)


def test_links_have_their_own_values():
    links = np.tile(values().links, (1, 3, 1, 3, 1))
    links[0, 2, 0, 1, 1:4] = 7.0, 1e8, 0.5
    episodes = run(CHAIN, Values(links, values().background), [entries(INTERVENTION, 0, 0.0)], 1e3)
    assert follows(events(episodes, 2) - 7.0, stats.gamma(9.0, scale=1.5 / 9.0).cdf)
    assert near_share(len(events(episodes, 2)), 0.5)


@pytest.mark.parametrize("shape", [1.0, 6.0])
def test_a_background_starts_fresh_or_in_equilibrium(shape):
    gap, model = stats.gamma(shape, scale=2.0 / shape), values(background=(0.5, shape))
    fresh, stationary = (run(UNLINKED, model, [entries(kind, 0, 0.0)], 60.0) for kind in (FRESH, STATIONARY))
    assert follows(fresh.times[fresh.starts[:-1]], gap.cdf)
    assert follows(fresh.times[fresh.starts[:-1] + 1] - fresh.times[fresh.starts[:-1]], gap.cdf)
    grid = np.linspace(0, 60, 60_001)
    wait = integrate.cumulative_trapezoid(gap.sf(grid) / 2.0, grid, initial=0)
    assert follows(stationary.times[stationary.starts[:-1]], lambda time: np.interp(time, grid, wait))


def test_a_regular_background_keeps_its_beat_through_a_block():
    parts = [entries(TICK, 0, 1.0), entries(SHUT, 0, 1.5, until=3.5)]
    episodes = run(UNLINKED, values(background=(1.0, 1e8)), parts, 5.5, 1)
    assert episodes.times == pytest.approx([1, 4, 5], abs=1e-2)


def test_windows_open_by_chance_and_swallow_arrivals():
    relations = np.array([[0, 0, 2], [0, 0, 2], [0, 0, 0]], np.int8)
    parts = [entries(INTERVENTION, [0, 1], [0.0, 1.0]), entries(ARRIVAL, 2, 3.0)]
    episodes = run(relations, values(window=(3.0, 4.0, 0.7)), parts, 10.0)
    still_open = stats.gamma(4.0, scale=0.75).sf([3.0, 2.0])
    assert near_share(len(events(episodes, 2)), np.prod(1 - 0.7 * still_open))


def test_a_block_is_open_and_stops_neither_interventions_nor_what_was_sent():
    parts = [entries(SHUT, 1, 1.0, until=9.0), entries(ARRIVAL, 1, [1.0, 2.0, 9.0]), entries(INTERVENTION, 1, 5.0)]
    episodes = run(CHAIN, values(shape=1e8), parts, 20.0, 1)
    assert events(episodes, 1).tolist() == [1.0, 9.0]
    assert events(episodes, 2) == pytest.approx([2.5, 6.5, 10.5], abs=1e-2)


def test_once_ends_a_cycle_and_drops_a_late_intervention():
    episodes = run(1 - np.eye(3, dtype=np.int8), values(), [entries(INTERVENTION, [0, 1], [0.0, 50.0])], 99, once=True)
    assert (np.sort(episodes.nodes.reshape(-1, 3)) == [0, 1, 2]).all()
    assert episodes.intervened.sum() == EPISODES


def test_a_runaway_is_a_true_sample_up_to_the_cap():
    clique, parts = 1 - np.eye(3, dtype=np.int8), [entries(INTERVENTION, 0, 0.0)]
    short, long = (run(clique, values(), parts, 45.0, 1, cap=cap) for cap in (200, 2000))
    assert short.stopped[0] == short.times[-1] < long.stopped[0] < 45
    assert short.times.tolist() == long.times[:200].tolist()
    assert (np.diff(long.times) >= 0).all()


def test_an_added_action_leaves_the_rest_of_the_future_as_it_was():
    model, parts = values(strength=0.7, background=(0.3, 1.0)), [entries(FRESH, [0, 1, 2], 0.0)]
    waiting = run(CHAIN, model, parts, 30.0, 50)
    acting = run(CHAIN, model, [*parts, entries(INTERVENTION, 0, 4.0)], 30.0, 50)
    assert set(waiting.times) < set(acting.times)
    assert 50 < len(acting.times) - len(waiting.times) <= 150


def test_effects_are_strictly_later_than_their_causes():
    episodes = run(CHAIN, values(shape=1e-3), [entries(INTERVENTION, 0, 5.0)], 1e6, 500)
    assert (np.diff(episodes.times.reshape(-1, 3)) > 0).all()


def test_timelines_keep_their_template():
    template = Timeline(
        30.0, 10.0, {"C": np.array([10.0])}, {"C": np.array([10.0, 12.0])}, {"B": np.array([[11.0, 25.0]])}
    )
    model, placed = values(background=(1.0, 4.0)), {"A": np.array([[11.0, 28.0], [13.0, 14.0]])}
    made = simulate_timelines("ABC", CHAIN, model, template, 2, np.random.default_rng(0), "BC", placed)
    for timeline, times in zip(made, placed["A"], strict=True):
        assert timeline.interventions["A"].tolist() == times.tolist() and "A" not in timeline.events
        assert timeline.interventions["C"].tolist() == [10.0, 12.0]
        assert timeline.events["C"][0] == 10.0 < timeline.events["C"][1]
        assert not ((timeline.events["B"] > 11) & (timeline.events["B"] < 25)).any()
