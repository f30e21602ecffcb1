"""What a posterior predicts: the probability of each choice that it offers, or a number for what is rated."""

import math
from bisect import bisect_left, bisect_right
from functools import lru_cache
from operator import itemgetter
from typing import Any

import numpy as np
from marshmallow import ValidationError

from causaltime.fits.predictions import moment
from causaltime.model.hypotheses import DIRECTIONS, NO_LINKS, RELATION_NAMES, RELATIONS, Hypotheses, Link, StructureList
from schemas.problems import shown

Result = dict[str, Any]
Pair = tuple[str, str]
_UNLISTED = (Link("", ""),)
"""Stands for all the structures that a `top` list leaves out."""


def spelling(links: tuple[Link, ...]) -> str:
    return ", ".join(link.name for link in links) or NO_LINKS


def direction(pair: Pair, links: tuple[Link, ...]) -> str:
    joined = {link[:2] for link in links}
    return DIRECTIONS[(pair in joined) + 2 * (pair[::-1] in joined)]


def links_of(structure: dict[str, Any]) -> tuple[Link, ...]:
    return tuple(Link(link["cause"], link["effect"], RELATIONS[link["relation"]]) for link in structure["links"])


def as_of(result: Result, time: float | None) -> Result:
    """What was believed in mid-trial, which is known only link by link. A learner's times are its steps."""
    if "learner" in result["settings"]:
        return _at_step(result, result["links"][-1]["step"] if time is None else time)
    if time is None:
        return result
    for belief in result.get("trajectory", ()):
        if moment(belief["time"]) == time:
            kept = {field: value for field, value in result.items() if field not in ("pairs", "structures", "named")}
            return kept | {"links": belief["links"]}
    raise ValidationError(f"has no belief at time {time:g}. Send the batch again with that time in `options.at`.")


def _at_step(result: Result, step: float) -> Result:
    step_of = itemgetter("step")
    then: Result = {"log_evidence": None}
    for table in result.keys() & {"links", "structures", "pairs"}:
        rows = result[table]
        then[table] = rows[bisect_left(rows, step, key=step_of) : bisect_right(rows, step, key=step_of)]
    if not then["links"]:
        raise ValidationError(f"has no step {step:g}. For a learner, `time` is how many timelines had been seen.")
    return result | then


def _check_chances(result: Result) -> None:
    if "strength" in result["links"][0]:
        raise ValidationError("has strengths, and no chances. Fit them to ratings of `links`, with no `log_odds`.")


def _structures(result: Result) -> list[Result]:
    _check_chances(result)
    if "structures" not in result:
        raise ValidationError(
            "has only each link's chance in mid-trial, which here does not give this one. Fit ratings of `links`, or "
            "send the evidence up to each time as an item of its own."
        )
    return list(result["structures"])


def link_value(result: Result, space: Hypotheses, link: Link, scale: str) -> float:
    chances = next(each for each in result["links"] if (each["cause"], each["effect"]) == link[:2])
    if "strength" in chances and scale != "log_odds":
        return float(chances["strength"] if RELATION_NAMES[link.relation] == "generative" else -chances["strength"])
    _check_chances(result)
    own = chances[RELATION_NAMES[link.relation]]
    other = chances["preventative" if RELATION_NAMES[link.relation] == "generative" else "generative"]
    if scale != "log_odds":
        return float(own - other if scale == "signed" else own)
    # The batch's own log odds, of any link against none, outlast the rounding of chances to 0 and 1.
    alone = sum(each[:2] == link[:2] for each in space.allowed_links) == 1
    odds = chances["log_odds"] if alone else _log(own) - _log(other + chances["none"])
    return _finite_odds(odds, link.name)


