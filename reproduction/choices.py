"""Section 6.5: what people chose to do in each second of the active-learning trials (Tables 6.3 and B.1-B.3)."""

import math
from collections.abc import Iterator
from pathlib import Path

from reproduction import active, agents
from reproduction.agreement import best_fitted, fit_of
from reproduction.client import Client, Json
from reproduction.figures import Table
from reproduction.studies import read_rows

POWERS = [1 + step / 500 for step in range(1, 10)] + [1 + step / 50 for step in range(1, 10)]
POWERS += [round(1 + step / 5, 1) for step in range(1, 16)]
"""The thesis's grid of exponents and bases."""
WINDOWS = {"global": None, "local": 4}
SHAPES = {"polynomial": "exponent", "exponential": "base"}

THESIS: dict[str, dict[str, dict[str, str]]] = {
    "1": {
        "6.3": {
            "baseline": "-17033 / 34027 / 0.31",
            "information": "-16588 / 33109 / 3.01 / 10.80",
            "global cost": "-16456 / 32880 / 2.67 / 0.00489 / 8.99",
            "local cost": "-16415 / 32792 / 2.27 / 0.00882 / 7.91",
        },
        "people": {"baseline": "7 (14)", "information": "10 (7)", "global cost": "11 (4)", "local cost": "46 (49)"},
        "B.1": {
            "window 1": "-16426 / 32810 / 2.21 / 0.0538 / 7.77",
            "window 2": "-16430 / 32797 / 2.23 / 0.0194 / 7.82",
            "window 3": "-16414 / 32789 / 2.24 / 0.0117 / 7.82",
            "window 5": "-16418 / 32798 / 2.30 / 0.0073 / 7.99",
            "window 6": "-16421 / 32805 / 2.34 / 0.00646 / 8.09",
            "window 7": "-16425 / 32814 / 2.38 / 0.00612 / 8.21",
        },
        "B.2": {
            "global linear": "-16550 / 33040 / 2.00 / 0.1 / 6.80",
            "global polynomial": "-16451 / 32882 / 2.55 / 0.0103 / 8.52; c 1.8",
            "global exponential": "-16550 / 33067 / 2.79 / 1.44e-10 / 10.00; c 1.8",
            "local linear": "-16524 / 32994 / 1.82 / 0.132 / 6.13",
            "local polynomial": "-16378 / 32743 / 1.80 / 0.0622 / 6.04; c 1.4",
            "local exponential": "-16556 / 33083 / 2.79 / 1.39e-10 / 10.02; c 1.8",
        },
        "B.3": {
            "past linear": "-16566 / 33077 / 3.11 / 0.33 / 10.83",
            "past polynomial": "-16588 / 32120 / 3.01 / 1.67e-05 / 10.80",
            "past exponential": "-16620 / 33120 / 3.00 / 1.57e-07 / 10.80",
        },
    },
    "2": {
        "6.3": {
            "baseline": "-43042 / 85997 / 0.27",
            "information": "-40507 / 80887 / 1.98 / 8.13",
            "global cost": "-40507 / 80898 / 1.98 / 1.69e-06 / 8.13",
            "local cost": "-40462 / 80804 / 1.86 / 0.00159 / 7.63",
        },
        "people": {"baseline": "2 (3)", "information": "19 (51)", "global cost": "14 (2)", "local cost": "60 (39)"},
        "B.1": {
            "window 1": "-40466 / 80811 / 1.86 / 0.00881 / 7.66",
            "window 2": "-40459 / 80798 / 1.86 / 0.00342 / 7.63",
            "window 3": "-40457 / 80794 / 1.85 / 0.00217 / 7.60",
            "window 5": "-40467 / 80813 / 1.86 / 0.00129 / 7.65",
            "window 6": "-40471 / 80821 / 1.87 / 0.00111 / 7.67",
            "window 7": "-40477 / 80833 / 1.88 / 0.000974 / 7.72",
        },
        "B.2": {
            "global linear": "-40507 / 80898 / 1.98 / 3.33e-06 / 8.13",
            "global polynomial": "-40504 / 80901 / 1.96 / 4.4e-06 / 8.06; c 3",
            "global exponential": "-40503 / 80895 / 1.97 / 7.31e-11 / 8.09; c 1.18",
            "local linear": "-40507 / 80898 / 1.98 / 3.76e-06 / 8.13",
            "local polynomial": "-40462 / 80815 / 1.86 / 0.00159 / 7.63; c 2",
            "local exponential": "-40500 / 80896 / 1.97 / 8.65e-11 / 8.10; c 3.2",
        },
        "B.3": {
            "past linear": "-40507 / 80898 / 1.98 / 4.61e-05 / 8.13",
            "past polynomial": "-40506 / 80898 / 1.98 / 4.74e-06 / 8.12",
            "past exponential": "-40507 / 80898 / 1.98 / 3.01e-11 / 8.13",
        },
    },
}
"""By experiment and table. Those of the second are for all of its participants."""


