"""Simulated recordings with known graphs and the nuisances of real ones. They share no code with the engine.

Each maker takes a generator and gives a `Case`. Lengths, rates, delays and strengths are drawn afresh every time.
"""

from typing import NamedTuple

import numpy as np

GRID = 4000
BOTH = ["generative", "preventative"]


class Case(NamedTuple):
    timelines: list[dict]
    hypotheses: dict
    truth: dict[tuple[str, str], str]
    """The relation of each link that is there."""


def spread(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def poisson(rng, count, end, profile=None):
    """About `count` times, at a rate that follows a profile on an even grid."""
    profile = np.ones(1) if profile is None else profile
    cells = rng.choice(len(profile), rng.poisson(count), p=profile / profile.sum())
    return np.sort((cells + rng.random(len(cells))) * end / len(profile))


def rhythm(rng, cycles=None, phase=0.0):
    cycles = cycles or rng.uniform(4, 40)
    return 1 + rng.uniform(0.6, 1.0) * np.sin(2 * np.pi * (cycles * np.linspace(0, 1, GRID) + phase))


def drift(rng):
    knots = rng.standard_normal(int(spread(rng, 3, 30)))
    return np.exp(rng.uniform(0.6, 1.2) * np.interp(np.linspace(0, len(knots) - 1, GRID), range(len(knots)), knots))


def bursts(rng, times, scale):
    """Each event begets more, for ever fewer generations."""
    generations, fertility = [times], rng.uniform(0.3, 0.7)
    while len(generations[-1]):
        parents = generations[-1].repeat(rng.poisson(fertility, len(generations[-1])))
        generations.append(parents + rng.exponential(scale, len(parents)))
    return np.sort(np.concatenate(generations))


def effects(rng, causes, mean, strength, law=None):
    """At most one effect of each cause, after a gamma, uniform or lognormal delay."""
    working, law = causes[rng.random(len(causes)) < strength], law or rng.choice(["gamma", "uniform", "lognormal"])
    size, shape, half = len(working), spread(rng, 1, 50), rng.uniform(0.2, 1)
    lags = {
        "gamma": rng.gamma(shape, 1 / shape, size),
        "uniform": rng.uniform(1 - half, 1 + half, size),
        "lognormal": rng.lognormal(0, half * 0.6, size),
        "fixed": np.ones(size),
    }
    return working + mean * lags[law]


def timeline(end, events, interventions=None, step=0.001):
    def recorded(series):
        ticks = {node: np.floor(np.sort(times[times < end]) / step + 1e-6) for node, times in series.items()}
        return {node: np.round(times[times > 0] * step, 9).tolist() for node, times in ticks.items()}

    return {"start": 0, "end": end, "events": recorded(events), "interventions": recorded(interventions or {})}


def three_nodes(links=(), shared=None, bursty=False, coarse=False):
    def make(rng):
        end, count = round(spread(rng, 300, 5000)), spread(rng, 80, 600)
        gap, profile = end / count, shared(rng) if shared else None
        events = {}
        for node in "ABC":
            parents = [cause for cause, effect in links if effect == node]
            events[node] = poisson(rng, count * (0.4 if parents else 1) * (0.5 if bursty else 1), end, profile)
            for cause in parents:
                mean = gap * (rng.uniform(0.03, 0.08) if coarse else spread(rng, 0.02, 0.35))
                events[node] = np.append(events[node], effects(rng, events[cause], mean, rng.uniform(0.5, 0.9)))
            if bursty:
                events[node] = bursts(rng, events[node], gap * spread(rng, 0.01, 0.1))
        made = timeline(end, events, step=round(gap / 8, 2) if coarse else 0.001)
        return Case([made], {"nodes": list("ABC")}, dict.fromkeys(links, "generative"))

    return make


def free_operant(instant):
    def make(rng):
        end, count = round(spread(rng, 60, 300)), spread(rng, 25, 100)
        presses = {node: np.round(poisson(rng, count, end), 3) for node in "AC"}
        caused = effects(
            rng, presses["A"], 0 if instant else round(rng.uniform(0.5, 4), 1), rng.uniform(0.5, 0.9), "fixed"
        )
        made = timeline(end, {"B": np.append(caused, poisson(rng, count / 5, end))}, presses)
        return Case([made], {"causes": ["A", "C"], "effects": ["B"]}, {("A", "B"): "generative"})

    return make


def prevention(rng):
    """A raises C, and B shuts it for a while; or B does nothing."""
    end, count = round(spread(rng, 300, 3000)), spread(rng, 100, 300)
    gap, events = end / count, {node: poisson(rng, count, end) for node in "AB"}
    due = np.append(poisson(rng, 2 * count, end), effects(rng, events["A"], gap * spread(rng, 0.03, 0.3), 0.7))
    truth = {("A", "C"): "generative"}
    if rng.random() < 0.7:
        opens = events["B"][rng.random(len(events["B"])) < rng.uniform(0.7, 1.2)]
        closes = opens + rng.gamma(8, gap * rng.uniform(0.2, 0.6) / 8, len(opens))
        due = due[~((due[:, np.newaxis] > opens) & (due[:, np.newaxis] < closes)).any(axis=1)]
        truth["B", "C"] = "preventative"
    hypotheses = {"nodes": list("ABC"), "relations": BOTH}
    return Case([timeline(end, events | {"C": due})], hypotheses, truth)


def short_timelines(rng):
    """Many brief sessions, some busier than others, in which C is blocked for a while."""
    count, end, mean, timelines = int(spread(rng, 30, 200)), 20, spread(rng, 0.2, 2), []
    for level in rng.gamma(2, 1.5, count):
        events = {node: poisson(rng, level, end) for node in "ABC"}
        events["B"] = np.append(events["B"], effects(rng, events["A"], mean, 0.5, "fixed") + rng.normal(0, mean / 5))
        shut = np.sort(rng.integers(0, end, 2)) + np.array([0, 1])
        events["C"] = events["C"][(events["C"] < shut[0]) | (events["C"] > shut[1])]
        timelines.append(timeline(end, events) | {"blocks": {"C": [shut.tolist()]}})
    return Case(timelines, {"nodes": list("ABC")}, {("A", "B"): "generative"})


def pacemaker(rng):
    """A fires at nearly even gaps, so its effect B foretells its next event."""
    count, gap = int(spread(rng, 80, 500)), spread(rng, 1, 20)
    shape, end = spread(rng, 10, 200), round(count * gap)
    events = {"A": rng.gamma(shape, gap / shape, 2 * count).cumsum(), "C": poisson(rng, count, end)}
    events["B"] = np.append(poisson(rng, count / 3, end), effects(rng, events["A"], gap * rng.uniform(0.05, 0.3), 0.8))
    return Case([timeline(end, events)], {"nodes": list("ABC")}, {("A", "B"): "generative"})


def shifted_rhythm(rng):
    end, count, cycles = round(spread(rng, 300, 5000)), spread(rng, 150, 800), rng.uniform(6, 60)
    events = {node: poisson(rng, count, end, rhythm(rng, cycles, rng.random())) for node in "ABC"}
    return Case([timeline(end, events)], {"nodes": list("ABC")}, {})


def compound(rng):
    """A raises C, but not when B comes with it, as B does about half of the time. C is otherwise nearly silent."""
    end, count = round(spread(rng, 300, 3000)), spread(rng, 100, 300)
    gap, causes = end / count, poisson(rng, count, end)
    paired, mean = rng.random(len(causes)) < 0.5, gap * spread(rng, 0.03, 0.1)
    events = {"A": causes, "B": causes[paired] + rng.normal(0, mean / 10, paired.sum())}
    events["C"] = np.append(poisson(rng, count / 10, end), effects(rng, causes[~paired], mean, 0.9, "lognormal"))
    hypotheses = {"causes": ["A", "B"], "effects": ["C"], "relations": BOTH}
    return Case([timeline(end, events)], hypotheses, {AC: "generative", BC: "preventative"})


def feedback(rng):
    """A raises B, which shuts A for a while."""
    end, count = round(spread(rng, 300, 3000)), spread(rng, 300, 700)
    gap, fired, shutting = end / count, [], poisson(rng, count / 10, end).tolist()
    for time in poisson(rng, count, end):
        if not any(0 < time - opened < gap for opened in shutting):
            fired.append(time)
            shutting += [time + rng.gamma(8, gap / 80)] * (rng.random() < 0.6)
    made = timeline(end, {"A": np.array(fired), "B": np.array(shutting)})
    return Case([made], {"nodes": list("AB"), "relations": BOTH}, {AB: "generative", ("B", "A"): "preventative"})


def timed_jobs(design, link=False):
    """A and B keep one schedule, each with its own jitter and skipped turns. With `link`, A also raises C."""

    def make(rng):
        period, count = spread(rng, 5, 3600), int(spread(rng, 100 if link else 30, 500))
        turns, jitter, end = np.arange(count), period * spread(rng, 1e-4, 0.03), round(period * count)
        events = {"C": poisson(rng, count / 3, end)}
        for node in "AB":
            due = {
                "once a turn": turns + rng.random(),
                "twice a turn": np.append(turns + rng.random(), turns + rng.random()),
                "two periods": turns[:: 1 if node == "A" else rng.integers(2, 5)] + rng.random(),
                "weekdays": turns[turns % 7 < 5] + rng.random(),
                "office hours": poisson(rng, 3 * count, count, np.tile(np.arange(10) < 3, count)),
                "trials": turns + rng.uniform(0.1, 0.9),
            }[design]
            due = due[rng.random(len(due)) < rng.uniform(0.6, 0.85 if link else 1.4)] * period
            events[node] = np.append(
                due + rng.normal(0, jitter, len(due)), poisson(rng, count * rng.choice([0, 0.2]), end)
            )
        if link:
            events["C"] = np.append(events["C"], effects(rng, events["A"], period * spread(rng, 0.005, 0.1), 0.7))
        spans = [(turn * period, round(period, 3)) for turn in turns] if design == "trials" else [(0, end)]
        made = [timeline(length, {node: times - start for node, times in events.items()}) for start, length in spans]
        return Case(made, {"nodes": list("ABC")}, {AC: "generative"} if link else {})

    return make


def network(rng, nodes=None, count=None, parents=None):
    """A random acyclic graph with links of every strength, and any mixture of bursts, drift, hidden drive and ties."""
    nodes, count = nodes or int(rng.integers(3, 8)), count or spread(rng, 30, 300)
    names, end = [f"n{number:02}" for number in rng.permutation(nodes)], round(spread(rng, 300, 5000))
    gap, density = end / count, 2 * (parents or rng.uniform(0.3, 1.5)) / (nodes - 1)
    profiles = [[None, drift(rng), rhythm(rng)][rng.integers(3)] for _ in range(1 + (rng.random() < 0.3))]
    hidden = poisson(rng, count * 0.3 * (rng.random() < 0.3), end)
    bursty, jitter, events, truth = rng.random() < 0.5, gap * spread(rng, 0.01, 0.3), {}, {}
    for node in names:
        times = [poisson(rng, count * spread(rng, 0.3, 1.5), end, profiles[rng.integers(len(profiles))])]
        times.append(effects(rng, hidden, 0, rng.random()))
        times[-1] += rng.exponential(jitter, len(times[-1]))
        for cause in events:
            if rng.random() < density:
                times.append(effects(rng, events[cause], gap * spread(rng, 0.01, 0.5), spread(rng, 0.08, 0.9)))
                truth[cause, node] = "generative"
        events[node] = np.concatenate(times)
        if bursty and rng.random() < 0.6:
            events[node] = bursts(rng, events[node], gap * spread(rng, 0.01, 0.2))
    step = float(f"{gap * spread(rng, 0.02, 0.15):.1g}") if rng.random() < 0.3 else 0.001
    return Case([timeline(end, events, step=step)], {"nodes": sorted(names)}, truth)


AB, AC, BC = ("A", "B"), ("A", "C"), ("B", "C")
KINDS = {
    "shared rhythm": three_nodes(shared=rhythm),
    "link in a rhythm": three_nodes([AB], shared=rhythm),
    "shared drift": three_nodes(shared=drift),
    "bursts": three_nodes(bursty=True),
    "link in bursts": three_nodes([BC], bursty=True),
    "unequal fork": three_nodes([AB, AC]),
    "unequal chain": three_nodes([AB, BC]),
    "coarse clock": three_nodes([AB], coarse=True),
    "fixed delay": free_operant(instant=False),
    "no delay": free_operant(instant=True),
    "rhythm out of phase": shifted_rhythm,
    "pacemaker": pacemaker,
    "short timelines": short_timelines,
    "prevention": prevention,
}
SCHEDULES = ("once a turn", "twice a turn", "two periods", "weekdays", "office hours", "trials")
