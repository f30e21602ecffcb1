"""Writes out the predictions that a request for fits takes from finished batches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, cycle
from typing import Any

import orjson
from marshmallow import ValidationError

from causaltime.fits.predictions import moment
from causaltime.model.hypotheses import Hypotheses, Link, StructureList
from schemas import limits
from schemas.fits.actions import with_replays
from schemas.fits.graphs import as_links
from schemas.fits.menus import (
    Pair,
    as_of,
    direction,
    link_value,
    links_of,
    pair_menus,
    spelling,
    structure_menu,
    structure_value,
)
from schemas.fits.records import filled
from schemas.fits.sources import BatchReader, Json, at, read_lines, source_of
from schemas.hypotheses import HypothesesSchema
from schemas.problems import invalid, shown
from schemas.values import as_label, as_list, as_number, as_object, lone

_TOO_MANY = f"This makes over {limits.PREDICTIONS:,} predictions. Fit fewer models at a time, or over `pairs`."


@dataclass
class _Trial:
    """What was asked on a judged trial, and what the batches say its choices are."""

    asked: dict[float | None, dict[str | int | None, None]] = field(default_factory=dict)
    """At each time, the parts."""
    nodes: set[str] = field(default_factory=set)
    joinable: set[Pair] = field(default_factory=set)
    """In the space of any batch."""
    named: dict[str, tuple[Link, ...]] = field(default_factory=dict)
    pairs: dict[Pair, None] = field(default_factory=dict)

    def links(self, choice: Any) -> tuple[Link, ...]:
        if isinstance(name := lone(choice), str) and name in self.named:
            return self.named[name]
        links = as_links(choice, self.nodes)
        if strays := [link for link in links if link[:2] not in self.joinable]:
            raise ValidationError(f"This trial's hypotheses do not allow {shown(strays[0].name)}. Correct it.")
        return links


def with_batches(body: Any, lines_of: BatchReader) -> Any:
    """The request with every choice spelled one way. Records keep their places, so that pointers stay true."""
    given = as_object(body)
    predictions, judgments = (list(map(filled, as_list(given.get(key, [])))) for key in ("predictions", "judgments"))
    rated = any(isinstance(row, dict) and "rating" in row for row in judgments)
    sources = {
        index: at(("predictions", index), source_of, row, rated)
        for index, row in enumerate(predictions)
        if isinstance(row, dict) and "batch" in row
    }
    if not sources:
        return body
    overs = [source["over"] for source in sources.values()]
    if 0 < overs.count("pairs") < len(predictions):
        raise invalid(
            ("predictions",), "Models must predict the same choices. Take all from batches over `pairs`, or none."
        )
    if 0 < overs.count("actions") < len(sources):
        raise invalid(("predictions",), "Fit choices of action in one request, and choices of graph in another.")
    trials = _trials(judgments)
    if "actions" in overs:
        return with_replays(given, predictions, sources, lines_of, trials)
    if not judgments:
        raise invalid(("judgments",), "Give at least one judgment.")
    written, size = {}, 0
    for index, source in sources.items():
        written[index] = at(("predictions", index, "batch"), _predictions, source, lines_of, trials, rated)
        if (size := size + sum(map(_size, written[index]))) > limits.PREDICTIONS:
            raise invalid(("predictions", index), _TOO_MANY)
    if rated:
        return {**given, "predictions": _spliced(predictions, written)}
    _share_menus([row for rows in written.values() for row in rows])
    for index, row in enumerate(predictions):
        if index not in sources:
            predictions[index] = _respelled(at(("predictions", index), as_object, row), index, trials)
    judged = {index: _judgments(as_object(row), index, trials) for index, row in enumerate(judgments)}
    return {**given, "predictions": _spliced(predictions, written), "judgments": _spliced(judgments, judged)}


def _trials(judgments: list[Any]) -> dict[str, _Trial]:
    trials: dict[str, _Trial] = defaultdict(_Trial)
    for index, given in enumerate(judgments):
        row = at(("judgments", index), as_object, given)
        time, part = (
            None if row.get(name) in (None, [], {}) else at(("judgments", index, name), read, row[name])
            for name, read in (("time", as_number), ("part", as_label))
        )
        trials[_trial_name(row, ("judgments", index))].asked.setdefault(time and moment(time), {})[part] = None
    return dict(trials)


def _predictions(source: Json, lines_of: BatchReader, trials: dict[str, _Trial], rated: bool) -> list[Json]:
    rows: list[Json] = []
    size = 0

    def add(line: Json, result: Json) -> None:
        nonlocal size
        if "links" not in result:
            raise ValidationError("has no beliefs about links. If it is a replayed trial, set `over` to 'actions'.")
        trial = trials[str(line["id"])]
        space = _space(orjson.dumps(result["settings"]["hypotheses"]))
        trial.nodes.update(space.nodes)
        trial.joinable.update(link[:2] for link in space.allowed_links)
        if isinstance(space, StructureList):
            trial.named |= {structure["name"]: links_of(structure) for structure in result["structures"]}
        for time, parts in trial.asked.items():
            place = {"model": source["model"], "grid": source.get("grid"), "trial": str(line["id"])}
            place |= {} if time is None else {"time": time}
            belief = as_of(result, time)
            for row in _values(belief, space, trial, source, parts) if rated else _menus(belief, space, trial, source):
                rows.append(place | row)
                size += _size(row)
        if size > limits.PREDICTIONS:
            raise ValidationError(f"is too much. {_TOO_MANY}")

    read_lines(source, lines_of, trials, add)
    return rows


def _share_menus(rows: list[Json]) -> None:
    """What lies outside one model's space, as cycles do for the contingency scheme, has no chance under that model."""
    by_question: dict[tuple[Any, ...], list[Json]] = defaultdict(list)
    for row in rows:
        by_question[row["trial"], row.get("part"), row.get("time")].append(row)
    for alike in by_question.values():
        offered = dict.fromkeys(chain.from_iterable(row["choice"] for row in alike))
        for row in alike:
            if len(row["choice"]) < len(offered):
                chances = dict.fromkeys(offered, 0.0) | dict(zip(row["choice"], row["probability"], strict=True))
                row |= {"choice": [*chances], "probability": [*chances.values()]}


