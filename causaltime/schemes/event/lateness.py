"""A warning for data that even the best structure explains only by a wildly unlikely delay."""

import numpy as np

from causaltime.kernels.compiling import kernel
from causaltime.kernels.gamma import log_distribution, log_scale, log_survival
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats
from causaltime.model.question import Question
from causaltime.schemes.event.effort import one_estimate
from causaltime.schemes.event.families import TRACES
from causaltime.schemes.event.scorer import Scorer
from causaltime.schemes.likelihood import BACKGROUND_RATE, DELAY_MEAN, DELAY_SHAPE, STRENGTH, Families, Values

_LOG_WILD = np.log(1e-10)


@kernel
def _first_wild(events: Floats, pairs: Floats, mean: float, shape: float) -> int:
    """The first of `plan.taken_pairs` by which an event is more likely than not to have a wild delay, or -1."""
    scale, event, chance = log_scale(shape, shape / mean), -1.0, 0.0
    for pair in range(len(pairs)):
        if pairs[pair, 0] != event:
            event, chance = pairs[pair, 0], 0.0
        if pairs[pair, 3] > 1e-3:
            lag = events[int(event)] - pairs[pair, 2]
            late = lag > mean
            log_tail = (
                log_survival(lag, shape, shape / mean, scale)
                if late
                else log_distribution(lag, shape, shape / mean, scale)
            )
            chance += pairs[pair, 3] if log_tail < _LOG_WILD else 0.0
            if chance > 0.5:
                return pair
    return -1


def unlikely_delays(scorer: Scorer, question: Question, best: Families, values: Values) -> tuple[Caveat, ...]:
    """`best` are the best structure's families, and `values` are known."""
    nodes, evidence = question.hypotheses.nodes, scorer.evidence
    mean, shape = values.links[0, 0, 0, DELAY_MEAN], values.links[0, 0, 0, DELAY_SHAPE]
    if values.background[0, 0, BACKGROUND_RATE] * mean > 1e-4 and values.links[0, 0, 0, STRENGTH] < 0.999:
        return ()  # A failed cause and a background event are always likelier.
    for family, timeline, _, pairs in scorer.run(best, values, one_estimate(0), np.random.default_rng(0), TRACES)[1]:
        events = evidence.events[evidence.event_starts[best.effect[family] * len(evidence.lengths) + timeline] :]
        if len(pairs) and (pair := _first_wild(events, pairs, mean, shape)) >= 0:
            event, cause, cause_time, _ = pairs[pair]
            time = events[int(event)]
            detail = (
                f"The best explanation of the event on {nodes[best.effect[family]]} at "
                f"{time + question.timelines[timeline].start:.15g} in timeline {timeline} is a delay of "
                f"{time - cause_time:.4g} from {nodes[int(cause)]}, where the mean is {mean:g}: a chance under 1e-10. "
                "Such an event can decide the answer alone. If a timer was throttled, as in a hidden browser tab, "
                "leave the trial out or give `model.background` a small rate."
            )
            return (Caveat("unlikely_delay", detail),)
    return ()
