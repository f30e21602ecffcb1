"""How much of the rate at an event comes from the activations that it ties with."""

import math

import numpy as np

from causaltime.kernels.compiling import kernel
from causaltime.kernels.constants import GENERATIVE, ZERO
from causaltime.kernels.search import seek
from causaltime.model.arrays import Floats, Ints
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.likelihood import BACKGROUND_RATE, DELAY, Families, Values
from causaltime.schemes.rate.response import DENSITY, RESPONSE, log_response, prepare

_WORK_PER_TERM = 0.1


@kernel
def add_tie_shares(
    evidence: Evidence, families: Families, values: Values, by_peak: bool, ticks: Ints, shares: Floats
) -> float:
    """Add to `shares`, which are as `Likelihood.tie_shares` gives them. Returns the work done.

    Prevention scales all of the rate alike, and so plays no part.
    """
    times, timelines, causes = evidence.activations, len(evidence.lengths), families.relations.shape[1]
    responses, tied, terms = np.zeros(causes, RESPONSE), np.empty(causes), 0
    for cell in range(shares.shape[0] * shares.shape[1]):
        draw, family = divmod(cell, shares.shape[1])
        effect, links, backgrounds = families.effect[family], values.links[draw], values.background[draw]
        own = links[min(family, len(links) - 1), min(effect, links.shape[1] - 1)]
        for cause in range(causes):
            prepare(
                responses[cause], ZERO + DENSITY, own[min(cause, len(own) - 1), DELAY:], by_peak, 0.0, evidence.step
            )
            responses[cause]["law"].itself = evidence.itself if cause == effect else 0.0
        for row in range(effect * timelines, (effect + 1) * timelines):
            for event in range(evidence.event_starts[row], evidence.event_starts[row + 1]):
                if ticks[event] < 0:
                    continue
                time, rate = evidence.events[event], backgrounds[min(family, len(backgrounds) - 1), BACKGROUND_RATE]
                for cause in range(causes):
                    source, response, tied[cause] = cause * timelines + row % timelines, responses[cause], 0.0
                    first, last = evidence.activation_starts[source], evidence.activation_starts[source + 1]
                    last = (
                        seek(times, first, last, first - 1, time)
                        if families.relations[family, cause] == GENERATIVE
                        else first
                    )
                    for index in range(seek(times, first, last, first - 1, time - response["high"]), last):
                        term = math.exp(response["log_gain"] + log_response(response, time - times[index], 0.0))
                        rate, terms = rate + term, terms + 1
                        tied[cause] += term if time - times[index] < evidence.step / 2.0 else 0.0
                for cause in range(causes if rate > 0.0 else 0):
                    shares[draw, family, ticks[event], cause] += tied[cause] / rate
    return _WORK_PER_TERM * terms
