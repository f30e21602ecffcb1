"""Section 4.3: short, predictable and expected delays are each better evidence of a link. Simulated; needs no data."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import sem

from reproduction.client import Client, Json
from reproduction.figures import Table
from reproduction.studies import link, log_ratio, rivals, uniform

END, BASE_EVENTS, STIMULI = 300, 3, 30


class Learner(NamedTuple):
    scheme: str
    causes: int
    """How often it sees each cause fire."""
    model: Json


LEARNERS = Learner("event", 5, {}), Learner("rate", 10, {"peak": uniform(1)})


def reproduce(client: Client) -> Iterator[Table]:
    rows = []
    for learner in LEARNERS:
        by_mean = [_support(client, learner, mean, 1) for mean in (10, 20, 30)]
        by_spread = [_support(client, learner, 20, spread) for spread in (1, 5, 9)]
        by_prior = [_preference(client, learner, expected) for expected in (10, 20)]
        name = learner.scheme.capitalize()
        rows += [
            (f"{name}; delays of 10, 20, 30 ± 1", "falls", _trend(by_mean)),
            (f"{name}; delays of 20 ± 1, 5, 9", "falls", _trend(by_spread)),
            (f"{name}; short cause over long, expecting 10, 20", "above 0, then below by less", _trend(by_prior)),
        ]
    yield Table("Section 4.3: mean log-likelihood ratios (last less first ± its standard error)", rows)


def _trend(ratios: list[np.ndarray]) -> str:
    """Conditions share their seeds, so the difference is paired."""
    change = ratios[-1] - ratios[0]
    return f"{', '.join(f'{each.mean():.1f}' for each in ratios)} ({change.mean():.1f} ± {sem(change):.1f})"


def _support(client: Client, learner: Learner, mean: float, spread: float) -> np.ndarray:
    """For a link over none."""
    stimuli = _simulate(client, {"C": learner.causes, "E": BASE_EVENTS}, mean, spread, seed=1)
    timelines = [_as_seen(stimulus) for stimulus in stimuli]
    return _log_ratios(client, learner, timelines, {"linked": [link("C", "E")], "unlinked": []}, uniform(END))


def _preference(client: Client, learner: Learner, expected: float) -> np.ndarray:
    """For the cause with the short delay over that with the long one, when both act."""
    short = _simulate(client, {"short": learner.causes, "E": BASE_EVENTS}, 10, 1, seed=2)
    long = _simulate(client, {"long": learner.causes}, 20, 1, seed=3)
    timelines = [_as_seen(*both) for both in zip(short, long, strict=True)]
    structures = {cause: [link(cause, "E")] for cause in ("short", "long")}
    return _log_ratios(client, learner, timelines, structures, {"gamma": {"mean": expected, "sd": 1}})


def _simulate(client: Client, counts: dict[str, int], mean: float, spread: float, seed: int) -> list[Json]:
    """Delays are uniform over mean ± spread, as in the thesis. The learner still takes them to be gamma."""
    delay = {"law": "uniform", "low": mean - spread, "high": mean + spread}
    request = {
        "structure": {"links": [link(cause, "E") for cause in counts if cause != "E"]},
        "model": {"delay": delay, "strength": 1, "background": "none"},
        "timeline": {"end": END},
        "random_interventions": {"counts": counts},
        "count": STIMULI,
        "options": {"seed": seed},
    }
    return client.ask("simulate", request)["timelines"]


def _as_seen(*stimuli: Json) -> Json:
    """One timeline of them all. Base events are a fixed number, so they were placed as interventions on E."""
    effects = [time for each in stimuli for kind in ("events", "interventions") for time in each[kind].get("E", [])]
    causes = {node: times for each in stimuli for node, times in each["interventions"].items() if node != "E"}
    return {"start": 0, "end": END, "events": {"E": effects}, "interventions": causes}


def _log_ratios(client: Client, learner: Learner, timelines: list[Json], structures: Json, mean: Json) -> np.ndarray:
    """Of the first structure to the second, given this prior on the delay's mean."""
    model = learner.model | {"delay": {"mean": mean}, "background": {"mean": uniform(END)}}
    defaults = {"scheme": learner.scheme, "hypotheses": rivals(**structures), "model": model}
    batch = client.score(defaults, [{"id": index, "timelines": [each]} for index, each in enumerate(timelines)])
    return np.array([log_ratio(result, *structures) for result in batch.results.values()])
