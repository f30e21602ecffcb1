"""A learner with what it is shown: whether those fit together, and at what cost. Nothing here loads a kernel."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from causaltime.inference import admission
from causaltime.inference.unknowns.layout import layout_of
from causaltime.kernels.work import MOST_WORK
from causaltime.model import checks, limits
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats, Relations
from causaltime.model.consistency import check_member, check_timelines, without
from causaltime.model.errors import Refusal, inside
from causaltime.model.hypotheses import Graphs, Hypotheses, Structure, StructureList, as_structure
from causaltime.model.parameters import Model
from causaltime.model.question import Options, Question
from causaltime.model.spelling import links_in
from causaltime.model.timeline import Timeline
from causaltime.model.wording import listing, shown, suggestion
from causaltime.process_models.rules import Learner, NeurathsShip, RescorlaWagner
from causaltime.schemes.contingency.admission import check_openings
from causaltime.schemes.table import SCHEMES

MOST_ROWS = 1_000_000
"""Records of links, pairs and structures, over all the steps that are reported."""
WORK_PER_TIMELINE, WORK_PER_ROW = 500.0, 3.0
TOO_LONG = (
    "Following this learner would take too long. Give numbers for unknown parameters, fewer structures or timelines, "
    "or the person's `judgments`."
)

_UNHEEDED = ("at", "named", "check", "attribution")


@dataclass(frozen=True, eq=False)
class Lesson:
    """As `prepare` gives it."""

    question: Question
    learner: Learner
    initial: Structure | None
    judgments: tuple[Structure | None, ...]
    """What the person said after each timeline."""
    steps: tuple[int, ...]
    """After how many timelines to report."""


class Strengths(NamedTuple):
    """What an associative learner comes to, at each step that is reported."""

    links: Floats
    """[step, cause, effect]"""
    context: Floats
    """[step, effect]"""
    expected: Floats
    """[step, effect]: the summed strength of that timeline's cues, before its outcome was known."""
    caveats: tuple[Caveat, ...]


class Chances(NamedTuple):
    """What a learner who holds one structure comes to."""

    relations: Relations
    """[structure, cause, effect]"""
    held: Floats
    """[step, structure]: the chance of holding it, given the judgments before that step."""
    exact: bool
    caveats: tuple[Caveat, ...]


def prepare(
    timelines: Iterable[Timeline],
    hypotheses: Hypotheses,
    model: Model,
    options: Options,
    scheme: str,
    learner: Learner,
    judgments: Iterable[Any] | None = None,
    initial: Any = None,
    steps: Iterable[int] | None = None,
) -> Lesson:
    """The request, checked and with every default filled in."""
    checks.instance(learner, Learner, "RescorlaWagner, WinStayLoseSample or NeurathsShip", ("learner",))
    for key in _UNHEEDED:
        if getattr(options, key):
            raise Refusal(("options", key), f"A learner does not report `{key}`. Remove it; `steps` picks the reports.")
    if isinstance(learner, RescorlaWagner):
        question = _as_trials(timelines, hypotheses, options, learner)
        if initial is not None:
            raise Refusal(("initial",), "Rescorla-Wagner holds no structure: its strengths start at 0. Remove this.")
        judgments = None  # It never looks back at what it said.
    else:
        question = admission.ask(timelines, hypotheses, model, options, scheme, learn=False)
        if not SCHEMES[scheme].likelihood:
            raise Refusal(
                ("scheme",), f"This learner needs a likelihood, which the {scheme} scheme lacks. Use another."
            )
    count = len(question.timelines)
    with inside("initial"):
        initial = _judged(initial, hypotheses)
    lesson = Lesson(question, learner, initial, _judgments(judgments, hypotheses, count), _steps(steps, count))
    if (rows := rows_of(lesson)) > MOST_ROWS:
        raise Refusal(
            ("steps",),
            f"The result would have {rows:,} records, and the limit is {MOST_ROWS:,}. List the `steps` to report, or "
            "lower `options.top`.",
        )
    if cost(lesson) > 4 * MOST_WORK:
        raise Refusal(("learner",), TOO_LONG)
    return lesson


