import numpy as np
from dataclasses import replace


def history(scheme, question, families, values, times, rng):
    tolerance = question.options.tolerance if len(values.links) == 1 else 0.5
    return np.stack(
        [
            type(scheme)(
                replace(question, timelines=tuple(t.until(time) for t in question.timelines)), scheme.scorer.meter
            )
            .score(families, values, tolerance, rng)
            .log_likelihood
            for time in times
        ]
    )
