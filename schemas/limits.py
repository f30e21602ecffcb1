"""Every limit on the form of a request. Those that depend on the space and the scheme are the library's."""

NODES = 64
TIMELINES = 200_000
ACTIVATIONS = 5_000_000
"""Events, interventions, blocks and bins of counts, over all of a request's timelines."""
STRUCTURES = 100_000
"""In a caller's own list, and in the answer's."""
TRAJECTORY_ROWS = 1_000_000
"""Times in `options.at`, multiplied by the links of the space."""
RESULT_BYTES = 256 * 2**20
NAME_LENGTH = 1_000
COUNT = 10**12
EXTRAPOLATED_BINS = 10_000
LEAST_SIMULATIONS, MOST_SIMULATIONS = 100, 10_000_000
SEED = 2**63 - 1
LEAST_TOLERANCE = 1e-6

# Times carry no unit, so these are wide: they only keep products and quotients inside a double's range.
SMALLEST, LARGEST = 1e-50, 1e50
LEAST_SHAPE, MOST_SHAPE = 1e-3, 1e8
BACKGROUND_EVENTS = 1e10
"""Expected in one timeline. Beyond this, rounding in the log-likelihood swamps the differences between structures."""

FUTURES = 100_000
PLAN_STEPS = 1_000
PLAN_BELIEFS = 10_000_000
"""Actions times futures times steps, in one choice of intervention."""

BATCH_ITEMS = 500_000
PREDICTIONS = 5_000_000
JUDGMENTS = 1_000_000
ERRORS = 20
"""How many faults one answer lists."""


def stated() -> dict[str, float]:
    """The limits by name, as `/v1/info` shows them."""
    return {name.lower(): value for name, value in globals().items() if name.isupper()}
