"""Bramley, Gerstenberg, Mayrhofer & Lagnado (2018): A, B and C always come in that order. Chain or fork?"""

from collections.abc import Iterator
from pathlib import Path

from reproduction.agreement import with_ratings
from reproduction.client import Client, Json
from reproduction.figures import Table
from reproduction.studies import link, log_ratio, read_rows, rivals, uniform

DEVICES = rivals(chain=[link("A", "B"), link("B", "C")], fork=[link("A", "B"), link("A", "C")])
PRIORS = {"delay": {"mean": uniform(10)}, "background": "none", "sharing": "per_link"}
MODELS: dict[str, Json] = {
    "Event": {"model": PRIORS | {"strength": 1, "once": True}},
    "Rate": {"scheme": "rate", "model": PRIORS | {"peak": 1 / 0.3}, "options": {"bin_width": 0.3, "lag": "end"}},
}
THESIS = {"Event": "0.68 / 0.73", "Rate": "0.81 / 0.79"}


def reproduce(client: Client, folder: Path) -> Iterator[Table]:
    ratings = {row["stimulus"]: float(row["mean_chain_percent"]) for row in read_rows(folder / "human.csv")}
    rows = []
    for name, request in MODELS.items():
        results = client.upload(folder, {"hypotheses": DEVICES, **request}, pool_by=["stimulus"]).results
        ratios = [log_ratio(results[stimulus], "chain", "fork") for stimulus in ratings]
        rows.append((name, THESIS[name], with_ratings(ratios, list(ratings.values()))))
    yield Table("Section 4.4.4, chain or fork: Pearson / Spearman", rows)
