"""Writes out the predictions that a request for fits takes from finished batches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import orjson
from marshmallow import ValidationError

from causaltime.model.hypotheses import Hypotheses, Link, StructureList
from schemas import limits
from schemas.fields import Choice, Name, Record
from schemas.fits.graphs import as_links
from schemas.fits.menus import Pair, direction, links_of, pair_menus, spelling, structure_menu
from schemas.hypotheses import HypothesesSchema
from schemas.problems import invalid, shown
from schemas.values import as_label, as_list, as_object, lone

Json = dict[str, Any]
BatchReader = Callable[[str], Iterable[Json] | None]
"""Gives the lines of one of the caller's finished batches, or None if there is no such batch."""

_TOO_MANY = f"This makes over {limits.PREDICTIONS:,} predictions. Fit fewer models at a time, or over `pairs`."


class SourceSchema(Record):
    model = Name(required=True)
    batch = Name(required=True)
    over = Choice("", ["structures", "pairs"], load_default="structures")


@dataclass
class _Trial:
    """What the batches say a judged trial's choices are."""

    space: Hypotheses | None = None
    named: dict[str, tuple[Link, ...]] = field(default_factory=dict)
    pairs: list[Pair] = field(default_factory=list)

    def links(self, choice: Any) -> tuple[Link, ...]:
        assert self.space is not None
        if isinstance(name := lone(choice), str) and name in self.named:
            return self.named[name]
        links = as_links(choice, self.space.nodes)
        joinable = {link[:2] for link in self.space.allowed_links}
        if strays := [link for link in links if link[:2] not in joinable]:
            raise ValidationError(f"This trial's hypotheses do not allow {shown(strays[0].name)}. Correct it.")
        return links


def with_batches(body: Any, lines_of: BatchReader) -> Any:
    """The request with every choice spelled one way. Records keep their places, so that pointers stay true."""
    given = as_object(body)
    predictions, judgments = (list(as_list(given.get(key, []))) for key in ("predictions", "judgments"))
    sources = {
        index: _at(("predictions", index), SourceSchema().load, row)
        for index, row in enumerate(predictions)
        if isinstance(row, dict) and "batch" in row
    }
    if not sources:
        return body
    by_pairs = [source["over"] == "pairs" for source in sources.values()]
    if any(by_pairs) and sum(by_pairs) < len(predictions):
        raise invalid(
            ("predictions",), "Models must predict the same choices. Take all from batches over `pairs`, or none."
        )
    if not judgments:
        raise invalid(("judgments",), "Give at least one judgment.")
    trials = {_trial_name(row, ("judgments", index)): _Trial() for index, row in enumerate(judgments)}
    written, size = {}, 0
    for index, source in sources.items():
        written[index] = _at(("predictions", index, "batch"), _predictions, source, lines_of, trials)
        if (size := size + sum(len(row["choice"]) for row in written[index])) > limits.PREDICTIONS:
            raise invalid(("predictions", index), _TOO_MANY)
    for index, row in enumerate(predictions):
        if index not in sources and (trial := trials.get(_trial_name(row, ("predictions", index)))):
            where, row = ("predictions", index, "choice"), as_object(row)
            choices = [spelling(_at(where, trial.links, choice)) for choice in as_list(row.get("choice", []))]
            predictions[index] = {**row, "choice": choices}
    judged = {index: _judgments(as_object(row), index, trials) for index, row in enumerate(judgments)}
    return {**given, "predictions": _spliced(predictions, written), "judgments": _spliced(judgments, judged)}


def _predictions(source: Json, lines_of: BatchReader, trials: dict[str, _Trial]) -> list[Json]:
    lines = lines_of(source["batch"])
    if lines is None:
        raise ValidationError(
            "There is no finished batch with this id. Wait for it, or send it again if it has expired."
        )
    rows, size = [], 0
    for line in lines:
        if (trial := trials.get(name := str(line["id"]))) is None:
            continue
        try:
            for place, menu in _menus(line, trial, source["over"]):
                size += len(menu)
                rows.append(
                    {
                        "model": source["model"],
                        "trial": name,
                        **place,
                        "choice": [*menu],
                        "probability": [*menu.values()],
                    }
                )
        except ValidationError as error:
            raise ValidationError(f"Item {shown(name)} {error.args[0]}") from None
        if size > limits.PREDICTIONS:
            raise ValidationError(_TOO_MANY)
    if missing := trials.keys() - {row["trial"] for row in rows}:
        raise ValidationError(f"No item has the id {shown(min(missing))}. Add it, or remove that trial's judgments.")
    return rows


def _menus(line: Json, trial: _Trial, over: str) -> Iterator[tuple[Json, dict[str, float]]]:
    if (result := line.get("result")) is None:
        raise ValidationError("failed, so it predicts nothing. Mend it, or remove that trial's judgments.")
    trial.space = space = _space(orjson.dumps(result["settings"]["hypotheses"]))
    if isinstance(space, StructureList):
        trial.named |= {structure["name"]: links_of(structure) for structure in result["structures"]}
    if over == "structures":
        yield {}, structure_menu(result, space)
        return
    menus = pair_menus(result, space)
    trial.pairs = list(menus)
    for pair, menu in menus.items():
        yield {"part": _part(pair)}, menu


def _judgments(row: Json, index: int, trials: dict[str, _Trial]) -> list[Json]:
    """A judged graph is one choice among structures, or one choice for each pair of nodes."""
    where = ("judgments", index, "choice")
    if row.get("choice") is None:
        raise invalid(where, "Give the graph that was chosen, or remove this judgment.")
    trial = trials[_trial_name(row, where[:2])]
    links = _at(where, trial.links, row["choice"])
    if not trial.pairs:
        return [{**row, "choice": spelling(links)}]
    return [{**row, "part": _part(pair), "choice": direction(pair, links)} for pair in trial.pairs]


def _part(pair: Pair) -> str:
    return orjson.dumps(pair).decode()


@lru_cache(maxsize=16)
def _space(hypotheses: bytes) -> Hypotheses:
    return HypothesesSchema().load(orjson.loads(hypotheses))


def _trial_name(row: Any, where: tuple[str, int]) -> str:
    return str(_at((*where, "trial"), as_label, _at(where, as_object, row).get("trial")))


def _spliced(rows: list[Any], expansions: dict[int, list[Json]]) -> list[Any]:
    """Each expansion's first record takes the place of its source, and the others go at the end."""
    firsts = [expansions[index][0] if index in expansions else row for index, row in enumerate(rows)]
    return firsts + [row for expansion in expansions.values() for row in expansion[1:]]


def _at(where: tuple[str | int, ...], read: Callable[..., Any], *given: Any) -> Any:
    try:
        return read(*given)
    except ValidationError as error:
        raise invalid(where, error.messages) from None