def _size(row: Json) -> int:
    return len(row["choice"]) if "choice" in row else 1


def _menus(result: Json, space: Hypotheses, trial: _Trial, source: Json) -> Iterator[Json]:
    menus: list[tuple[Json, dict[str, float]]]
    if source["over"] == "structures":
        menus = [({}, structure_menu(result, space))]
    else:
        by_pair = pair_menus(result, space)
        trial.pairs |= dict.fromkeys(by_pair)
        menus = [({"part": _part(pair)}, menu) for pair, menu in by_pair.items()]
    return ({**place, "choice": [*menu], "probability": [*menu.values()]} for place, menu in menus)


def _values(result: Json, space: Hypotheses, trial: _Trial, source: Json, parts: Iterable[Any]) -> Iterator[Json]:
    """A rating's `part` says what was rated. It may be left out if the space has one link."""
    scale = source.get("scale", "probability")
    for part in parts:
        if part is None and len(space.allowed_links) > 1:
            raise ValidationError("has several links. Say what each judgment rates in its `part`, such as 'A->B'.")
        try:
            links = tuple(space.allowed_links) if part is None else trial.links(str(part))
        except ValidationError as error:
            raise ValidationError(f"cannot predict the `part` {shown(part)}. {error.args[0]}") from None
        if source["over"] == "structures":
            value = structure_value(result, space, links, scale)
        elif len(links) == 1 and links[0] in space.allowed_links:
            value = link_value(result, space, links[0], scale)
        else:
            raise ValidationError(f"has no link {shown(part)}. Correct that `part`, or set `over` to 'structures'.")
        yield {"value": value} | ({} if part is None else {"part": part})


def _respelled(row: Json, index: int, trials: dict[str, _Trial]) -> Json:
    """A prediction that is written out beside a batch's, with its graphs spelled as theirs are."""
    names = [_trial_name({"trial": name}, ("predictions", index)) for name in as_list(row.get("trial"))]
    choices = as_list(row.get("choice", []))
    if len(names) not in (1, len(choices)):
        return row
    where = ("predictions", index, "choice")
    spelled = [
        spelling(at(where, trials[name].links, choice)) if name in trials else str(choice)
        for name, choice in zip(cycle(names), choices)
    ]
    return {**row, "choice": spelled}


def _judgments(row: Json, index: int, trials: dict[str, _Trial]) -> list[Json]:
    """A judged graph is one choice among structures, or one choice for each pair of nodes."""
    where = ("judgments", index, "choice")
    if row.get("choice") is None:
        raise invalid(where, "Give the graph that was chosen, or remove this judgment.")
    trial = trials[_trial_name(row, where[:2])]
    links = at(where, trial.links, row["choice"])
    if not trial.pairs:
        return [{**row, "choice": spelling(links)}]
    return [{**row, "part": _part(pair), "choice": direction(pair, links)} for pair in trial.pairs]


def _part(pair: Pair) -> str:
    return orjson.dumps(pair).decode()


@lru_cache(maxsize=16)
def _space(hypotheses: bytes) -> Hypotheses:
    return HypothesesSchema().load(orjson.loads(hypotheses))


def _trial_name(row: Any, where: tuple[str, int]) -> str:
    return str(at((*where, "trial"), as_label, at(where, as_object, row).get("trial")))


def _spliced(rows: list[Any], expansions: dict[int, list[Json]]) -> list[Any]:
    """Each expansion's first record takes the place of its source, and the others go at the end."""
    firsts = [expansions[index][0] if index in expansions else row for index, row in enumerate(rows)]
    return firsts + [row for expansion in expansions.values() for row in expansion[1:]]
