"""What caused what, from the timing of events: Tianwei Gong's *Causal induction in time* (2023) as a library.

Bad input raises `Refusal`, a `ValueError` that names the field. Each operation loads its kernels when first called.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from causaltime.display import records as _records
from causaltime.display.answers import Advice, Answer, Course, Fits, Simulation
from causaltime.display.courses import course_records as _course_records
from causaltime.display.frames import timelines_of as _timelines_of
from causaltime.display.plots import plot_timeline
from causaltime.display.progress import metered as _metered
from causaltime.fits import matching as _matching
from causaltime.fits import records as _fit_records
from causaltime.fits.study import cost as _fit_cost
from causaltime.inference import admission as _admission
from causaltime.model import checks as _checks
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Graphs, Structure, StructureList, as_structure
from causaltime.model.laws import Bernoulli, Exponential, Fixed, Gamma, Lognormal, Poisson, Uniform
from causaltime.model.parameters import LinkModel, Model, NodeModel, Prevention
from causaltime.model.priors import GammaPrior, LogUniformPrior, UniformPrior
from causaltime.model.question import Options
from causaltime.model.timeline import Timeline
from causaltime.planning import decision as _decision
from causaltime.planning.plan import Cost, Every, Plan
from causaltime.process_models import lesson as _lesson
from causaltime.process_models.rules import NeurathsShip, RescorlaWagner, WinStayLoseSample
from causaltime.simulation import order as _order
from causaltime.simulation.order import Placement

if TYPE_CHECKING:
    import pandas as pd

__version__ = "0.2.0"
__all__ = [
    "Advice", "Answer", "Bernoulli", "Cost", "Course", "Every", "Exponential", "Fits", "Fixed", "Gamma", "GammaPrior",
    "Graphs", "LinkModel", "LogUniformPrior", "Lognormal", "Model", "NeurathsShip", "NodeModel", "Options", "Placement",
    "Plan", "Poisson", "Prevention", "Refusal", "RescorlaWagner", "Simulation", "Structure", "StructureList",
    "Timeline", "Uniform", "UniformPrior", "WinStayLoseSample", "fit", "follow", "interventions", "plot_timeline",
    "posterior", "simulate",
]  # fmt: skip

_Timelines: TypeAlias = "Timeline | Iterable[Timeline] | pd.DataFrame"
_Table: TypeAlias = "Iterable[Mapping[str, Any]] | pd.DataFrame"


def posterior(
    timelines: _Timelines,
    hypotheses: Graphs | StructureList,
    model: Model | None = None,
    scheme: str = "event",
    *,
    progress: bool = False,
    **options: Any,
) -> Answer:
    """The posterior over causal structures, by the "event", "rate", "summary" or "contingency" scheme.

    `timelines` may be a data frame with a row for each activation, in the columns `node`, `time` and `end`, and any of
    `timeline`, `kind`, `duration` and `start`. `options` are the fields of `Options`. `progress` shows a bar.
    """
    from causaltime.inference.posterior import posterior

    question = _admission.ask(*_parts(timelines, hypotheses, model, options), scheme)
    with _metered(progress, _admission.cost(question) if progress else 0.0) as meter:
        return Answer(**_records.posterior_records(question, posterior(question, meter)))


def interventions(
    timelines: _Timelines,
    hypotheses: Graphs | StructureList,
    model: Model | None,
    plan: Plan,
    *,
    progress: bool = False,
    **options: Any,
) -> Advice:
    """What each action is expected to teach and to cost.

    The last timeline is still running, and its `end` is now; or, with `plan.at`, it is over, and is replayed.
    """
    from causaltime.planning.advice import advise

    decision = _decision.pose(*_parts(timelines, hypotheses, model, options), plan)
    with _metered(progress, _decision.cost(decision)) as meter:
        return Advice(**_records.advice_records(decision, advise(decision, meter)))


def follow(
    learner: RescorlaWagner | WinStayLoseSample | NeurathsShip,
    timelines: _Timelines,
    hypotheses: Graphs | StructureList,
    model: Model | None = None,
    scheme: str = "event",
    *,
    judgments: Iterable[Any] | None = None,
    initial: Any = None,
    steps: Iterable[int] | None = None,
    progress: bool = False,
    **options: Any,
) -> Course:
    """What a model of a human learner believes after each of the timelines, which it sees in order.

    `judgments` are the graphs that the person gave after each, or None, and `initial` the one held before them all.
    Each is a `Structure`, its links, or a name such as "A->B, B->C". `steps` says after how many timelines to report.
    """
    from causaltime.process_models.following import follow

    lesson = _lesson.prepare(*_parts(timelines, hypotheses, model, options), scheme, learner, judgments, initial, steps)
    with _metered(progress, _lesson.cost(lesson)) as meter:
        return Course(**_course_records(lesson, follow(lesson, meter)))


def simulate(
    structure: Structure | Iterable[tuple[str, ...]],
    model: Model,
    timeline: Timeline,
    *,
    count: int = 1,
    effects: Iterable[str] | None = None,
    random_interventions: Placement | None = None,
    seed: int | None = None,
    cap: int | None = None,
    resolution: float | None = None,
    progress: bool = False,
) -> Simulation:
    """`count` timelines from the event model, each with the span, interventions and blocks of `timeline`.

    `effects` are the nodes that have the background. A timeline ends early at `cap` activations, and its times are
    rounded down to a clock with the step `resolution`.
    """
    from causaltime.simulation.stimuli import stimuli

    order = _order.place_order(
        as_structure(structure), model, timeline, count, effects, random_interventions, seed, cap, resolution
    )
    with _metered(progress, _order.cost(order)) as meter:
        made = stimuli(order, meter)
    return Simulation(**_records.stimuli_records(order, made) | {"timelines": made.timelines})


def fit(
    predictions: _Table,
    judgments: _Table,
    response: str | None = None,
    *,
    models: "_Table | None" = None,
    lapse: bool = False,
    progress: bool = False,
) -> Fits:
    """How well each model's predictions account for people's choices or ratings.

    A prediction has a `model`, `trial`, `choice` and `probability`, and a judgment a `participant`, `trial` and
    `choice`. For ratings, they have a `value` and a `rating` instead. Each is a data frame or a list of dicts.
    `response` is "softmax", "density", "power" or "logit" for choices, and "linear" or "signed_power" for ratings.
    `models` may give each model its own response and `features`, which can be columns of a frame of predictions.
    """
    from causaltime.fits.comparison import fit

    study = _matching.build_study(*_fit_records.read(predictions, judgments, models), response, lapse)
    with _metered(progress, _fit_cost(study)) as meter:
        return Fits(**fit(study, meter))


def _parts(
    timelines: Any, hypotheses: Any, model: Model | None, fields: dict[str, Any]
) -> tuple[Any, Any, Model, Options]:
    _checks.known(fields, list(Options.__dataclass_fields__))
    options = Options(**fields)
    timelines = _timelines_of(timelines, options.clip) if hasattr(timelines, "groupby") else timelines
    return timelines, hypotheses, Model() if model is None else model, options
