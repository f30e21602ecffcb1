"""What is said when an estimate falls short of the tolerance."""

import math

from causaltime.model.answer import Caveat
from causaltime.model.errors import Refusal
from causaltime.schemes.scores import TOO_TANGLED

MOST_EXCESS = 5
"""Up to this many times the tolerance, an answer is still given."""


def judge(error: float, tolerance: float, advice: str) -> tuple[Caveat, ...]:
    """`error` is the worst standard error among the log-likelihoods that matter."""
    if error <= tolerance * (1 + 1e-9):
        return ()
    if not error < math.inf:
        raise Refusal(("timelines",), TOO_TANGLED)
    shortfall = f"Within the work allowed, a log-likelihood's standard error is {error:.2g}"
    if error <= MOST_EXCESS * tolerance:
        return (Caveat("tolerance_not_met", f"{shortfall}, above the tolerance of {tolerance:g}. {advice}"),)
    raise Refusal(
        ("options", "tolerance"),
        f"{shortfall}, over {MOST_EXCESS} times the tolerance of {tolerance:g}, so no posterior is given. {advice} "
        f"Or accept that, with an `options.tolerance` of {2 * error:.1g}.",
    )


def check_scale(log_evidence: float) -> None:
    """Past this size, rounding in the log-likelihoods would show in the probabilities."""
    if log_evidence < -1e12:
        raise Refusal(
            ("model",),
            f"Under this model the data have a log-likelihood of {log_evidence:.2g}, too low to compare structures. "
            "Check that the model and the timelines use the same unit, or give the model's laws more spread.",
        )
