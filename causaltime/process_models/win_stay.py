"""Win-stay, lose-sample (Bonawitz and others, 2014)."""

from collections.abc import Iterator, Sequence

import numpy as np

from causaltime.model.arrays import Floats
from causaltime.process_models.likelihoods import Catalogue, Likelihoods


def stay_or_sample(
    catalogue: Catalogue, likelihoods: Likelihoods, initial: int | None, judgments: Sequence[int | None]
) -> Iterator[Floats]:
    """After each timeline, the chance of holding each structure, given the judgments before it."""
    held = catalogue.start(initial)
    for index, judgment in enumerate(judgments):
        latest, joint = likelihoods.of_next(index), catalogue.log_prior + likelihoods.of([0], index + 1)[0]
        kept, posterior = held * np.exp(latest - latest.max()), np.exp(joint - joint.max())
        held = kept + (held - kept).sum() * posterior / posterior.sum()
        yield held
        held = held if judgment is None else catalogue.only(judgment)
