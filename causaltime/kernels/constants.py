"""Constants for kernels."""

from typing import cast

import numpy as np

from causaltime.model.hypotheses import Relation

GENERATIVE, PREVENTATIVE = int(Relation.GENERATIVE), int(Relation.PREVENTATIVE)

# For kernels to pass to each other. Given a literal, Numba would compile the callee again for its value.
ZERO = cast(int, np.int64(0))
YES, NO = cast(bool, np.True_), cast(bool, np.False_)
