"""From a question that leaves out the delay or the background to its posterior."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from causaltime.kernels.work import Meter
from causaltime.learning.admission import BELIEF_SHARE, budget, cost, effort
from causaltime.learning.chain import Draws, Sampler
from causaltime.learning.clock import tie_counts, tie_order
from causaltime.learning.discounting import discount
from causaltime.learning.explanations import attributions
from causaltime.learning.findings import Findings
from causaltime.learning.matching import TOTAL
from causaltime.learning.priors import Blueprint
from causaltime.learning.recording import Recording
from causaltime.learning.reporting import report
from causaltime.learning.residuals import fits
from causaltime.learning.state import GENERATIVE, STEADY
from causaltime.learning.survey import Survey
from causaltime.model.answer import Belief, Posterior
from causaltime.model.arrays import Flags, Floats
from causaltime.model.errors import Refusal
from causaltime.model.question import Question
from causaltime.model.wording import shown

_CHAINS, _LONG_CHAINS, _MANY_PAIRS = 4, 2, 100
"""With many pairs the warm-up takes most of the work, and fewer, longer chains do better."""
_SWEEPS_PER_PAIR, _SWEEPS = 112, 640
"""For each chain, where the work allows. That gives a link's chance a standard error of about 0.01."""
_THREADED_WORK = 250_000
_BEGUN = 1e-9
_ALLOWED_WAY = 3.0
"""In standard errors: how much a tie is taken to go the only way that the hypotheses let it."""


def learn(question: Question, meter: Meter) -> Posterior:
    """The posterior, with what was learned. Its likelihood fields are None."""
    options, whole = question.options, cost(question)
    # Charged in advance, so that work which will pass an allowance is moved before it is begun.
    meter.done = _BEGUN
    meter.spend(whole)
    work, end = budget(question), max(timeline.end for timeline in question.timelines)
    answer = _answer(question, work, meter, work / whole)
    beliefs, plain = [], options.bare()
    for time in options.at:
        seen = replace(question, timelines=tuple(each.until(time) for each in question.timelines), options=plain)
        then = answer if time >= end else _answer(seen, BELIEF_SHARE * budget(seen), meter, BELIEF_SHARE * work / whole)
        beliefs.append(Belief(time, then.links, then.entropy_bits, then.log_odds))
    return replace(answer, trajectory=tuple(beliefs))


def _answer(question: Question, work: float, meter: Meter, share: float) -> Posterior:
    options = question.options
    recording = Recording(question.timelines, question.hypotheses.nodes, question.model.once, options.resolution)
    blueprint = Blueprint(question, recording)
    *rngs, rng = np.random.default_rng(options.seed).spawn(
        1 + (_LONG_CHAINS if len(blueprint.pairs) > _MANY_PAIRS else _CHAINS)
    )
    ties = tie_counts(recording.events, recording.step)
    samplers = [Sampler(recording, blueprint, _leads(blueprint, ties, each), each) for each in rngs]
    sweeps = int(min(_SWEEPS_PER_PAIR * len(blueprint.pairs), _SWEEPS) * effort(question))
    draws = _sample(samplers, work, sweeps, meter, share)
    _check_explained(question, samplers)
    discounted, caveats = discount(recording, blueprint, draws, rng)
    answer, chances = report(question, blueprint, discounted)
    findings = Findings(recording, blueprint, draws)
    return replace(
        answer,
        caveats=caveats,
        parameters=findings.estimates(chances),
        habits=findings.habits(),
        resolution=options.resolution or float(f"{recording.step * recording.unit:.6g}"),
        fits=fits(samplers, draws, answer.structures.relations[0], rng) if options.check else (),
        attributions=attributions(question, samplers, discounted) if options.attribution else (),
    )


def _leads(blueprint: Blueprint, ties: tuple[Floats, Floats], rng: np.random.Generator) -> Flags:
    """[first, second]: whether the first's events may explain the second's in a tie."""
    slots, nodes = blueprint.priors.slots[:-2], np.arange(len(ties[0]))
    links, allowed = slots[slots["kind"] == GENERATIVE], np.zeros_like(ties[0])
    allowed[links["cause"], links["effect"]] = _ALLOWED_WAY
    rank = tie_order(*ties, allowed, rng)
    # A node that is given comes first, and one with no background last.
    rank += len(nodes) * (
        2 * np.isin(nodes, slots["effect"]) - np.isin(nodes, slots["effect"][slots["kind"] == STEADY])
    )
    return np.asarray((rank[:, np.newaxis] <= rank) | (ties[0] == 0))


def _sample(samplers: list[Sampler], work: float, sweeps: int, meter: Meter, share: float) -> list[Draws]:
    """Chains share nothing that changes, so the draws are the same on any number of cores."""
    survey, done, stopped = Survey(samplers[0].recording, samplers[0].blueprint.priors), meter.done, False

    def progress() -> None:
        if stopped:
            raise InterruptedError
        meter.done = min(done + share * min(sum(each.work for each in samplers) / work, 1.0), 1.0)
        meter.spend(0.0)

    def run(sampler: Sampler) -> Draws:
        return sampler.sample(survey, work / len(samplers), sweeps, progress)

    if work < _THREADED_WORK:
        draws = list(map(run, samplers))
    else:
        with ThreadPoolExecutor(min(len(samplers), _cores())) as pool:
            try:
                draws = list(pool.map(run, samplers))
            finally:
                stopped = True
    meter.done = min(done + share, 1.0)
    return draws


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _check_explained(question: Question, samplers: list[Sampler]) -> None:
    """Only a node with no background can have an event that nothing explains."""
    recording, priors = samplers[0].recording, samplers[0].priors
    rates = np.array([each.chain.filtered[TOTAL] if priors.one_effect else each.chain.rates[0] for each in samplers])
    owners = recording.owners
    lost = (rates < 100 * priors.floor) & np.isin(
        owners, np.setdiff1d(samplers[0].blueprint.pairs[:, 1], priors.slots["effect"][priors.slots["kind"] == STEADY])
    )
    if lost.any(axis=1).all():
        events = np.flatnonzero(lost[lost.sum(axis=1).argmin()])
        event = events[recording.index.probes[events].argmin()]
        node, time = (
            recording.nodes[owners[event]],
            recording.given_times(question.timelines)[recording.index.probes[event]],
        )
        raise Refusal(
            ("timelines", int(recording.timelines[event]), "events", node),
            f"Nothing explains the event on {shown(node)} at {shown(time)}, since it has no background and no cause "
            "is to be had. Leave out `model.background`, or give it a rate.",
        )
