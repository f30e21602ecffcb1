"""Greville & Buehner (2007) and Gong & Bramley (2023b): from daily deaths, is a treatment harmful or beneficial?"""

from collections.abc import Iterator
from pathlib import Path

from reproduction.agreement import with_ratings
from reproduction.client import Client, Json
from reproduction.figures import Table
from reproduction.studies import link, log_ratio, read_rows, rivals, uniform

EFFECTS = rivals(harmful=[link("treatment", "death")], beneficial=[link("treatment", "death", "preventative")])
EXPECTED_DELAYS = {"finished": 3, "unfinished": 5}
"""In days, by whether people were told that the observation had ended."""


def reproduce(client: Client, folder: Path) -> Iterator[Table]:
    harm = _harm(client, folder, EXPECTED_DELAYS["finished"], 0)
    rows = []
    for experiment, published in {"1": "", "2": "0.94 / 0.97"}.items():
        ratings = read_rows(folder / "human.csv", experiment=experiment)
        agreement = with_ratings(client, [harm[row["stimulus"]] for row in ratings], _means(ratings))
        rows.append((f"Rate; Experiment {experiment}", published, agreement))
    yield Table("Section 4.4.3, bacteria: Pearson / Spearman", rows)


def reproduce_future(client: Client, folder: Path) -> Iterator[Table]:
    ratings = read_rows(folder / "human.csv")
    rows = []
    for days, published in {3: "0.51 / 0.58", 4: ""}.items():
        harm = {}
        for condition in dict.fromkeys(row["condition"] for row in ratings):
            delay = EXPECTED_DELAYS[condition.partition("_")[0]]
            harm[condition] = _harm(client, folder, delay, 0 if condition == "finished_static" else days)
        agreement = with_ratings(client, [harm[row["condition"]][row["stimulus"]] for row in ratings], _means(ratings))
        rows.append((f"Rate; {days} days extrapolated", published, agreement))
    yield Table("Section 4.4.3, future bacteria: Pearson / Spearman", rows)


def _means(ratings: list[Json]) -> list[float]:
    return [float(row["mean_harm"]) for row in ratings]


def _harm(client: Client, folder: Path, delay: float, extrapolate: int) -> dict[str, float]:
    """Each stimulus's log-likelihood ratio of harmful to beneficial."""
    groups: dict[str, dict[str, list[Json]]] = {}
    for row in sorted(read_rows(folder / "counts.csv"), key=lambda row: int(row["day"])):
        groups.setdefault(row["stimulus"], {}).setdefault(row["group"], []).append(row)
    items = [{"id": stimulus, "timelines": list(map(_timeline, its.values()))} for stimulus, its in groups.items()]
    law = {"mean": {"gamma": {"mean": delay, "sd": 6**0.5}}}
    model = {
        "delay": law,
        "peak": uniform(40),
        "background": {"rate": uniform(40)},
        "prevention": law | {"strength": uniform(1), "profile": "pulse"},
    }
    options = {"lag": "end", "extrapolate": extrapolate}
    batch = client.score({"scheme": "rate", "hypotheses": EFFECTS, "model": model, "options": options}, items)
    return {stimulus: log_ratio(result, "harmful", "beneficial") for stimulus, result in batch.results.items()}


def _timeline(days: list[Json]) -> Json:
    return {
        "end": len(days),
        "counts": {"death": [int(day["count"]) for day in days]},
        "at_risk": int(days[0]["size"]),
        "interventions": {"treatment": [0] if days[0]["group"] == "treated" else []},
    }
