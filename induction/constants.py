"""Constants for kernels to pass to each other. Given a literal, Numba would compile the callee again for its value."""

from typing import cast

import numpy as np

ZERO = cast(int, np.int64(0))
YES, NO = cast(bool, np.True_), cast(bool, np.False_)
