"""Lagnado & Sloman (2006): which computers pass a virus to which?"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from reproduction.agreement import chosen, correlations, fit_of
from reproduction.client import Client, Json
from reproduction.figures import Table
from reproduction.studies import read_rows, uniform

NETWORKS = {"causes": list("ABCD"), "effects": list("BCD")}
PRIORS = {"delay": {"mean": uniform(10)}, "background": "none"}
MODELS: dict[str, Json] = {
    "Event": {"model": PRIORS | {"strength": 0.8, "once": True}},
    # Events lie in the middle of their bins, so lags are whole seconds and none acts within its own bin.
    "Rate": {"scheme": "rate", "model": PRIORS | {"peak": 0.8}, "options": {"bin_width": 1, "lag": "middle"}},
}
THESIS = {"Event": "0.86 / 0.89", "Rate": "0.67 / 0.73"}


def reproduce(client: Client, folder: Path) -> Iterator[Table]:
    shares = {(row["stimulus"], row["link"]): float(row["proportion"]) for row in read_rows(folder / "human.csv")}
    rows = []
    for name, request in MODELS.items():
        results = client.upload(folder, {"hypotheses": NETWORKS, **request}, pool_by=["stimulus"]).results
        links = {
            (stimulus, f"{link['cause']}>{link['effect']}"): [link["generative"], link["none"]]
            for stimulus, result in results.items()
            for link in result["links"]
        }
        beliefs = np.array([links[asked] for asked in shares])
        responses = chosen(beliefs, _fit(client, beliefs, list(shares.values())))
        rows.append((name, THESIS[name], correlations(responses[:, 0], beliefs[:, 0], list(shares.values()))))
    yield Table("Section 4.4.4, virus: Pearson / Spearman", rows)


def _fit(client: Client, beliefs: np.ndarray, shares: list[float]) -> Json:
    """Only the share who endorsed each link is known, and it weighs the two answers."""
    predictions = [
        {"model": "model", "trial": trial, "choice": ["yes", "no"], "probability": belief}
        for trial, belief in enumerate(beliefs.tolist())
    ]
    judgments = [
        {"trial": trial, "choice": choice, "weight": weight}
        for trial, share in enumerate(shares)
        for choice, weight in (("yes", share), ("no", 1 - share))
    ]
    return fit_of(client.ask("fits", {"predictions": predictions, "judgments": judgments}), "model")
