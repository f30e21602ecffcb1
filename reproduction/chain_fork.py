"""Bramley, Gerstenberg, Mayrhofer & Lagnado (2018): A, B and C always come in that order. Chain or fork?"""

from collections.abc import Iterator
from pathlib import Path

from reproduction.agreement import RATED, fit_of, rating_figures
from reproduction.client import Client, Json
from reproduction.figures import Table
from reproduction.studies import link, read_rows, rivals, uniform

DEVICES = rivals(chain=[link("A", "B"), link("B", "C")], fork=[link("A", "B"), link("A", "C")])
PRIORS = {"delay": {"mean": uniform(10)}, "background": "none", "sharing": "per_link"}
MODELS: dict[str, Json] = {
    "Event": {"model": PRIORS | {"strength": 1, "once": True}},
    "Rate": {"scheme": "rate", "model": PRIORS | {"peak": 1 / 0.3}, "options": {"bin_width": 0.3, "lag": "end"}},
}
THESIS = {"Event": "0.68 / 0.73", "Rate": "0.81 / 0.79"}


def reproduce(client: Client, folder: Path) -> Iterator[Table]:
    predictions = []
    for name, request in MODELS.items():
        batch = client.upload(folder, {"hypotheses": DEVICES, **request}, pool_by=["stimulus"])
        predictions.append({"model": name, "batch": batch.id, "over": "structures", "scale": "log_odds"})
    judgments = [
        {"trial": row["stimulus"], "part": "chain", "rating": float(row["mean_chain_percent"])}
        for row in read_rows(folder / "human.csv")
    ]
    fits = client.ask("fits", {"predictions": predictions, "judgments": judgments, **RATED})
    rows = [(name, THESIS[name], rating_figures(fit_of(fits, name))) for name in MODELS]
    yield Table("Section 4.4.4, chain or fork: Pearson / Spearman", rows)
