"""Search in a sorted run of times, from inside a kernel."""

from causaltime.kernels.compiling import loop
from causaltime.model.arrays import Floats


@loop
def seek(times: Floats, first: int, last: int, hint: int, time: float) -> int:
    """The first index in first..last whose time is not before `time`. It is quick if `hint` is just short of that."""
    if first <= hint <= last and (hint == first or times[hint - 1] < time):
        for first in range(hint, hint + 4):
            if first == last or times[first] >= time:
                return first
    while first < last:
        middle = (first + last) >> 1
        first, last = (middle + 1, last) if times[middle] < time else (first, middle)
    return first
