"""Reads a batch of replayed trials: each action's features, and which action the person took."""

from collections.abc import Collection, Iterable
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from marshmallow import ValidationError

from causaltime.fits.records import MOST_NUMBERS
from causaltime.planning.plan import FEATURES, WAITING
from schemas import limits
from schemas.fits.records import CandidateSchema, filled
from schemas.fits.sources import BatchReader, Json, at, read_lines
from schemas.problems import invalid, listing, shown, suggestion
from schemas.values import as_list

_MODEL = CandidateSchema()


def with_replays(
    given: Json, predictions: list[Any], sources: dict[int, Json], lines_of: BatchReader, trials: Collection[str]
) -> Json:
    """The request with its batches written out. `trials` are those of its judgments, if it has any."""
    models = [
        at(("models", index), _MODEL.load, filled(row)) for index, row in enumerate(as_list(given.get("models", [])))
    ]
    if not models:
        raise invalid(("models",), "Say which `features` each model takes, such as `information_bits` and `waiting`.")
    wanted = dict.fromkeys(name for model in models for name in model.get("features", [model["model"]]))
    taken: dict[tuple[str, float], Json] = {}
    offered: dict[str, None] = {}
    for index, source in sources.items():
        if trials and (columns := source.keys() & {"participant", "fold"}):
            raise invalid(("predictions", index, min(columns)), "With `judgments`, give this in each of them.")
        replays, where = _Replays(source, wanted, trials or None), ("predictions", index, "batch")
        at(where, read_lines, source, lines_of, trials or None, replays.add)
        predictions[index] = at(where, replays.prediction)
        taken |= {(each["trial"], each["time"]): each for each in replays.judgments}
        offered |= replays.offered
    if len(sources) == len(predictions) and (name := next((name for name in wanted if name not in offered), None)):
        advice = suggestion(name, offered) or f" It has {listing(offered)}."
        raise invalid(("models",), f"The batch has no feature {shown(name)}.{advice}")
    return {**given, "predictions": predictions, "judgments": given["judgments"] if trials else list(taken.values())}


class _Replays:
    """Gathers only the features that are wanted, a line at a time: as objects, a study's costs fill gigabytes."""

    def __init__(self, source: Json, wanted: Collection[str], trials: Collection[str] | None) -> None:
        """`trials` are those that the request judges. If it has no judgments, they are taken from the batch."""
        self.source, self.wanted, self.trials = source, wanted, trials
        self.places: dict[str, list[Any]] = {"trial": [], "time": [], "choice": []}
        self.pieces: dict[str, list[Any]] = {}
        self.judgments: list[Json] = []
        self.offered = dict.fromkeys(FEATURES)

    def add(self, line: Json, result: Json) -> None:
        if "decisions" not in result:
            raise ValidationError("has no `decisions`. Send a batch of `interventions`, with `plan.at`.")
        rows = result["decisions"] if self.trials is not None else list(self._judged(line, result["decisions"]))
        if not rows:
            return
        costs = rows[0].get("costs") or {}
        self.offered |= dict.fromkeys(costs)
        found = [name for name in self.wanted if name in FEATURES or name in costs]
        if self.places["trial"] and (odd := self.pieces.keys() ^ found):
            raise ValidationError(
                f"differs from those before it in having the cost {shown(min(odd))}. Give all the same."
            )
        for name in found:
            self.pieces.setdefault(name, []).append(_feature(rows, name))
        self.places["trial"] += [str(line["id"])] * len(rows)
        self.places["time"] += map(itemgetter("time"), rows)
        self.places["choice"] += map(_spelling, rows)
        if (size := len(self.places["trial"])) > limits.PREDICTIONS or size * len(found) > MOST_NUMBERS:
            raise ValidationError(f"takes these models past {MOST_NUMBERS:,} numbers. Fit fewer at a time.")

    def prediction(self) -> Json:
        if not self.places["trial"]:
            raise ValidationError("At no time in this batch was one action taken from among several.")
        features = {name: np.concatenate(self.pieces.pop(name)) for name in list(self.pieces)}
        return {"grid": self.source.get("grid"), **self.places, "features": features}

    def _judged(self, line: Json, decisions: list[Json]) -> Iterable[Json]:
        """The times at which there was a choice, and the person made one of those on offer."""
        about: Json = {
            field: _cell(line, self.source[field]) for field in ("participant", "fold") if field in self.source
        }
        for time, group in groupby(decisions, itemgetter("time")):
            rows = list(group)
            if len(rows) > 1 and (taken := next(filter(itemgetter("taken"), rows), None)):
                self.judgments.append({**about, "trial": str(line["id"]), "time": time, "choice": _spelling(taken)})
                yield from rows


def _spelling(row: Json) -> str:
    return str(row["action"]) if row["node"] is None else f"{row['action']} {row['node']}"


def _feature(rows: list[Json], name: str) -> Any:
    if name == WAITING:
        return np.array([row["action"] == "wait" for row in rows], dtype=float)
    values = np.array([(row if name in FEATURES else row["costs"])[name] for row in rows], dtype=float)
    if not np.isfinite(values).all():
        raise ValidationError(f"has a {shown(name)} that is not finite. Leave that feature out.")
    return values


def _cell(line: Json, column: str) -> Any:
    columns = line.get("columns") or {}
    if column not in columns:
        advice = suggestion(column, columns) or (f" It has {listing(columns)}." if columns else "")
        raise ValidationError(f"has no column {shown(column)}.{advice}")
    if (cell := columns[column]) in (None, ""):
        raise ValidationError(f"has nothing in the column {shown(column)}. Fill it in.")
    return str(cell) if isinstance(cell, float | bool) else cell
