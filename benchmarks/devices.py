"""Simulated devices, and the time that the engine takes on them."""

import time

import numpy as np

from causaltime.display.settings import timeline_fields
from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from causaltime.simulation.stimuli import stimuli
from schemas import posterior as posterior_schema
from schemas import simulate


def simulated(links, model, end, seed, **more):
    """Timelines as /v1/simulate gives them. A link is (cause, effect) or (cause, effect, relation)."""
    structure = {"links": [dict(zip(("cause", "effect", "relation"), link, strict=False)) for link in links]}
    body = {"structure": structure, "model": model, "timeline": {"end": end}, "options": {"seed": seed}} | more
    return [timeline_fields(each) for each in stimuli(simulate.RequestSchema().load(body), Meter()).timelines]


def question_of(timelines, hypotheses, model, scheme, **options):
    body = {"timelines": timelines, "hypotheses": hypotheses, "model": model, "scheme": scheme, "options": options}
    return posterior_schema.RequestSchema().load(body)


def median_ms(action, repeats=5):
    """Processor time, after one run to warm up."""
    action()
    spans = []
    for _ in range(repeats):
        began = time.process_time()
        action()
        spans.append(time.process_time() - began)
    return 1e3 * float(np.median(spans))


def posterior_ms(question, repeats=5):
    return median_ms(lambda: posterior(question, Meter()), repeats)
