"""A learner's course as flat records, each with its `step`: how many timelines it had seen."""

from typing import Any

import numpy as np

from causaltime.display.records import Names
from causaltime.display.settings import graph_fields, hypotheses_fields, question_settings
from causaltime.model.answer import Structures
from causaltime.model.hypotheses import Structure, StructureList
from causaltime.process_models.lesson import Chances, Lesson, Strengths
from causaltime.process_models.rules import RescorlaWagner


def course_records(lesson: Lesson, course: Strengths | Chances) -> dict[str, Any]:
    records = _strengths(lesson, course) if isinstance(course, Strengths) else _chances(lesson, course)
    warnings = [caveat._asdict() for caveat in dict.fromkeys(course.caveats)]
    return records | {"warnings": warnings, "settings": lesson_settings(lesson)}


def lesson_settings(lesson: Lesson) -> dict[str, Any]:
    """All of it but the timelines."""
    question, learner = lesson.question, lesson.learner
    own: dict[str, Any] = {"learner": {"rule": learner.rule, **vars(learner)}}
    own |= {"steps": list(lesson.steps)} if len(lesson.steps) < len(question.timelines) else {}
    if isinstance(learner, RescorlaWagner):
        options = {"ignore": list(question.options.ignore), "clip": question.options.clip}
        return own | {"hypotheses": hypotheses_fields(question.hypotheses), "options": options}
    own |= {"judgments": [_graph(each) for each in lesson.judgments]} if any(lesson.judgments) else {}
    return own | {"initial": _graph(lesson.initial), **question_settings(question)}


def _graph(structure: Structure | None) -> dict[str, Any] | None:
    return None if structure is None else graph_fields(structure)


def _strengths(lesson: Lesson, course: Strengths) -> dict[str, Any]:
    space = lesson.question.hypotheses
    nodes, pairs = space.nodes, Names(space).allowed_pairs
    effects = [nodes.index(node) for node in space.scored_nodes]
    return {
        "links": [
            {"step": step, "cause": nodes[cause], "effect": nodes[effect], "strength": strength}
            for step, row in zip(lesson.steps, course.links[:, *zip(*pairs, strict=True)].tolist(), strict=True)
            for (cause, effect), strength in zip(pairs, row, strict=True)
        ],
        "effects": [
            {"step": step, "effect": nodes[effect], "context": context[effect], "expected": expected[effect]}
            for step, context, expected in zip(
                lesson.steps, course.context.tolist(), course.expected.tolist(), strict=True
            )
            for effect in effects
        ],
        "exact": True,
    }


def _chances(lesson: Lesson, course: Chances) -> dict[str, Any]:
    space, relations, held = lesson.question.hypotheses, course.relations, course.held.clip(0.0, 1.0)
    names, given = Names(space), space.structures if isinstance(space, StructureList) else ()
    links, pairs = np.zeros((len(held), *relations.shape[1:], 3)), np.zeros((len(held), *relations.shape[1:], 4))
    for cause, effect in names.allowed_pairs:
        forward, backward = relations[:, cause, effect], relations[:, effect, cause]
        links[:, cause, effect] = held @ np.eye(3)[forward]
        ways = held @ np.eye(4)[(forward != 0) + 2 * (backward != 0)]
        pairs[:, cause, effect], pairs[:, effect, cause] = ways, ways[:, [0, 2, 1, 3]]
    links, pairs = np.minimum(links, 1.0), np.minimum(pairs, 1.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_odds = np.log(links[..., 1:].sum(axis=-1)) - np.log(links[..., 0])
    records: dict[str, Any] = {"links": [], "structures": [], "pairs": []}
    for index, step in enumerate(lesson.steps):
        best = (-held[index]).argsort(kind="stable")[: None if given else lesson.question.options.top]
        scored = names.structures(Structures(relations[best], held[index, best], None, None, best), given)
        records["structures"] += [
            {"step": step, "name": each["name"], "probability": each["probability"], "links": each["links"]}
            for each in scored
        ]
        records["links"] += [{"step": step, **each} for each in names.links(links[index], log_odds[index])]
        records["pairs"] += [{"step": step, **each} for each in names.pairs(pairs[index])]
    return records | {"exact": course.exact}