def structure_value(result: Result, space: Hypotheses, links: tuple[Link, ...], scale: str) -> float:
    listed = _structures(result)
    found = next((each for each in (*listed, *result.get("named", ())) if links_of(each) == links), None)
    if found is None:
        raise ValidationError(
            f"does not list {shown(spelling(links))}. Send the batch again with it in `options.named`."
        )
    if scale != "log_odds":
        return float(found["probability"])
    logs = {links_of(each): _log(each["probability"]) for each in (*listed, found)}
    if isinstance(space, StructureList):
        if result["log_evidence"] is not None:  # Likelihoods outlast the rounding of chances to 0.
            priors = {each.links: _log(each.prior) for each in space.structures}
            scores = {links_of(each): each["log_likelihood"] for each in listed}
            logs = {its: -math.inf if score is None else score + priors[its] for its, score in scores.items()}
    elif not _is_whole(space, len(listed)):
        logs[_UNLISTED] = _log(rest if (rest := 1 - math.fsum(map(math.exp, logs.values()))) > 1e-12 else 0)
    own = logs.pop(links)
    return _finite_odds(own - float(np.logaddexp.reduce([-math.inf, *logs.values()])), spelling(links))


def _log(chance: float) -> float:
    return math.log(chance) if chance > 0 else -math.inf


def _finite_odds(log_odds: float | None, rated: str) -> float:
    if log_odds is None or not math.isfinite(log_odds):
        raise ValidationError(f"is certain about {shown(rated)}, so its log odds are infinite. Use another `scale`.")
    return log_odds


def structure_menu(result: Result, space: Hypotheses) -> dict[str, float]:
    structures = _structures(result)
    if isinstance(space, StructureList):
        return {spelling(links_of(each)): each["probability"] for each in structures}
    # A `top` list can sum to 1 to the last digit and still be short, and every choice counts in a softmax.
    if not _is_whole(space, len(structures)):
        raise ValidationError(
            f"lists only its top {len(structures):,} structures. Send the batch again with `options.top` as large as "
            "the space, or fit over `pairs`."
        )
    return {each["name"]: each["probability"] for each in structures}


def pair_menus(result: Result, space: Hypotheses) -> dict[Pair, dict[str, float]]:
    """For each pair of nodes, the chance of each direction that the space allows."""
    _check_chances(result)
    present = {(link["cause"], link["effect"]): 1 - link["none"] for link in result["links"]}
    pairs = sorted({(min(pair), max(pair)) for pair in present if pair[0] != pair[1]})
    if "pairs" in result:
        chances = {(record["first"], record["second"]): record for record in result["pairs"]}
    elif len(pairs) == len(present) or _directions_are_independent(result, space):
        chances = {pair: _product(present.get(pair, 0.0), present.get(pair[::-1], 0.0)) for pair in pairs}
    elif (listed := _structures(result)) and (isinstance(space, StructureList) or _is_whole(space, len(listed))):
        chances = {pair: dict.fromkeys(DIRECTIONS, 0.0) for pair in pairs}
        for structure in listed:
            links = links_of(structure)
            for pair in pairs:
                chances[pair][direction(pair, links)] += structure["probability"]
    else:
        raise ValidationError("has no probabilities for pairs. Send the batch again with `options.pairs` set.")
    menus = {}
    for pair in pairs:
        forward, backward = pair in present, pair[::-1] in present
        allowed = zip(DIRECTIONS, (True, forward, backward, forward and backward), strict=True)
        menus[pair] = {name: max(chances[pair][name], 0.0) for name, offered in allowed if offered}
    return menus


def _product(forward: float, backward: float) -> dict[str, float]:
    chances = (first * second for second in (1 - backward, backward) for first in (1 - forward, forward))
    return dict(zip(DIRECTIONS, chances, strict=True))


def _directions_are_independent(result: Result, space: Hypotheses) -> bool:
    """They are in different families, which only a list, acyclicity, ties or a shared unknown can couple."""
    if "habits" in result:
        return False
    if isinstance(space, StructureList) or space.acyclic or result["settings"]["options"].get("resolution"):
        return False
    return all(estimate["effect"] is not None for estimate in result["parameters"])


@lru_cache(maxsize=64)
def _is_whole(space: Any, listed: int) -> bool:
    """Whether the space holds no more graphs than were listed. They are grown link by link until it shows."""
    graphs: list[tuple[Link, ...]] = [()]
    for link in space.allowed_links:
        grown = ((*links, link) for links in graphs if not links or links[-1][:2] != link[:2])
        graphs += [links for links in grown if not space.exclusion(links)]
        if len(graphs) > listed:
            return False
    return True
