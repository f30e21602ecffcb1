"""Gong & Bramley (2023a): does each of two causes generate the effect, prevent it or do nothing?"""

from collections.abc import Iterable, Iterator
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
WINDOWS = [step / 2 for step in range(2, 15)]


def _summary(**options: object) -> Json:
    return {"scheme": "summary", "model": TAUGHT | {"strength": 1}, "options": options}


MODELS: dict[str, Json] = {
    NORMATIVE: {"model": TAUGHT | {"strength": 1}, "options": {"prevention": "factorised"}},
    EXACT: {"model": TAUGHT | {"strength": 1}},
    BETWEEN: _summary(),
    FIXED: _summary(window=4),
    RATE: {"scheme": "rate", "model": TAUGHT | {"peak": 1}, "options": {"bin_width": 1, "lag": "start"}},
}
ONE_CUE = {
    f"{name}; {cue}": _summary(**MODELS[name]["options"], cues=[cue])
    for name in (BETWEEN, FIXED)
    for cue in ("delay", "count")
}
COMPARED = (NORMATIVE, BETWEEN, FIXED)
"""The models among which the thesis finds each person's best, beside chance."""

THESIS_FITS = {
    "1a": {
        NORMATIVE: "-6054 / 12110 / 0.44",
        EXACT: "",
        BETWEEN: "-5857 / 11718 / 0.23",
        FIXED: "-5998 / 12002 / 0.30",
        "chance": "-7430 / 14859",
    },
    "1b": {
        NORMATIVE: "-4426 / 8833 / 0.58",
        EXACT: "",
        BETWEEN: "-4054 / 8113 / 0.23",
        FIXED: "-4167 / 8338 / 0.33",
        "chance": "-4887 / 9774",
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
    ("1b", "regular"): {NORMATIVE: "14 (11)", BETWEEN: "60 (51)", FIXED: "21 (17)", "chance": "5 (21)"},
    ("1b", "irregular"): {NORMATIVE: "10 (7)", BETWEEN: "58 (52)", FIXED: "25 (25)", "chance": "7 (17)"},
    ("2", "regular"): {NORMATIVE: "2 (0)", BETWEEN: "50 (50)", FIXED: "43 (40)", "chance": "5 (10)"},
}
THESIS_CONDITIONS = {
    ("1a", "regular"): ("-2894 / 5789 / 0.45", "-2822 / 5648 / 0.23", "-2924 / 5853 / 0.31", "-3695 / 7390"),
    ("1a", "irregular"): ("-3162 / 6327 / 0.43", "-3036 / 6076 / 0.22", "-3074 / 6153 / 0.29", "-3735 / 7469"),
    ("1b", "regular"): ("-2256 / 4497 / 0.62", "-2041 / 4086 / 0.23", "-2114 / 4232 / 0.35", "-2503 / 5006"),
    ("1b", "irregular"): ("-2167 / 4332 / 0.51", "-2014 / 4032 / 0.24", "-2052 / 4106 / 0.31", "-2384 / 4768"),
}
"""In the order of `COMPARED`, then chance."""
THESIS_ONE_CUE = {
    "1a": ("-5994 / 11990 / 0.31", "-6065 / 12134 / 0.20", "-6040 / 12084 / 0.35", "-6228 / 12460 / 0.33"),
    "1b": ("-4136 / 8277 / 0.33", "-4173 / 8343 / 0.20", "-4196 / 8393 / 0.39", "-4292 / 8585 / 0.36"),
}
"""In the order of `ONE_CUE`."""
THESIS_CORRELATIONS = {
    NORMATIVE: {"regular": "0.96 / 0.90", "irregular": "0.94 / 0.91"},
    EXACT: {"regular": "", "irregular": ""},
    RATE: {"regular": "0.94 / 0.78", "irregular": "0.88 / 0.81"},
}


def reproduce(client: Client, folder: Path) -> Iterator[Table]:
    def score(request: Json) -> Batch:
        return client.upload(folder, {"hypotheses": rivals(**DEVICES), **request}, vary={"base_rate": BASE_RATES})

    batches = {name: score(request) for name, request in (MODELS | ONE_CUE).items()}
    windows = {window: score(_summary(window=window)) for window in WINDOWS}
    stimuli = {row["timeline"]: row for row in read_rows(folder / "timelines.csv")}
    answers = [row | stimuli[row["timeline"]] for row in read_rows(folder / "judgments.csv")]
    for experiment, published in THESIS_FITS.items():
        if not (given := [answer for answer in answers if answer["experiment"] == experiment]):
            continue
        fits = _fit(client, _sources(batches, batches), given)
        rows = [(model, figures, fit_figures(fit_of(fits, model))) for model, figures in published.items()]
        yield Table(f"Table 5.1, Experiment {experiment}: CV / BIC / temperature", rows)
        yield from _by_base_rate(client, batches, experiment, given)
        if experiment in THESIS_ONE_CUE:
            pairs = zip(ONE_CUE, THESIS_ONE_CUE[experiment], strict=True)
            rows = [(model, figures, fit_figures(fit_of(fits, model))) for model, figures in pairs]
            yield Table(f"Table A.3, Experiment {experiment}: CV / BIC / temperature, with one cue", rows)
            title = f"Figure A.1, Experiment {experiment}: CV / BIC / temperature, and % accuracy, by window"
            yield Table(title, list(_by_window(client, windows, batches[BETWEEN], published, given)))
        if experiment == "1a":
            yield Table("Section 4.4.1, prevention: Pearson / Spearman", list(_correlations(batches, fits, given)))


def _sources(batches: dict[str, Batch], models: Iterable[str]) -> list[Json]:
    return [{"model": model, "batch": batches[model].id} for model in models]


def _fit(client: Client, predictions: list[Json], answers: list[Json]) -> Json:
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


def _by_base_rate(client: Client, batches: dict[str, Batch], experiment: str, answers: list[Json]) -> Iterator[Table]:
    shares, apart = [], []
    for base_rate in BASE_RATES:
        if not (given := [answer for answer in answers if answer["base_rate"] == base_rate]):
            continue
        fits, people = _fit(client, _sources(batches, COMPARED), given), {answer["participant"] for answer in given}
        for model, figures in THESIS_SHARES.get((experiment, base_rate), {}).items():
            by_cv, by_bic = (100 * count / len(people) for count in best_fitted(fits, model))
            shares.append((f"{model}; {base_rate}", figures, f"{by_cv:.0f} ({by_bic:.0f})"))
        published = THESIS_CONDITIONS.get((experiment, base_rate), ())
        for model, figures in zip((*COMPARED, "chance"), published, strict=False):
            apart.append((f"{model}; {base_rate}", figures, fit_figures(fit_of(fits, model))))
    yield Table(f"Table 5.1, Experiment {experiment}: % of people best fitted, by CV (by BIC)", shares)
    if apart:
        yield Table(f"Table A.1, Experiment {experiment}: CV / BIC / temperature, by base rate", apart)


def _by_window(
    client: Client, windows: dict[float, Batch], between: Batch, published: dict[str, str], answers: list[Json]
) -> Iterator[tuple[str, str, str]]:
    """The thesis prints only the points that are also in Table 5.1."""
    batches = {f"{window:g} s": batch for window, batch in windows.items()} | {BETWEEN: between}
    grid = [{"model": FIXED, "grid": window, "batch": batch.id} for window, batch in windows.items()]
    fits, printed = _fit(client, _sources(batches, batches) + grid, answers), published | {"4 s": published[FIXED]}
    for model, batch in batches.items():
        yield model, printed.get(model, ""), f"{fit_figures(fit_of(fits, model))}, {_accuracy(batch, answers):.1f}"
    best = fit_of(fits, FIXED)
    yield "The window as a parameter", "", f"{fit_figures(best)}, at {best['grid']:g} s"
    gap = next(each for each in fits["differences"] if (each["model"], each["rival"]) == (FIXED, BETWEEN))
    yield "Its BIC less intervention windows'", "above 0", "{bic:.0f} ({bic_low:.0f} to {bic_high:.0f})".format(**gap)


def _accuracy(batch: Batch, answers: list[Json]) -> float:
    """The posterior probability of the truth about a cause, averaged over causes and over stimuli that have a truth."""
    truths, results = {answer["timeline"]: answer["truth"] for answer in answers}, batch.results
    chances = [
        each[RELATIONS[code] or "none"]
        for trial, truth in truths.items()
        if truth in DEVICES
        for code, each in zip(truth, results[trial]["links"], strict=True)
    ]
    return 100 * float(np.mean(chances))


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
