"""Every limit on the form of a question. Those that depend on the space and the scheme are in `admission`."""

NODES = 64
TIMELINES = 200_000
ACTIVATIONS = 5_000_000
"""Events, interventions, blocks and bins of counts, over all of a request's timelines."""
STRUCTURES = 100_000
"""In a caller's own list, and in the answer's."""
TRAJECTORY_ROWS = 1_000_000
"""Times in `options.at`, multiplied by the links of the space."""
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
CLOCK_TICKS = 1e10
"""Steps of `resolution` in one timeline."""

FUTURES = 100_000
PLAN_STEPS = 1_000
PLAN_BELIEFS = 10_000_000
"""Actions times futures times steps, in one choice of intervention."""
PLAN_COUNTS = 5 * PLAN_BELIEFS
"""The same, times the different windows of its costs."""
DECISIONS = 10_000
"""In one replayed trial."""
NAMED_COSTS = 500

PREDICTIONS = 5_000_000
JUDGMENTS = 1_000_000
