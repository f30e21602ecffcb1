"""Series of counts, extended as if the trend went on (Chapter 7)."""

from fractions import Fraction

import numpy as np

from causaltime.model.arrays import Ints


def extended(counts: Ints, bins: int, at_risk: int | None) -> Ints:
    """Append `bins` values of the least-squares line, rounded half to even in exact arithmetic."""
    if not bins:
        return counts
    seen, size = counts.tolist(), len(counts)
    total, middle = sum(seen), Fraction(size - 1, 2)
    moment = sum(index * count for index, count in enumerate(seen)) - middle * total
    slope = 12 * moment / (size**3 - size) if size > 1 else 0
    level = Fraction(total, size)
    for index in range(size, size + bins):
        count = max(round(level + slope * (index - middle)), 0)
        seen.append(count if at_risk is None else min(count, at_risk - total))
        total += seen[-1]
    return np.array(seen, dtype=np.int64)