def _as_trials(timelines: Any, hypotheses: Hypotheses, options: Options, learner: RescorlaWagner) -> Question:
    """An associative learner has no use for a model or a scheme, and cycles do not trouble it."""
    checks.instance(hypotheses, Hypotheses, "Graphs or a StructureList", ("hypotheses",))
    timelines = without(timelines, options.ignore, hypotheses.nodes)
    check_timelines(timelines, hypotheses.nodes, once=False, running=False)
    if hypotheses.self_links:
        raise Refusal(("hypotheses", "self_links"), "With no times, a node cannot be a cue to itself. Leave this out.")
    cues = {link.cause for link in hypotheses.allowed_links}
    for node in sorted(learner.saliences.keys() - cues):
        detail = f"{shown(node)} is not among the causes, which are {listing(sorted(cues))}.{suggestion(node, cues)}"
        raise Refusal(("learner", "saliences", node), detail)
    for index, timeline in enumerate(timelines):
        if timeline.at_risk is not None:
            detail = "Rescorla-Wagner takes trials in order, and a group has none. Give each individual a timeline."
            raise Refusal(("timelines", index, "at_risk"), detail)
    question = Question(
        timelines, hypotheses, Model(), Options(ignore=options.ignore, clip=options.clip), "contingency"
    )
    check_openings(question)
    return question


def _judgments(given: Any, space: Hypotheses, count: int) -> tuple[Structure | None, ...]:
    if given is None:
        return (None,) * count
    given = given.astype(object).where(given.notna(), None) if hasattr(given, "notna") else given
    judged = checks.each(given, lambda each: _judged(each, space), 0, limits.TIMELINES, ("judgments",))
    if len(judged) not in (count, count - 1):
        raise Refusal(
            ("judgments",),
            f"There are {count:,} timelines and {len(judged):,} judgments. Give one for each timeline, with null where "
            "none was made. The last may be left off, and one made before them all is `initial`.",
        )
    return (*judged[: count - 1], None)


def _judged(value: Any, space: Hypotheses) -> Structure | None:
    """From a structure, its links, or its name. A data frame's gaps are NaN."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    structure = Structure((_by_name(value, space) if isinstance(value, str) else as_structure(value)).links)
    check_member(structure, space)
    return structure


def _by_name(name: str, space: Hypotheses) -> Structure:
    for structure in space.structures if isinstance(space, StructureList) else ():
        if structure.name == name:
            return structure
    return Structure(links_in(name, space.nodes))


def _steps(given: Iterable[int] | None, count: int) -> tuple[int, ...]:
    if given is None:
        return tuple(range(1, count + 1))
    return tuple(sorted({*checks.each(given, lambda step: checks.whole(step, 1, count), 1, count, ("steps",))}))


def most_structures(space: Hypotheses) -> int:
    """At most, without building the space."""
    if not isinstance(space, Graphs):
        return len(space.structures)
    return int(min((1 + len(space.relations)) ** (len(space.allowed_links) // len(space.relations)), limits.STRUCTURES))


def listed_structures(lesson: Lesson) -> int:
    """At most, at each step."""
    space, top = lesson.question.hypotheses, lesson.question.options.top
    if isinstance(lesson.learner, RescorlaWagner):
        return 0
    return min(most_structures(space), top) if isinstance(space, Graphs) else len(space.structures)


def rows_of(lesson: Lesson) -> int:
    space = lesson.question.hypotheses
    links = len({link[:2] for link in space.allowed_links})
    others = len(space.scored_nodes) if isinstance(lesson.learner, RescorlaWagner) else links
    return len(lesson.steps) * (links + others + listed_structures(lesson))


def memories(lesson: Lesson) -> Iterator[int]:
    """At each timeline, at most how many answers there are to when the learner last changed its mind."""
    count, last = 1, lesson.initial
    for judgment in lesson.judgments[: lesson.steps[-1]]:
        yield count
        count, last = count + 1 if None in (judgment, last) else count if judgment == last else 1, judgment


def cost(lesson: Lesson) -> float:
    """In units of work, to an order of magnitude."""
    question, count, writing = lesson.question, lesson.steps[-1], WORK_PER_ROW * rows_of(lesson)
    if isinstance(lesson.learner, RescorlaWagner):
        return writing + 10.0 * count
    spans = sum(memories(lesson)) if isinstance(lesson.learner, NeurathsShip) else count
    whole, structures = admission.cost(question), most_structures(question.hypotheses)
    if layout_of(question).unknowns:
        return writing + spans * admission.cost(part_of(question, question.timelines[: 1 + count // 3]))
    return writing + 2 * whole + count * (WORK_PER_TIMELINE + 0.2 * structures) + min(spans * structures * 2.0, 1e7)


def part_of(question: Question, timelines: Sequence[Timeline]) -> Question:
    return replace(question, timelines=tuple(timelines))
