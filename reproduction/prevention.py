"""Gong & Bramley (2023a): does each of two causes generate the effect, prevent it or do nothing?"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from reproduction.agreement import best_fitted, cell_means, chosen, correlations, fit_figures, fit_of
from reproduction.client import Batch, Client, Json
from reproduction.figures import Table
from reproduction.studies import by_name, link, read_rows, rivals

RELATIONS = {"G": "generative", "N": None, "P": "preventative"}
DEVICES = {
    a + b: [link(cause, "E", relation) for cause, relation in (("A", RELATIONS[a]), ("B", RELATIONS[b])) if relation]
    for a in RELATIONS
    for b in RELATIONS
}
VERDICTS = np.array([[code == kind for code in device for kind in RELATIONS] for device in DEVICES], dtype=float)
"""[device, cause and relation]: what choosing a device says of each cause."""

TAUGHT = {"delay": {"mean": 1.5, "sd": 0.5}, "prevention": {"mean": 3, "sd": 0.5}}
BASE_RATES = {
    "regular": {"model": {"background": {"mean": 5, "sd": 0.5}}},
    "irregular": {"model": {"background": {"mean": 5}}},
}
NORMATIVE, EXACT, RATE = "Normative", "Normative, exact prevention", "Rate"
BETWEEN, FIXED = "Summary, intervention windows", "Summary, fixed windows"
MODELS: dict[str, Json] = {
    NORMATIVE: {"model": TAUGHT | {"strength": 1}, "options": {"prevention": "factorised"}},
    EXACT: {"model": TAUGHT | {"strength": 1}},
    BETWEEN: {"scheme": "summary", "model": TAUGHT | {"strength": 1}},
    FIXED: {"scheme": "summary", "model": TAUGHT | {"strength": 1}, "options": {"window": 4}},
    RATE: {"scheme": "rate", "model": TAUGHT | {"peak": 1}, "options": {"bin_width": 1, "lag": "start"}},
}

THESIS_FITS = {
    "1a": {
        NORMATIVE: "-6054 / 12110 / 0.44",
        EXACT: "",
        BETWEEN: "-5857 / 11718 / 0.23",
        FIXED: "-5998 / 12002 / 0.30",
        "chance": "-7430 / 14859",
    },
    "2": {
        NORMATIVE: "-1058 / 2113 / 4.43",
        EXACT: "",
        BETWEEN: "-948 / 1835 / 0.19",
        FIXED: "-955 / 1915 / 0.34",
        "chance": "-1059 / 2119",
    },
}
THESIS_SHARES = {
    ("1a", "regular"): {NORMATIVE: "17 (14)", BETWEEN: "53 (47)", FIXED: "19 (17)", "chance": "11 (22)"},
    ("1a", "irregular"): {NORMATIVE: "19 (13)", BETWEEN: "46 (45)", FIXED: "26 (21)", "chance": "10 (21)"},
    ("2", "regular"): {NORMATIVE: "2 (0)", BETWEEN: "50 (50)", FIXED: "43 (40)", "chance": "5 (10)"},
}
THESIS_CORRELATIONS = {
    NORMATIVE: {"regular": "0.96 / 0.90", "irregular": "0.94 / 0.91"},
    EXACT: {"regular": "", "irregular": ""},
    RATE: {"regular": "0.94 / 0.78", "irregular": "0.88 / 0.81"},
}


def reproduce(client: Client, folder: Path) -> Iterator[Table]:
    batches = {
        name: client.upload(folder, {"hypotheses": rivals(**DEVICES), **request}, vary={"base_rate": BASE_RATES})
        for name, request in MODELS.items()
    }
    stimuli = {row["timeline"]: row for row in read_rows(folder / "timelines.csv")}
    answers = [row | stimuli[row["timeline"]] for row in read_rows(folder / "judgments.csv")]
    for experiment, published in THESIS_FITS.items():
        given = [answer for answer in answers if answer["experiment"] == experiment]
        fits = _fit(client, batches, given)
        rows = [(model, figures, fit_figures(fit_of(fits, model))) for model, figures in published.items()]
        yield Table(f"Table 5.1, Experiment {experiment}: CV / BIC / temperature", rows)
        title = f"Table 5.1, Experiment {experiment}: % of people best fitted, by CV (by BIC)"
        yield Table(title, list(_shares(fits, experiment, given)))
        if experiment == "1a":
            yield Table("Section 4.4.1, prevention: Pearson / Spearman", list(_correlations(batches, fits, given)))


def _fit(client: Client, batches: dict[str, Batch], answers: list[Json]) -> Json:
    predictions = [{"model": name, "batch": batch.id, "over": "structures"} for name, batch in batches.items()]
    judgments = [
        {
            "participant": answer["participant"],
            "trial": answer["timeline"],
            "choice": answer["choice"],
            "fold": answer["seed"] or answer["truth"],  # Experiment 2 has two kinds of stimulus, and no seeds.
        }
        for answer in answers
    ]
    return client.ask("fits", {"predictions": predictions, "judgments": judgments})


def _shares(fits: Json, experiment: str, answers: list[Json]) -> Iterator[tuple[str, str, str]]:
    for base_rate in BASE_RATES:
        people = {answer["participant"] for answer in answers if answer["base_rate"] == base_rate}
        published = THESIS_SHARES.get((experiment, base_rate), {})
        records = [fit for fit in fits["participants"] if fit["participant"] in people and fit["model"] in published]
        for model, figures in published.items():
            by_cv, by_bic = (100 * count / len(people) for count in best_fitted(records, model))
            yield f"{model}; {base_rate}", figures, f"{by_cv:.0f} ({by_bic:.0f})"


def _correlations(batches: dict[str, Batch], fits: Json, answers: list[Json]) -> Iterator[tuple[str, str, str]]:
    """A point is the share of one verdict on one cause of one true device."""
    for model, published in THESIS_CORRELATIONS.items():
        posteriors = {trial: by_name(result, "probability") for trial, result in batches[model].results.items()}
        for base_rate, figures in published.items():
            given = [answer for answer in answers if answer["base_rate"] == base_rate]
            beliefs = np.array([[posteriors[answer["timeline"]][device] for device in DEVICES] for answer in given])
            people = np.array([[answer["choice"] == device for device in DEVICES] for answer in given])
            tables = [table @ VERDICTS for table in (chosen(beliefs, fit_of(fits, model)), beliefs, people)]
            points = cell_means([answer["truth"] for answer in given], *tables)
            yield f"{model}; {base_rate}", figures, correlations(*points)
