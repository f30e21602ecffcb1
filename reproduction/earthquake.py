"""Lagnado & Speekenbrink (2010): which of three seismic waves causes earthquakes?"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import sem

from reproduction.client import Client, Json
from reproduction.figures import Table
from reproduction.studies import link, log_ratio, read_rows, rivals, uniform

WAVES = {f"{wave}>E": [link(wave, "E")] for wave in "ABC"}
PRIORS = {"delay": {"mean": uniform(100)}, "background": {"mean": uniform(100)}}
MODELS: dict[str, Json] = {
    "Event": {"model": PRIORS},
    "Rate": {"scheme": "rate", "model": PRIORS | {"peak": uniform(1)}, "options": {"bin_width": 1, "lag": "start"}},
}


def reproduce(client: Client, folder: Path) -> Iterator[Table]:
    """Posteriors are all but 1 here, so conditions are compared by the cause's lead in log-likelihood."""
    trials = read_rows(folder / "timelines.csv")
    ratings = {row["condition"]: row["mean"] for row in read_rows(folder / "human.csv", wave="cause")}
    rows = []
    for name, request in MODELS.items():
        results = client.upload(folder, {"hypotheses": rivals(**WAVES), **request}).results
        leads = np.array([_lead(results[trial["timeline"]], trial["truth"]) for trial in trials])
        rows.append((f"{name}; trials in which the cause leads", "", f"{np.sum(leads > 0)} of {len(leads)}"))
        for condition, rating in ratings.items():
            its = leads[[trial["condition"] == condition for trial in trials]]
            rows.append((f"{name}; {condition}", f"people: {rating}", f"{its.mean():.1f} ± {sem(its):.1f}"))
    yield Table("Section 4.4.1, earthquakes: log-likelihood ratio of the cause to the better lure, ± SE", rows)


def _lead(result: Json, truth: str) -> float:
    return min(log_ratio(result, truth, lure) for lure in WAVES if lure != truth)
