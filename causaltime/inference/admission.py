"""Whether a question can be taken on, and roughly what it will cost, without loading any kernel."""

from importlib import import_module
from types import ModuleType

from causaltime.inference.spaces.sizes import (
    MOST_ACYCLIC_NODES,
    MOST_FAMILIES,
    WORK_PER_GATE,
    cycle_nodes,
    family_count,
    gate_count,
)
from causaltime.inference.unknowns.layout import Layout, unknown_names
from causaltime.kernels.work import MOST_WORK
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Hypotheses, LinkSpace
from causaltime.model.question import Question

MOST_INTEGRATED_FAMILIES = 30_000

_OVERHEAD = 300.0
_TYPICAL_DRAWS, _FEWEST_DRAWS = 8_000, 1_500
_FAMILIES_KEPT = 100
"""Of a large space, about this many are still integrated after the first rounds."""


def check(question: Question) -> None:
    """Refuse what is too large, or what the scheme cannot answer."""
    _check_space(question.hypotheses)
    _scheme_demands(question).check(question)
    if question.scheme == "summary":
        return
    if unknown := unknown_names(question):
        _check_integral(question, ", ".join(unknown))
    if len(question.options.at) * gate_count(question.hypotheses) * WORK_PER_GATE > MOST_WORK:
        raise Refusal(
            ("options", "at"), "That is too many times for so large a space. List fewer, or set `max_parents`."
        )


def cost(question: Question) -> float:
    """In units of work. It only picks a lane, so an order of magnitude will do."""
    times = len(question.options.at)
    sums = WORK_PER_GATE * gate_count(question.hypotheses) * (4 + times)
    if question.scheme == "summary":
        return _OVERHEAD + sums + float(_scheme_demands(question).cost(question))
    families = family_count(question.hypotheses)
    if unknown_names(question):
        sums *= _FEWEST_DRAWS if Layout(question).shared else 1
        scores = (_FEWEST_DRAWS * families + _TYPICAL_DRAWS * min(families, _FAMILIES_KEPT)) * (1 + times)
    else:
        scores = families * (2 if times else 1)
    return _OVERHEAD + sums + scores * _family_cost(question)


def _scheme_demands(question: Question) -> ModuleType:
    return import_module(f"causaltime.schemes.{question.scheme}.admission")


def _family_cost(question: Question) -> float:
    return float(_scheme_demands(question).family_cost(question))


def _check_integral(question: Question, unknown: str) -> None:
    if (families := family_count(question.hypotheses)) > MOST_INTEGRATED_FAMILIES:
        raise Refusal(
            ("hypotheses",),
            f"These hypotheses have {families:,} families (a node with its incoming links), and with unknown "
            f"parameters the limit is {MOST_INTEGRATED_FAMILIES:,}. Set `max_parents`, or give numbers for {unknown}.",
        )
    if _FEWEST_DRAWS * min(families, _FAMILIES_KEPT) * _family_cost(question) > 4 * MOST_WORK:
        faster = '"scheme": "rate", ' if question.scheme == "event" else ""
        raise Refusal(
            ("model",),
            f"Integrating over {unknown} would take too long with this much data. Give numbers for them (a part of "
            f"the data will estimate them well), or try {faster}fewer hypotheses or fewer timelines.",
        )


def _check_space(space: Hypotheses) -> None:
    if not isinstance(space, LinkSpace):
        return
    if (families := family_count(space)) > MOST_FAMILIES:
        raise Refusal(
            ("hypotheses",),
            f"These hypotheses have {families:.3g} families (a node with its incoming links), and the limit is "
            f"{MOST_FAMILIES:,}. Set `max_parents`, lower it, or name fewer nodes.",
        )
    if (nodes := len(cycle_nodes(space))) > MOST_ACYCLIC_NODES:
        raise Refusal(
            ("hypotheses", "acyclic"),
            f"`acyclic` takes at most {MOST_ACYCLIC_NODES} nodes that are both causes and effects, and here are "
            f"{nodes}. Allow cycles, or give `causes` and `effects` that overlap less.",
        )
