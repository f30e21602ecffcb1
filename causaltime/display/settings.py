"""Questions as plain fields, in their one spelling: what an answer shows as `settings`, and the service stores."""

from dataclasses import asdict, replace
from typing import Any

from causaltime.model.hypotheses import RELATION_NAMES, Hypotheses, Link, Structure, StructureList
from causaltime.model.laws import NO_BACKGROUND, Law
from causaltime.model.parameters import LinkModel, Model
from causaltime.model.priors import GammaPrior, Prior, UniformPrior, Value
from causaltime.model.question import Question
from causaltime.model.timeline import SERIES, Timeline
from causaltime.planning.plan import Cost, Every, Plan
from causaltime.schemes.table import OWNERS, SCHEMES
from causaltime.simulation.order import Order

Fields = dict[str, Any]


def question_settings(question: Question) -> Fields:
    """All of it but the timelines."""
    options = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in vars(question.options).items()
        if OWNERS.get(key, question.scheme) == question.scheme
    }
    model = question.model if SCHEMES[question.scheme].timed else question.model.with_laws(None)
    return {
        "scheme": question.scheme,
        "hypotheses": hypotheses_fields(question.hypotheses),
        "model": model_fields(_less_what_is_learned(question) if question.learned else model),
        "options": options | {"named": [graph_fields(structure) for structure in question.options.named]},
    }


def _less_what_is_learned(question: Question) -> Model:
    """Beside a stated law, a missing strength has the thesis's prior. What is learned stays out, as it was sent."""
    model, stated = question.model, question.stated
    windowed = stated.prevention.window is not None
    return replace(
        model,
        delay=stated.delay and model.delay,
        strength=stated.strength if stated.delay is None else model.strength,
        background=stated.background and model.background,
        prevention=model.prevention if windowed else stated.prevention,
        sharing=stated.sharing,
    )


def order_settings(order: Order) -> Fields:
    """With its seed."""
    return {
        "structure": graph_fields(order.structure),
        "model": model_fields(order.model),
        "timeline": timeline_fields(order.template) | {"start": order.template.start},
        "effects": list(order.effects),
        "random_interventions": order.placement._asdict(),
        "count": order.count,
        "options": {"seed": order.seed, "cap": order.cap, "resolution": order.resolution},
    }


def plan_fields(plan: Plan) -> Fields:
    fields = {key: value for key, value in vars(plan).items() if value is not None}
    if plan.at is not None:
        fields["at"] = asdict(plan.at) if isinstance(plan.at, Every) else list(plan.at)
    costs = {name: _cost_fields(cost) for name, cost in plan.costs.items()}
    return {**fields, "actions": list(plan.actions), "cost": _cost_fields(plan.cost), "costs": costs}


def _cost_fields(cost: Cost) -> Fields:
    return {key: value for key, value in vars(cost).items() if value is not None or key == "window"}


def timeline_fields(timeline: Timeline) -> Fields:
    """Its series stay arrays. A `start` that may yet be asked for stays left out."""
    fields: Fields = (
        {"end": timeline.end} if timeline.doubtful_start else {"start": timeline.start, "end": timeline.end}
    )
    for kind in SERIES:
        if series := getattr(timeline, kind):
            fields[kind] = series
    if timeline.at_risk is not None:
        fields["at_risk"] = timeline.at_risk
    return fields


def hypotheses_fields(space: Hypotheses) -> Fields:
    if isinstance(space, StructureList):
        structures = [{**graph_fields(each), "prior": each.prior} for each in space.structures]
        return {"structures": structures, "self_links": space.self_links}
    causes, effects = list(space.causes), list(space.effects)
    return {
        **({"nodes": causes} if causes == effects else {"causes": causes, "effects": effects}),
        "relations": [RELATION_NAMES[relation] for relation in space.relations],
        "link_prior": space.link_prior,
        "max_parents": space.max_parents,
        "acyclic": space.acyclic,
        "self_links": space.self_links,
    }


def link_fields(link: Link) -> Fields:
    return {"cause": link.cause, "effect": link.effect, "relation": RELATION_NAMES[link.relation]}


def model_fields(model: Model) -> Fields:
    """Every law is named, so that a delay's `mean` alone cannot be taken for a Poisson background's."""
    fields = _acting(model) | {"background": _law(model.background), "background_on": model.background_on}
    return _given(**fields, sharing=model.sharing) | {
        "once": model.once,
        "links": [{"cause": link.cause, "effect": link.effect, **_acting(link)} for link in model.links],
        "nodes": [{"node": node.node, "background": _law(node.background)} for node in model.nodes],
    }


def graph_fields(structure: Structure) -> Fields:
    return {"name": structure.name, "links": [link_fields(link) for link in structure.links]}


def _acting(link: LinkModel | Model) -> Fields:
    """What is stated of how a link acts."""
    window, strength, profile = link.prevention.window, link.prevention.strength, link.prevention.profile
    prevention = (_law(window) or {}) | _given(strength=_value(strength), profile=profile)
    return _given(
        delay=_law(link.delay), strength=_value(link.strength), peak=_value(link.peak), prevention=prevention or None
    )


def _given(**fields: Any) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}


def _law(law: Any) -> Any:
    if not isinstance(law, Law) or law == NO_BACKGROUND:
        return law and "none"
    return {"law": law.name, **{field: _value(value) for field, value in law.stated().items()}}


def _value(value: Value | None) -> Any:
    if isinstance(value, GammaPrior):
        return {"gamma": {"mean": value.mean, "sd": value.sd}}
    if isinstance(value, Prior):
        return {"uniform" if isinstance(value, UniformPrior) else "log_uniform": [value.low, value.high]}
    return value
