"""A warning for data that even the best structure explains only by a wildly unlikely delay."""

import numpy as np

from causaltime.kernels.compiling import kernel
from causaltime.kernels.law_kinds import STRENGTH
from causaltime.kernels.law_record import LAW
from causaltime.kernels.laws import log_tail, set_law
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats
from causaltime.model.question import Question
from causaltime.schemes.event.effort import one_estimate
from causaltime.schemes.event.families import TRACES
from causaltime.schemes.event.scorer import Scorer
from causaltime.schemes.likelihood import BACKGROUND_RATE, DELAY, Families, Values

_LOG_WILD = np.log(1e-10)
_LEAST_SHARE = 1e-3
_RARE_BACKGROUND, _SURE = 1e-3, 0.999
"""Events in the longest timeline, and a strength. Short of both, a failed cause and a background event are likelier."""


@kernel
def _first_wild(events: Floats, pairs: Floats, links: Floats, step: float) -> tuple[int, float]:
    """The first of `plan.taken_pairs` by which an event more likely than not has a wild delay, or -1; and the mean."""
    laws, event, chance = np.empty(1, LAW), -1.0, 0.0
    for pair in range(len(pairs)):
        if pairs[pair, 0] != event:
            event, chance = pairs[pair, 0], 0.0
        if pairs[pair, 3] > _LEAST_SHARE:
            set_law(laws[0], links[min(int(pairs[pair, 1]), len(links) - 1), DELAY:], step)
            lag = events[int(event)] - pairs[pair, 2]
            late = lag > laws[0].mean
            chance += pairs[pair, 3] * (log_tail(laws[0], lag - step if late else lag + step, late) < _LOG_WILD)
            if chance > 0.5:
                return pair, laws[0].mean
    return -1, 0.0


def unlikely_delays(scorer: Scorer, question: Question, best: Families, values: Values) -> tuple[Caveat, ...]:
    """`best` are the best structure's families, and `values` are known."""
    nodes, evidence, links = question.hypotheses.nodes, scorer.evidence, values.links[0, 0]
    expected = values.background[..., BACKGROUND_RATE].min() * evidence.lengths.max()
    if expected > _RARE_BACKGROUND and links[..., DELAY + STRENGTH].max() < _SURE:
        return ()
    for _, family, timeline, outcome, _, _ in scorer.run(
        best, values, one_estimate(0), np.random.default_rng(0), TRACES
    )[1]:
        effect, pairs = best.effect[family], outcome.rows
        events = evidence.events[evidence.event_starts[effect * len(evidence.lengths) + timeline] :]
        pair, mean = _first_wild(events, pairs, links[min(effect, len(links) - 1)], evidence.step)
        if pair >= 0:
            event, cause, cause_time, _ = pairs[pair]
            time = events[int(event)]
            detail = (
                f"The best explanation of the event on {nodes[effect]} at "
                f"{time + question.timelines[timeline].start:.15g} in timeline {timeline} is a delay of "
                f"{time - cause_time:.4g} from {nodes[int(cause)]}, where the mean is {mean:g}: a chance under 1e-10. "
                "Such an event can decide the answer alone. If a timer was throttled, as in a hidden browser tab, "
                "leave the trial out or give `model.background` a small rate."
            )
            return (Caveat("unlikely_delay", detail),)
    return ()
