"""Works out which models a request asks for, and the features that each takes at each value of its grid."""

from collections.abc import Collection, Iterator
from typing import Any

from causaltime.fits.records import MOST_CANDIDATES, MOST_MODELS
from causaltime.fits.study import CHANCE, CHOICE_RESPONSES, RATING_RESPONSES, Candidate, Feature
from causaltime.model import checks
from causaltime.model.errors import Refusal, inside
from causaltime.model.wording import listing, shown, suggestion

_OF_ONE_FEATURE = ("softmax", "density", "power")


def candidates(
    models: list[dict[str, Any]], shared: dict[str, Any], features: Collection[Feature], rated: bool
) -> tuple[Candidate, ...]:
    """`shared` has the `response` and `lapse` of any model that does not state its own."""
    grids: dict[str, list[float | None]] = {}
    for feature in features:
        grids.setdefault(feature.name, []).append(feature.grid)
    found: dict[str, dict[float | None, Candidate]] = {}
    for index, model in enumerate(models):
        try:
            for candidate in _spelled_out(shared | model, "features" in model, grids, rated):
                _add(found.setdefault(candidate.model, {}), candidate)
        except Refusal as refusal:
            with inside(
                *model.get("where", ("models", index)) if refusal.where[0] not in shared.keys() - model else ()
            ):
                raise
    if len(found) > MOST_MODELS or sum(map(len, found.values())) > MOST_CANDIDATES:
        raise Refusal(("models",), f"Fit at most {MOST_MODELS} models at once, with {MOST_CANDIDATES:,} grid values.")
    return tuple(own[grid] for own in found.values() for grid in sorted(own, key=lambda grid: grid or 0))


def _spelled_out(
    model: dict[str, Any], featured: bool, grids: dict[str, list[float | None]], rated: bool
) -> Iterator[Candidate]:
    if model["model"] == CHANCE:
        raise Refusal(("model",), "Chance is always reported. Give this model another name.")
    names = model.get("features", (model["model"],))
    checks.distinct(names, "feature repeats", ("features",))
    response = model.get("response") or ("linear" if rated else "logit" if featured else "softmax")
    if response not in (suited := RATING_RESPONSES if rated else CHOICE_RESPONSES):
        kind = "ratings" if rated else "choices"
        raise Refusal(("response",), f"These judgments are {kind}. Give one of {listing(suited)}.")
    if rated and model.get("lapse"):
        raise Refusal(("lapse",), "Only choices can have a lapse rate. Leave it out.")
    signs = tuple(model.get("signs", ["+" if response in _OF_ONE_FEATURE else "any"] * len(names)))
    if len(signs) != len(names):
        raise Refusal(("signs",), "Give one sign for each feature, in the same order.")
    if response in _OF_ONE_FEATURE and signs != ("+",):
        detail = f"The `{response}` response takes one feature, which counts in a choice's favour. Use `logit`."
        raise Refusal(("signs" if len(names) == 1 else "features",), detail)
    for place, name in enumerate(names):
        if name not in grids:
            advice = suggestion(name, list(grids)) or f" They have {listing(grids)}."
            where = ("features", place) if featured else ("model",)
            raise Refusal(where, f"The predictions have no model or feature {shown(name)}.{advice}")
    values: list[Any] = sorted({grid for name in names for grid in grids[name] if grid is not None})
    for grid in [model["grid"]] if "grid" in model else values or [None]:
        for name in names:
            if grid not in grids[name] and None not in grids[name]:
                raise Refusal(("grid",), f"{shown(name)} has no predictions at the grid value {grid:g}. Add them.")
        features = tuple(Feature(name, grid if grid in grids[name] else None) for name in names)
        yield Candidate(model["model"], grid, response, model.get("lapse", False), features, signs)


def _add(own: dict[float | None, Candidate], candidate: Candidate) -> None:
    if own:
        first = next(iter(own.values()))
        if candidate.grid in own or None in (candidate.grid, first.grid):
            detail = f"{shown(candidate.model)} is listed twice. Give each its own name, or its own `grid` value."
            raise Refusal(("model",), detail)
        if (first.response, first.lapse, first.signs) != (candidate.response, candidate.lapse, candidate.signs):
            detail = f"Give {shown(candidate.model)} the same response, lapse and signs at every value of its grid."
            raise Refusal(("grid",), detail)
    own[candidate.grid] = candidate