def cost_functions() -> dict[str, dict[float | None, Json]]:
    """Each model's cost function, at each value of its grid."""
    costs: dict[str, dict[float | None, Json]] = {}
    for reach, window in WINDOWS.items():
        costs[f"{reach} cost"] = {None: {"exponent": 2, "window": window}}
        costs[f"{reach} linear"] = {None: {"window": window}}
        for shape, field in SHAPES.items():
            costs[f"{reach} {shape}"] = {power: {field: power, "window": window} for power in POWERS}
    for window in (1, 2, 3, 5, 6, 7):
        costs[f"window {window}"] = {None: {"exponent": 2, "window": window}}
    for shape, function in {"linear": {}, "polynomial": {"exponent": 2}, "exponential": {"base": 2}}.items():
        costs[f"past {shape}"] = {None: {**function, "window": WINDOWS["local"], "retrospective": True}}
    return costs


def reproduce(client: Client, folder: Path, experiment: str, learners: int) -> Iterator[Table]:
    trials, costs = read_rows(folder / "timelines.csv", experiment=experiment), cost_functions()
    plan = agents.plan_for(experiment)
    named = {_name(model, power): cost for model, grid in costs.items() for power, cost in grid.items()}
    batch = client.upload(
        folder,
        {"operation": "interventions", "model": active.MODELS["Event"]["model"], "plan": plan | {"costs": named}},
        where={"experiment": experiment},
        vary=active.VARY | {"timeline": _windows(folder, trials)},
    )
    decisions = [decision for result in batch.results.values() for decision in result["decisions"]]
    overflowing = {name for decision in decisions for name, cost in decision["costs"].items() if cost is None}
    fits: dict[str, Json] = {}
    for table in ("6.3", "B.1", "B.2", "B.3"):
        published = THESIS[experiment][table]
        models = [entry for model in published for entry in _entries(model, costs.get(model), overflowing)]
        source = {"batch": batch.id, "over": "actions", "participant": "participant", "fold": "device"}
        fits[table] = fit = client.ask("fits", {"predictions": [source], "models": models})
        rows = [(model, figures, _figures(fit, model)) for model, figures in published.items()]
        if table == "6.3":
            rows.insert(0, ("random, BIC", {"1": "97210", "2": "262515"}[experiment], _bic(fit, "chance")))
        yield Table(f"Table {table}, Experiment {experiment}: CV / BIC / τ / ω / θ", rows)
    people = THESIS[experiment]["people"].items()
    counts = [(model, figures, "{} ({})".format(*best_fitted(fits["6.3"], model))) for model, figures in people]
    yield Table(f"Table 6.3, Experiment {experiment}: people best fitted, by CV (by BIC)", counts)
    yield Table(f"Table 6.3, Experiment {experiment}: differences in CV, with 95% intervals", _gains(fits["6.3"]))
    if learners:
        temperature, weight, bias = _parameters(fits["6.3"], "local cost")
        cost = costs["local cost"][None] | {"weight": weight}
        fitted = plan | {"temperature": temperature, "wait_bias": bias, "cost": cost}
        yield agents.reproduce(client, folder, experiment, fitted, learners)


def _name(model: str, power: float | None) -> str:
    return model if power is None else f"{model} {power:g}"


def _windows(folder: Path, trials: list[Json]) -> Json:
    """Each trial's seconds, until its activations are used up."""
    logs, windows = active.logs(folder), {}
    for trial in trials:
        times = active.activations(logs[trial["timeline"]])
        spent = times[agents.ACTIVATIONS - 1] if len(times) >= agents.ACTIVATIONS else math.inf
        end = float(trial["end"])
        windows[trial["timeline"]] = {"plan": {"at": [second for second in range(int(end)) if second <= spent]}}
    return windows


def _entries(model: str, grid: dict[float | None, Json] | None, overflowing: set[str]) -> list[Json]:
    """Eq. 6.10 as a logit. The thesis keeps every weight above 0."""
    if grid is None:
        features = ["waiting"] if model == "baseline" else ["information_bits", "waiting"]
        return [{"model": model, "features": features, "signs": ["+"] * len(features)}]
    return [
        {"model": model, "features": ["information_bits", name, "waiting"], "signs": ["+", "-", "+"], "grid": power}
        for power in grid
        if (name := _name(model, power)) not in overflowing
    ]


def _parameters(fits: Json, model: str) -> list[float]:
    """The temperature, and then the other weights in bits: the cost's, if it has one, and waiting's."""
    own = [each for each in fits["parameters"] if each["model"] == model]
    ratios = [abs(each["estimate"] or 0.0) for each in own if each["parameter"] == "ratio"]
    return [fit_of(fits, model)["temperature"] or math.inf, *ratios]


def _bic(fits: Json, model: str) -> str:
    return f"{fit_of(fits, model)['bic']:.0f}"


def _figures(fits: Json, model: str) -> str:
    fit, (temperature, *weights) = fit_of(fits, model), _parameters(fits, model)
    shown = [f"{temperature:.2f}", *(f"{cost:.3g}" for cost in weights[:-1]), *(f"{bias:.2f}" for bias in weights[-1:])]
    power = "" if fit["grid"] is None else f"; c {fit['grid']:g}"
    return " / ".join([f"{fit['cv_log_likelihood']:.0f}", _bic(fits, model), *shown]) + power


def _gains(fits: Json) -> list[tuple[str, str, str]]:
    return [
        (
            f"{each['model']} less {each['rival']}",
            "",
            "{cv_log_likelihood:.0f} ({cv_low:.0f} to {cv_high:.0f})".format(**each),
        )
        for each in fits["differences"]
        if "chance" not in (each["model"], each["rival"]) and each["cv_low"] is not None
    ]
