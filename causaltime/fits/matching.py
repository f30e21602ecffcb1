"""Matches predictions with judgments, to make a study."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from causaltime.fits.records import ROUNDING
from causaltime.fits.study import CHANCE, RESPONSES, Study, cost
from causaltime.kernels.work import MOST_WORK
from causaltime.model import checks, limits
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.model.wording import listing, shown

MenuKey = tuple[str, str]
"""A trial and its part."""


@dataclass(frozen=True, eq=False)
class NamedStudy(Study):
    """A study, with the names that its numbers stand for."""

    menu_choices: dict[MenuKey, list[str]]
    participant_names: list[str | int]


def build_study(predictions: list[dict[str, Any]], judgments: list[dict[str, Any]], response: Any) -> NamedStudy:
    """Everything is put in sorted order but the models, and trials that nobody judged are dropped.

    The records are as `records.prediction` and `records.judgment` give them.
    """
    checks.choice(response, RESPONSES, ("response",))
    offered = _offered(predictions)
    menus: dict[MenuKey, dict[str, int]] = {}
    for index, judgment in enumerate(judgments):
        if (key := _menu_key(judgment)) not in menus:
            menus[key] = {choice: rank for rank, choice in enumerate(_menu(offered, key, index))}
        if judgment["choice"] not in menus[key]:
            raise Refusal(
                ("judgments", index, "choice"),
                f"{shown(judgment['choice'])} is not a choice on {_spoken(key)}, which has {listing(menus[key])}. "
                "Correct it, or predict it.",
            )
    menus = dict(sorted(menus.items()))
    starts = np.cumsum([0, *map(len, menus.values())])
    if len(menus) * np.diff(starts).max() > 4 * limits.PREDICTIONS:
        raise Refusal(
            ("predictions",), "These trials differ too much in their number of choices. Fit the largest apart."
        )
    numbers = {key: number for number, key in enumerate(menus)}
    keys = [_menu_key(judgment) for judgment in judgments]
    chosen_menus = np.array([numbers[key] for key in keys])
    choices = starts[chosen_menus] + [menus[key][each["choice"]] for key, each in zip(keys, judgments, strict=True)]
    names, participants = _numbered(judgment["participant"] for judgment in judgments)
    given = _column(judgments, "fold", any(judgment.get("fold") is not None for judgment in judgments))
    folds = None if given is None else _numbered(given)[1]
    densities = _densities(judgments, response)
    order = np.lexsort([column for column in (densities, folds, choices, participants) if column is not None])
    study = NamedStudy(
        models=tuple(offered),
        probabilities=np.array(
            [[own[key][choice] for key in menus for choice in menus[key]] for own in offered.values()]
        ),
        menu_starts=starts,
        menu_trials=_numbered(trial for trial, _ in menus)[1],
        menus=chosen_menus[order],
        choices=choices[order],
        participants=participants[order],
        folds=None if folds is None else folds[order],
        densities=None if densities is None else densities[order],
        response=response,
        menu_choices={key: list(menu) for key, menu in menus.items()},
        participant_names=names,
    )
    if (excess := cost(study) / MOST_WORK) > 1:
        raise Refusal(
            ("judgments",),
            f"These fits need {excess:.2g} times the work that one request may take. Send one model at a time, "
            "or use fewer folds, or fit over `pairs` in place of whole structures.",
        )
    return study


def _menu_key(record: dict[str, Any]) -> MenuKey:
    return str(record["trial"]), str(record.get("part", ""))


def _spoken(key: MenuKey) -> str:
    return f"trial {shown(key[0])}" + (f", part {shown(key[1])}" if key[1] else "")


def _offered(predictions: list[dict[str, Any]]) -> dict[str, dict[MenuKey, dict[str, float]]]:
    """Each model's probabilities, by menu and choice."""
    offered: dict[str, dict[MenuKey, dict[str, float]]] = {}
    firsts: dict[tuple[str, MenuKey], int] = {}
    for index, row in enumerate(predictions):
        for field in ("trial", "choice", "probability"):
            if field not in row:
                raise Refusal(
                    ("predictions", index, field), "This field is required, unless the service is given a `batch`."
                )
        if len(row["choice"]) != len(row["probability"]):
            raise Refusal(("predictions", index, "probability"), "Give one probability for each choice.")
        model, key = row["model"], _menu_key(row)
        firsts.setdefault((model, key), index)
        menu = offered.setdefault(model, {}).setdefault(key, {})
        for choice, probability in zip(row["choice"], row["probability"], strict=True):
            if choice in menu:
                detail = f"{shown(model)} predicts {shown(choice)} twice on {_spoken(key)}. Remove one."
                raise Refusal(("predictions", index, "choice"), detail)
            menu[choice] = probability
    for (model, key), index in firsts.items():
        if model == CHANCE:
            raise Refusal(("predictions", index, "model"), "Chance is always reported. Give this model another name.")
        if abs((total := math.fsum(offered[model][key].values())) - 1) > ROUNDING:
            raise Refusal(
                ("predictions", index, "probability"),
                f"The probabilities of {shown(model)} on {_spoken(key)} sum to {total:.6g}, not 1. "
                "List every choice, unrounded: a `top` list leaves some out.",
            )
    return offered


def _menu(offered: dict[str, dict[MenuKey, dict[str, float]]], key: MenuKey, judgment: int) -> list[str]:
    """The choices of a judged trial, on which all the models must agree."""
    first = next(iter(offered))
    for model, menus in offered.items():
        if key not in menus:
            detail = f"{shown(model)} has no predictions for {_spoken(key)}. Add them, or remove this judgment."
            raise Refusal(("judgments", judgment, "trial"), detail)
        if odd := menus[key].keys() ^ offered[first][key].keys():
            raise Refusal(
                ("predictions",),
                f"On {_spoken(key)}, only one of {shown(first)} and {shown(model)} lists {shown(min(odd))}. "
                "Give every model the same choices, with a probability of 0 where need be.",
            )
    return sorted(offered[first][key])


def _numbered(labels: Iterable[str | int]) -> tuple[list[str | int], Ints]:
    """The distinct labels in order, and the number of each label given. 7 and "7" are one."""
    labels = list(labels)
    distinct = sorted({str(label): label for label in labels}.values(), key=lambda each: (type(each) is str, each))
    numbers = {str(label): number for number, label in enumerate(distinct)}
    return distinct, np.array([numbers[str(label)] for label in labels])


def _column(judgments: list[dict[str, Any]], field: str, needed: bool) -> list[Any] | None:
    if not needed:
        return None
    column = [judgment.get(field) for judgment in judgments]
    if None in column:
        why = "Other judgments have one" if field == "fold" else "The `density` response needs it"
        raise Refusal(("judgments", column.index(None), field), f"{why}, so give every judgment a `{field}`.")
    return column


def _densities(judgments: list[dict[str, Any]], response: str) -> Floats | None:
    given = _column(judgments, "density", response == "density")
    if given is not None and max(given) < limits.SMALLEST:
        raise Refusal(("judgments", 0, "density"), "Every density is 0. Correct them, or use the `softmax` response.")
    return None if given is None else np.array(given)
