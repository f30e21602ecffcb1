"""Gong, Gerstenberg, Mayrhofer & Bramley (2023), Experiment 1: people probe a device, then draw its graph."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np

from reproduction.agreement import best_fitted, cell_means, chosen, correlations, fit_figures, fit_of
from reproduction.client import Batch, Client, Json
from reproduction.figures import Table
from reproduction.studies import read_rows

WAYS = ("none", "forward", "backward", "both")
VARY: dict[str, dict[str, Json]] = {
    "nodes": {str(count): {"hypotheses": {"nodes": list("ABCD"[:count])}} for count in (3, 4)},
    "delays": {
        "reliable": {"model": {"delay": {"mean": 1.5, "shape": 200}}},
        "unreliable": {"model": {"delay": {"mean": 1.5, "shape": 5}}},
    },
}
MODELS: dict[str, Json] = {
    "Event": {"model": {"strength": 0.9, "background": "none"}, "options": {"pairs": True}},
    "Rate": {
        "scheme": "rate",
        "model": {"peak": 0.9 / 0.5, "background": "none"},
        "options": {"pairs": True, "bin_width": 0.5, "lag": "start"},
    },
}

THESIS_ACCURACIES = {"reliable": "97 ± 7", "unreliable": "94 ± 12", "acyclic": "93 ± 11", "cyclic": "98 ± 8"}
THESIS_FITS = {
    "Random": ("-5215 / 10430", "9 (16)"),
    "IO": ("-4151 / 8259 / 0.62", "28 (26)"),
    "IO/N": ("-4045 / 8057 / 0.78 / 0.32", "37 (32)"),
}
THESIS_CORRELATIONS = {
    "Event": {"acyclic": "0.92 / 0.63", "cyclic": "0.83 / 0.46"},
    "Rate": {"acyclic": "0.89 / 0.53", "cyclic": "0.84 / 0.71"},
}


def reproduce(client: Client, folder: Path) -> Iterator[Table]:
    trials = [row | {"loops": loops(row["truth"])} for row in read_rows(folder / "timelines.csv", experiment="1")]
    batches = {
        name: client.upload(folder, request, where={"experiment": "1"}, vary=VARY) for name, request in MODELS.items()
    }
    judgments = _judgments(folder, trials)
    yield Table("Section 6.2.2: the ideal observer's accuracy, % ± SD", list(_accuracies(batches["Event"], trials)))
    yield from _table_6_2(client, batches["Event"], judgments)
    rows = [row for name, batch in batches.items() for row in _correlations(client, name, batch, trials, judgments)]
    yield Table("Section 4.4.2, active learning: Pearson / Spearman", rows)


def judgment_noise(client: Client, folder: Path, experiment: str) -> Json:
    """The fit of IO/N, whose temperature rises with the density of events."""
    batch = client.upload(folder, MODELS["Event"], where={"experiment": experiment}, vary=VARY)
    judgments = _judgments(folder, read_rows(folder / "timelines.csv", experiment=experiment))
    return fit_of(_fit(client, "IO/N", batch, judgments, response="density"), "IO/N")


def logs(folder: Path) -> dict[str, list[Json]]:
    """Each trial's rows of events."""
    by_trial = defaultdict(list)
    for row in read_rows(folder / "events.csv"):
        by_trial[row["timeline"]].append(row)
    return by_trial


def activations(log: list[Json]) -> list[float]:
    """When the learner activated a node, in order."""
    return sorted(float(row["time"]) for row in log if row["kind"] == "intervention")


def density(log: list[Json], end: float) -> float:
    return sum("block" not in row["kind"] for row in log) / end


def _judgments(folder: Path, trials: list[Json]) -> list[Json]:
    by_trial = logs(folder)
    return [
        {
            "participant": trial["participant"],
            "trial": trial["timeline"],
            "choice": trial["judgment"],
            "fold": trial["device"],
            "density": density(by_trial[trial["timeline"]], float(trial["end"])),
        }
        for trial in trials
    ]


def loops(graph: str) -> str:
    order: TopologicalSorter[str] = TopologicalSorter()
    for link in graph.split():
        order.add(*link.split(">"))
    try:
        order.prepare()
    except CycleError:
        return "cyclic"
    return "acyclic"


def way_in(graph: str, pair: Json) -> str:
    links, first, second = graph.split(), pair["first"], pair["second"]
    return WAYS[(f"{first}>{second}" in links) + 2 * (f"{second}>{first}" in links)]


def _accuracies(batch: Batch, trials: list[Json]) -> Iterator[tuple[str, str, str]]:
    """A trial's accuracy is the posterior probability of the truth about a pair of nodes, averaged over pairs."""
    results = batch.results
    for condition, published in THESIS_ACCURACIES.items():
        scores = [
            100 * np.mean([pair[way_in(trial["truth"], pair)] for pair in results[trial["timeline"]]["pairs"]])
            for trial in trials
            if condition in (trial["delays"], trial["loops"])
        ]
        yield condition, published, f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}"


def _fit(client: Client, name: str, batch: Batch, judgments: list[Json], **more: object) -> Json:
    predictions = [{"model": name, "batch": batch.id, "over": "pairs"}]
    return client.ask("fits", {"predictions": predictions, "judgments": judgments, **more})


def _table_6_2(client: Client, batch: Batch, judgments: list[Json]) -> Iterator[Table]:
    models = [{"model": "IO"}, {"model": "IO/N", "features": "IO", "response": "density"}]
    fits = _fit(client, "IO", batch, judgments, models=models)
    overall, individual = [], []
    for name, (figures, counts) in THESIS_FITS.items():
        model = "chance" if name == "Random" else name
        overall.append((name, figures, fit_figures(fit_of(fits, model))))
        individual.append((name, counts, "{} ({})".format(*best_fitted(fits, model))))
    yield Table("Table 6.2, Experiment 1: CV / BIC / density slope / temperature", overall)
    yield Table("Table 6.2, Experiment 1: people best fitted, by CV (by BIC)", individual)


def _correlations(
    client: Client, name: str, batch: Batch, trials: list[Json], judgments: list[Json]
) -> Iterator[tuple[str, str, str]]:
    """A point is the share of one of the four verdicts on one pair of nodes of one device."""
    results = {line["id"]: line["result"] for line in batch.lines if "result" in line}
    fit = fit_of(_fit(client, name, batch, [judgment for judgment in judgments if judgment["trial"] in results]), name)
    for group, published in THESIS_CORRELATIONS[name].items():
        scored = [trial for trial in trials if trial["loops"] == group and trial["timeline"] in results]
        asked = [(trial, pair) for trial in scored for pair in results[trial["timeline"]]["pairs"]]
        beliefs = np.array([[pair[way] for way in WAYS] for _, pair in asked])
        people = np.array([[way == way_in(trial["judgment"], pair) for way in WAYS] for trial, pair in asked])
        cells = [(trial["device"], pair["first"], pair["second"]) for trial, pair in asked]
        points = cell_means(cells, chosen(beliefs, fit), beliefs, people)
        yield f"{name}; {group}, {len(scored)} trials", published, correlations(*points)
