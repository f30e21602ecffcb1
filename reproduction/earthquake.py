"""Lagnado & Speekenbrink (2010): which of three seismic waves causes earthquakes?"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from reproduction.agreement import correlations
from reproduction.client import Client, Json
from reproduction.figures import Table
from reproduction.studies import by_name, link, read_rows, rivals, uniform

WAVES = rivals(**{f"{wave}>E": [link(wave, "E")] for wave in "ABC"})
PRIORS = {"delay": {"mean": uniform(100)}, "background": {"mean": uniform(100)}}
MODELS: dict[str, Json] = {
    "Event": {"model": PRIORS},
    "Rate": {"scheme": "rate", "model": PRIORS | {"peak": uniform(1)}, "options": {"bin_width": 1, "lag": "start"}},
}


def reproduce(client: Client, folder: Path) -> Iterator[Table]:
    trials, ratings = read_rows(folder / "timelines.csv"), read_rows(folder / "human.csv")
    rows = []
    for name, request in MODELS.items():
        results = client.upload(folder, {"hypotheses": WAVES, **request}).results
        right: dict[str, list[float]] = {}
        for trial in trials:
            belief = by_name(results[trial["timeline"]], "probability")[trial["truth"]]
            right.setdefault(trial["condition"], []).append(belief)
        causes = {condition: float(np.mean(beliefs)) for condition, beliefs in right.items()}
        rows += [(f"{name}; belief in the cause, {condition}", "", f"{causes[condition]:.3f}") for condition in causes]
        beliefs = [
            causes[rating["condition"]] if rating["wave"] == "cause" else (1 - causes[rating["condition"]]) / 2
            for rating in ratings
        ]
        people = [float(rating["mean"]) for rating in ratings]
        rows.append((f"{name}; Pearson / Spearman", "", correlations(beliefs, beliefs, people)))
    yield Table("Section 4.4.1, earthquakes", rows)
