"""Learning with no model: whether it is right, calibrated and quick, beside ADM4 (pip install tick numpydoc six).

    python -m benchmarks.learning [verdicts] [lookalikes] [calibration] [speed] [size] [FOLDER ...]

A folder holds a recording with a known graph: events.csv (timeline, node, time), timelines.csv (timeline, start, end)
and truth.csv (cause, effect). With `--plot FILE`, the calibration curve is drawn there.
"""

import csv
import itertools
import os
import resource
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import causaltime as ct
from benchmarks import recordings
from benchmarks.devices import median_ms

EACH_KIND, NETWORKS = 10, 400
BINS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1.01)


def learned(case, scheme="rate", **options):
    """The links, and the processor time that they took."""
    timelines, began = [ct.Timeline(**each) for each in case.timelines], time.process_time()
    links = ct.posterior(timelines, ct.Graphs(**case.hypotheses), None, scheme, top=1, **options).links
    return links, time.process_time() - began


def called(links):
    kinds = ("generative", "preventative")
    return {(link.cause, link.effect): kind for link in links for kind in kinds if getattr(link, kind) > 0.5}


def verdicts():
    for scheme in ("rate", "event"):
        right, seconds = {}, []
        for number, (kind, make) in enumerate(recordings.KINDS.items()):
            cases = [make(np.random.default_rng([1, number, each])) for each in range(EACH_KIND)]
            answers = [learned(case, scheme) for case in cases]
            right[kind] = sum(called(links) == case.truth for (links, _), case in zip(answers, cases, strict=True))
            seconds += [spent for _, spent in answers] if kind != "prevention" else []
        missed = ", ".join(f"{kind} {EACH_KIND - count}" for kind, count in right.items() if count < EACH_KIND)
        print(f"{scheme}: {sum(right.values())} of {EACH_KIND * len(right)} wholly right; missed: {missed or 'none'}")
        print(f"{scheme}: median {np.median(seconds):.3f} s, slowest {max(seconds):.2f} s", flush=True)


def lookalikes(schemes=("rate", "event")):
    """What can pass for a link, beside the real thing: a shared schedule, and any graph with preventers allowed."""
    preventers = {"compound": recordings.compound, "feedback": recordings.feedback}
    for name, makers, allowed in (
        ("on one schedule, no link", [recordings.timed_jobs(each) for each in recordings.SCHEDULES], {}),
        ("on one schedule, a link", [recordings.timed_jobs(each, True) for each in recordings.SCHEDULES], {}),
        ("preventers allowed", (recordings.KINDS | preventers).values(), {"relations": recordings.BOTH}),
    ):
        cases = [make(np.random.default_rng([3, kind, each])) for kind, make in enumerate(makers) for each in range(4)]
        for scheme in schemes:
            false, true = [], []
            for case in cases:
                for link in learned(case._replace(hypotheses=case.hypotheses | allowed), scheme)[0]:
                    for kind in recordings.BOTH:
                        (true if case.truth.get((link.cause, link.effect)) == kind else false).append(
                            getattr(link, kind)
                        )
            print(
                f"{name}, {scheme}, {len(cases)} recordings: {sum(each > 0.5 for each in true)} of {len(true)} links "
                f"found; {sum(each > 0.5 for each in false)} false above 0.5, the likeliest at {max(false):.3f}",
                flush=True,
            )


def calibration(plot=None):
    rows = []
    for number in range(NETWORKS):
        case = recordings.network(np.random.default_rng([2, number]))
        rows += [(link.generative, (link.cause, link.effect) in case.truth) for link in learned(case)[0]]
    chances, truths = np.array(rows).T
    bins = [(chances >= low) & (chances < high) for low, high in itertools.pairwise(BINS)]
    curve = np.array([(chances[each].mean(), truths[each].mean(), each.sum()) for each in bins])
    for (low, high), (given, true, count) in zip(itertools.pairwise(BINS), curve, strict=True):
        print(f"{low:g} to {min(high, 1):g}: {count:.0f} links given {given:.3f}, of which {true:.3f} were true")
    if plot:
        draw(*curve.T, plot)


def draw(given, true, counts, path):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(4.2, 4), layout="constrained").subplots()
    axes.plot([0, 1], [0, 1], color="0.7")
    axes.errorbar(given, true, 2 * np.sqrt(true * (1 - true) / counts), marker="o")
    axes.set(xlabel="Chance given to a link", ylabel="Share that were true (± 2 standard errors)")
    axes.figure.savefig(path, dpi=110)


def speed():
    trial, space = ct.Timeline(12, 0, {"lamp": [2.4, 7.7]}, {"switch": [1, 6]}), ct.Graphs(["switch", "lamp"])
    print(f"the README's request: {median_ms(lambda: ct.posterior(trial, space), 21):.1f} ms (target 20)")


