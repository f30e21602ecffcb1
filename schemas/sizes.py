"""How large a posterior's result can be. A few bytes of `top` or `at` can ask for gigabytes."""

from collections import Counter

from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Graphs, Hypotheses
from causaltime.model.question import Question
from causaltime.process_models.lesson import Lesson, listed_structures, rows_of
from schemas import limits

WORK_PER_BYTE = 0.03
"""To list, encode, store and send a result."""

_RECORD_BYTES, _LINK_BYTES = 165, 55
"""Without their nodes' names."""


def result_bytes(question: Question) -> dict[str, float]:
    """At most, by the option that asks for them. Attributions and the caller's own structures are left out."""
    space, options = question.hypotheses, question.options
    names, parents = _names_bytes(space), Counter(effect for _, effect in {link[:2] for link in space.allowed_links})
    sizes: dict[str, float] = {"at": len(options.at) * parents.total() * (_RECORD_BYTES + names)}
    if isinstance(space, Graphs):
        most_parents = limits.NODES if space.max_parents is None else space.max_parents
        links = sum(min(count, most_parents) for count in parents.values())
        listed = min(options.top, (1 + len(space.relations)) ** min(parents.total(), 64))
        sizes["top"] = listed * (_RECORD_BYTES + links * (_LINK_BYTES + 2 * names))
    return sizes


def check_result(question: Question, attributions: int = 0) -> None:
    sizes = result_bytes(question) | {"attribution": attributions * (_RECORD_BYTES + _names_bytes(question.hypotheses))}
    if (total := sum(sizes.values())) > limits.RESULT_BYTES:
        option = max(sizes, key=sizes.__getitem__)
        raise Refusal(
            ("options", option),
            f"The result could take {total / 2**20:,.0f} MB, and the limit is {limits.RESULT_BYTES >> 20} MB. Ask for "
            f"less in `{option}`, split the request, or shorten the nodes' names.",
        )


def check_rows(lesson: Lesson) -> None:
    space = lesson.question.hypotheses
    names, links = _names_bytes(space), len({link[:2] for link in space.allowed_links})
    spelled = len(lesson.steps) * listed_structures(lesson) * links / 2 * (_LINK_BYTES + 2 * names)
    if (total := rows_of(lesson) * (_RECORD_BYTES + names) + spelled) > limits.RESULT_BYTES:
        raise Refusal(
            ("steps",),
            f"The result could take {total / 2**20:,.0f} MB, and the limit is {limits.RESULT_BYTES >> 20} MB. List the "
            "`steps` to report, or lower `options.top`.",
        )


def _names_bytes(space: Hypotheses) -> int:
    """Of a cause and an effect."""
    return 2 * max(len(node.encode()) for node in space.nodes)
