"""What the stated delays look like, whatever their laws and priors."""

from functools import lru_cache

import numpy as np

from causaltime.inference.unknowns.priors import columns, realise
from causaltime.kernels.chance import Stream, new_stream, next_key
from causaltime.kernels.compiling import kernel
from causaltime.kernels.law_record import LAW
from causaltime.kernels.laws import draw, set_law
from causaltime.model.arrays import Floats
from causaltime.model.hypotheses import Link, Relation
from causaltime.model.parameters import Mechanism
from causaltime.model.priors import Prior
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline

_SAMPLES = 2000


@kernel
def _draw_each(rows: Floats, stream: Stream) -> Floats:
    laws, delays = np.empty(1, LAW), np.empty(len(rows))
    for row in range(len(rows)):
        set_law(laws[0], rows[row], 0.0)
        delays[row] = draw(laws[0], next_key(stream))
    return delays


@lru_cache(maxsize=256)
def sampled(mechanism: Mechanism) -> Floats:
    """Sorted draws from its law, over any priors; always the same ones."""
    rng, rows = np.random.default_rng(0), np.ones((_SAMPLES, 4))
    priors = [name for name, value in mechanism.stated().items() if isinstance(value, Prior) and "." in name]
    numbers = realise(mechanism, {name: rng.standard_normal(_SAMPLES) for name in priors})
    rows[:, 0], rows[:, 1], rows[:, 2], _ = columns(mechanism, numbers)
    return np.sort(_draw_each(rows, new_stream(rng)))


@lru_cache(maxsize=256)
def spread(mechanism: Mechanism) -> float:
    """The standard deviation of its delays."""
    return float(sampled(mechanism).std())


def stated_links(question: Question, relation: Relation = Relation.GENERATIVE) -> dict[Mechanism, list[Link]]:
    """The links of one relation whose law the caller put a scale on, by mechanism."""
    model, stated = question.model, question.stated
    found: dict[Mechanism, list[Link]] = {}
    own = {(link.cause, link.effect) for link in stated.links if (link.delay, link.prevention.window)[relation - 1]}
    law = (stated.delay, stated.prevention.window)[relation - 1]
    scaled = law is not None and next(iter(vars(law).values())) is not None
    links = [
        link for link in question.hypotheses.allowed_links if link.relation is relation and (scaled or link[:2] in own)
    ]
    if links and not model.links:
        return {model.mechanism(links[0]): links}
    for link in links:
        found.setdefault(model.mechanism(link), []).append(link)
    return found


def activations(timeline: Timeline, node: str) -> Floats:
    """Its events and interventions, sorted."""
    parts = [series[node] for series in (timeline.events, timeline.interventions) if node in series]
    return parts[0] if len(parts) == 1 else np.sort(np.concatenate([np.empty(0), *parts]))