def size():
    """The start of one recording of 64 nodes, with whatever bursts, drift and hidden drive its seed gives it."""
    case = recordings.network(np.random.default_rng(1), nodes=64, count=10_000, parents=2.0)
    series = {node: np.array(times) for node, times in case.timelines.pop()["events"].items()}
    for events in (100_000, 1_000_000):
        end = np.sort(np.concatenate(list(series.values())))[events]
        timeline = {"start": 0, "end": end, "events": {node: times[times < end] for node, times in series.items()}}
        links, seconds = learned(case._replace(timelines=[timeline]))
        found = called(links).keys()
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"64 nodes, {events:,} events: {seconds:.1f} s and {memory:.2f} GB; {len(found & case.truth.keys())} of "
            f"{len(case.truth)} links found, and {len(found - case.truth.keys())} false",
            flush=True,
        )


def read(folder):
    def rows(name):
        with open(folder / f"{name}.csv", encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    spans = {
        row["timeline"]: {"start": float(row["start"]), "end": float(row["end"]), "events": {}}
        for row in rows("timelines")
    }
    for row in rows("events"):
        spans[row["timeline"]]["events"].setdefault(row["node"], []).append(float(row["time"]))
    nodes = sorted({node for each in spans.values() for node in each["events"]})
    truth = {(row["cause"], row["effect"]): "generative" for row in rows("truth")}
    return recordings.Case(list(spans.values()), {"nodes": nodes}, truth)


def rotated(case, rng):
    """Each series turned round its timeline by a whole number of time units, which keeps it on the clock."""

    def turned(times, start, end):
        return start + (np.array(times) - start + rng.integers(end - start)) % (end - start)

    timelines = [
        each | {"events": {node: turned(times, each["start"], each["end"]) for node, times in each["events"].items()}}
        for each in case.timelines
    ]
    return case._replace(timelines=timelines, truth={})


def average_precision(scores, truths):
    hits = np.array(truths)[np.argsort(scores, kind="stable")[::-1]]
    return (hits.cumsum() / np.arange(1, len(hits) + 1))[hits].mean()


def by_adm4(case):
    """One fit at tick's defaults, for each of a ladder of decays. Gives the best AUPRC, and the time of that fit."""
    from tick.hawkes import HawkesADM4

    nodes, results = case.hypotheses["nodes"], []
    events = [
        [np.sort(each["events"].get(node, np.empty(0))) - each["start"] for node in nodes] for each in case.timelines
    ]
    ends, pairs = (
        np.array([each["end"] - each["start"] for each in case.timelines]),
        list(itertools.permutations(range(len(nodes)), 2)),
    )
    for decay in 10.0 ** np.arange(-3, 4):
        began, fitted = time.process_time(), HawkesADM4(decay)
        fitted.fit(events, ends)
        truths = [(nodes[cause], nodes[effect]) in case.truth for cause, effect in pairs]
        results.append(
            (
                average_precision([fitted.adjacency[effect, cause] for cause, effect in pairs], truths),
                time.process_time() - began,
            )
        )
    return max(results)


def recording(folder):
    case, rows = read(folder), []
    for seed in range(5):
        links, seconds = learned(case, seed=seed)
        found, truths = called(links).keys(), [(link.cause, link.effect) in case.truth for link in links]
        f1 = 2 * len(found & case.truth.keys()) / (len(found) + len(case.truth))
        sure = [true for link, true in zip(links, truths, strict=True) if link.generative > 0.99]
        rows.append((f1, average_precision([link.log_odds for link in links], truths), np.mean(sure), seconds))
    (f1, area, sure, seconds), spreads = np.mean(rows, axis=0), np.std(rows, axis=0, ddof=1)
    print(f"{folder.name}: F1 {f1:.2f} (sd {spreads[0]:.2f}), AUPRC {area:.2f} (sd {spreads[1]:.2f}), {seconds:.2f} s")
    print(f"{folder.name}: {sure:.0%} of the links above 0.99 are in the known graph")
    nulls = [learned(rotated(case, np.random.default_rng(seed)))[0] for seed in range(3)]
    print(f"{folder.name}, rotated: {sum(len(called(each)) for each in nulls)} of {sum(map(len, nulls))} links called")
    if find_spec("tick"):
        area, theirs = by_adm4(case)
        print(
            f"{folder.name}, ADM4: AUPRC {area:.2f}, {theirs:.2f} s; we take {seconds / theirs:.1f} times that",
            flush=True,
        )


def main(arguments=()):
    arguments = list(arguments)
    plot = arguments.pop(arguments.index("--plot") + 1) if "--plot" in arguments else None
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(cores := os.sched_getaffinity(0))})
    parts = {"speed": speed, "verdicts": verdicts, "lookalikes": lookalikes}
    parts |= {"calibration": lambda: calibration(plot), "size": size}
    ct.posterior(ct.Timeline(3, 0, {"A": [1], "B": [2]}), ct.Graphs(["A", "B"]))
    for name in [each for each in arguments if each != "--plot"] or parts:
        parts.get(name, lambda name=name: recording(Path(name)))()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cores)


if __name__ == "__main__":
    main(sys.argv[1:])
