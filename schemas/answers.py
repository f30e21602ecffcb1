"""The engine's answer as flat records, with names in values and never in keys."""

import math
from typing import Any

import numpy as np

from causaltime.model.answer import Posterior, Structures
from causaltime.model.arrays import Floats
from causaltime.model.caveats import caveats
from causaltime.model.hypotheses import Hypotheses, Structure, StructureList
from causaltime.model.question import Question
from schemas.hypotheses import NO_LINKS, link_json, link_name

Records = list[dict[str, Any]]


def answer_json(question: Question, answer: Posterior) -> dict[str, Any]:
    space, options = question.hypotheses, question.options
    names = _Names(space)
    listed = space.structures if isinstance(space, StructureList) else ()
    records = {
        "structures": names.structures(answer.structures, listed),
        "links": names.links(answer.links),
        "log_evidence": _finite(answer.log_evidence),
        "log_evidence_se": _finite(answer.log_evidence_se),
        "entropy_bits": float(answer.entropy_bits),
        "exact": bool(answer.exact),
        "parameters": [estimate._asdict() for estimate in answer.parameters],
        "warnings": [caveat._asdict() for caveat in dict.fromkeys((*caveats(question), *answer.caveats))],
    }
    if answer.named is not None:
        records["named"] = names.structures(answer.named, options.named)
    if answer.pairs is not None:
        records["pairs"] = names.pairs(answer.pairs)
    if options.at:
        records["trajectory"] = [
            {"time": float(time), "entropy_bits": float(entropy), "links": names.links(links)}
            for time, links, entropy in answer.trajectory
        ]
    if options.attribution:
        records["attributions"] = [attribution._asdict() for attribution in answer.attributions]
    if answer.contingencies:
        records["baselines"] = [contingency._asdict() for contingency in answer.contingencies]
    return records


class _Names:
    """Puts a space's names to the engine's indices."""

    def __init__(self, space: Hypotheses) -> None:
        self.nodes = space.nodes
        index = {node: position for position, node in enumerate(self.nodes)}
        allowed = {(index[link.cause], index[link.effect], link.relation): link for link in space.allowed_links}
        self.allowed_pairs = sorted({key[:2] for key in allowed})
        # Each link's record and label are made once, and shared by every structure that has the link.
        codes = {(cause * len(index) + effect) * 3 + kind: link for (cause, effect, kind), link in allowed.items()}
        self.records = {code: link_json(link) for code, link in codes.items()}
        self.labels = {code: link_name(link) for code, link in codes.items()}

    def structures(self, scored: Structures, given: tuple[Structure, ...]) -> Records:
        count = len(scored.relations)
        flat = scored.relations.reshape(count, len(self.nodes) ** 2)
        rows, cells = flat.nonzero()
        codes = (cells * 3 + flat[rows, cells]).tolist()
        records, labels = [self.records[code] for code in codes], [self.labels[code] for code in codes]
        edges = rows.searchsorted(np.arange(count + 1)).tolist()
        positions = range(count) if scored.position is None else scored.position.tolist()
        names = [given[position].name for position in positions] if given else [None] * count
        logs, errors = (_column(values, count) for values in (scored.log_likelihood, scored.log_likelihood_se))
        return [
            {
                "name": name or ", ".join(labels[first:last]) or NO_LINKS,
                "probability": probability,
                "log_likelihood": log,
                "log_likelihood_se": None if log is None else error,
                "links": records[first:last],
            }
            for name, probability, log, error, first, last in zip(
                names, scored.probability.tolist(), logs, errors, edges, edges[1:], strict=False
            )
        ]

    def links(self, chances: Floats) -> Records:
        table = chances.tolist()
        return [
            {
                "cause": self.nodes[cause],
                "effect": self.nodes[effect],
                "generative": generative,
                "preventative": preventative,
                "none": none,
            }
            for cause, effect in self.allowed_pairs
            for none, generative, preventative in [table[cause][effect]]
        ]

    def pairs(self, chances: Floats) -> Records:
        return [
            {
                "first": self.nodes[first],
                "second": self.nodes[second],
                **dict(zip(("none", "forward", "backward", "both"), chances[first, second].tolist(), strict=True)),
            }
            for first, second in sorted({(min(pair), max(pair)) for pair in self.allowed_pairs})
        ]


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _column(values: Floats | None, count: int) -> list[float | None]:
    if values is None:
        return [None] * count
    return [value if math.isfinite(value) else None for value in values.tolist()]
