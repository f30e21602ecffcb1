"""Each operation's answer as flat records, with names in values and never in keys."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from causaltime.display.settings import link_fields, order_settings, plan_fields, question_settings, timeline_fields
from causaltime.model.answer import Posterior, Structures
from causaltime.model.arrays import Floats
from causaltime.model.hypotheses import DIRECTIONS, NO_LINKS, Hypotheses, Structure, StructureList
from causaltime.model.question import Question
from causaltime.planning.decision import Advice, Decision, Prospect
from causaltime.simulation.order import Order, Stimuli

Records = list[dict[str, Any]]


def posterior_records(question: Question, answer: Posterior) -> dict[str, Any]:
    space, options = question.hypotheses, question.options
    names = Names(space)
    listed = space.structures if isinstance(space, StructureList) else ()
    records = {
        "structures": names.structures(answer.structures, listed),
        "links": names.links(answer.links, answer.log_odds, answer.links_se),
        "log_evidence": _finite(answer.log_evidence),
        "log_evidence_se": _finite(answer.log_evidence_se),
        "entropy_bits": float(answer.entropy_bits),
        "exact": bool(answer.exact),
        "parameters": [estimate._asdict() for estimate in answer.parameters],
        "warnings": [caveat._asdict() for caveat in dict.fromkeys(answer.caveats)],
    }
    if answer.named is not None:
        records["named"] = names.structures(answer.named, options.named)
    if answer.pairs is not None:
        records["pairs"] = names.pairs(answer.pairs)
    if options.at:
        records["trajectory"] = [
            {"time": float(time), "entropy_bits": float(entropy), "links": names.links(links, log_odds)}
            for time, links, entropy, log_odds in answer.trajectory
        ]
    if options.attribution:
        records["attributions"] = [attribution._asdict() for attribution in answer.attributions]
    if answer.contingencies:
        records["baselines"] = [contingency._asdict() for contingency in answer.contingencies]
    if options.check:
        records["fits"] = [fit._asdict() for fit in answer.fits]
    if question.learned:
        records |= {"habits": [habits._asdict() for habits in answer.habits], "resolution": answer.resolution}
    return records | {"settings": question_settings(question)}


def advice_records(decision: Decision, advice: Advice) -> dict[str, Any]:
    names = list(decision.plan.costs)

    def record(prospect: Prospect) -> dict[str, Any]:
        fields = prospect._asdict()
        (kind, node), costs = fields.pop("action"), dict(zip(names, map(_finite, fields.pop("costs")), strict=True))
        return {"action": kind, "node": node, **fields, **({"costs": costs} if costs else {})}

    if decision.plan.at is None:
        (now,) = advice.turns
        found: dict[str, Any] = {"actions": list(map(record, now.prospects)), "entropy_bits": now.entropy_bits}
    else:
        decisions = [
            {"time": time, **record(each), "taken": taken and each.action == taken, "entropy_bits": entropy_bits}
            for time, prospects, entropy_bits, taken in advice.turns
            for each in prospects
        ]
        found = {"decisions": decisions}
    return found | {
        "warnings": [caveat._asdict() for caveat in advice.caveats],
        "settings": {**question_settings(decision.question), "plan": plan_fields(decision.plan)},
    }


def stimuli_records(order: Order, answer: Stimuli) -> dict[str, Any]:
    return {
        # A client can count on finding both, even in a timeline where nothing happened.
        "timelines": [{"events": {}, "interventions": {}} | timeline_fields(timeline) for timeline in answer.timelines],
        "seed": order.seed,
        "parameters": [drawn._asdict() for drawn in answer.parameters],
        "runaways": [{"timeline": index, "time": answer.timelines[index].end} for index in answer.runaways],
        "warnings": [caveat._asdict() for caveat in answer.caveats],
        "settings": order_settings(order),
    }


class Names:
    """Puts a space's names to the engine's indices."""

    def __init__(self, space: Hypotheses) -> None:
        self.nodes = space.nodes
        index = {node: position for position, node in enumerate(self.nodes)}
        allowed = {(index[link.cause], index[link.effect], link.relation): link for link in space.allowed_links}
        self.allowed_pairs = sorted({key[:2] for key in allowed})
        # Each link's record and label are made once, and shared by every structure that has the link.
        codes = {(cause * len(index) + effect) * 3 + kind: link for (cause, effect, kind), link in allowed.items()}
        self.records = {code: link_fields(link) for code, link in codes.items()}
        self.labels = {code: link.name for code, link in codes.items()}

    def structures(self, scored: Structures, given: Sequence[Structure]) -> Records:
        count = len(scored.relations)
        flat = scored.relations.reshape(count, len(self.nodes) ** 2)
        rows, cells = flat.nonzero()
        codes = (cells * 3 + flat[rows, cells]).tolist()
        records, labels = [self.records[code] for code in codes], [self.labels[code] for code in codes]
        edges = rows.searchsorted(np.arange(count + 1)).tolist()
        positions = range(count) if scored.position is None else scored.position.tolist()
        names = [given[position].name for position in positions] if given else [None] * count
        logs, errors = (_column(values, count) for values in (scored.log_likelihood, scored.log_likelihood_se))
        found = [
            {
                "name": name or ", ".join(labels[first:last]) or NO_LINKS,
                "probability": probability,
                "log_likelihood": None if error is None else log,
                "log_likelihood_se": None if log is None else error,
                "links": records[first:last],
            }
            for name, probability, log, error, first, last in zip(
                names, scored.probability.tolist(), logs, errors, edges, edges[1:], strict=False
            )
        ]
        for record, error in zip(
            found, () if scored.probability_se is None else scored.probability_se.tolist(), strict=False
        ):
            record["probability_se"] = error
        return found

    def links(self, chances: Floats, log_odds: Floats, errors: Floats | None = None) -> Records:
        table, odds = chances.tolist(), log_odds.tolist()
        return [
            {
                "cause": self.nodes[cause],
                "effect": self.nodes[effect],
                "generative": generative,
                "preventative": preventative,
                "none": none,
                "log_odds": _finite(odds[cause][effect]),
                **({} if errors is None else {"probability_se": float(errors[cause, effect].max())}),
            }
            for cause, effect in self.allowed_pairs
            for none, generative, preventative in [table[cause][effect]]
        ]

    def pairs(self, chances: Floats) -> Records:
        return [
            {
                "first": self.nodes[first],
                "second": self.nodes[second],
                **dict(zip(DIRECTIONS, chances[first, second].tolist(), strict=True)),
            }
            for first, second in sorted({(min(pair), max(pair)) for pair in self.allowed_pairs if pair[0] != pair[1]})
        ]


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _column(values: Floats | None, count: int) -> list[float | None]:
    if values is None:
        return [None] * count
    return [value if math.isfinite(value) else None for value in values.tolist()]
