"""From a mixture to what an answer says of it."""

from collections.abc import Callable

import numpy as np

from causaltime.inference.precision import check_scale
from causaltime.inference.spaces.mixture import Mixture
from causaltime.model.answer import Posterior
from causaltime.model.arrays import Floats, Ints
from causaltime.model.question import Options


def report(
    mixture: Mixture,
    links: Floats,
    log_sides: Callable[[], Floats],
    options: Options,
    rng: np.random.Generator,
    errors: Callable[[Ints], Floats | None] = lambda _: None,
) -> tuple[Posterior, list[Ints]]:
    """The answer, with no evidence yet; and the members of its structures, then of any named ones.

    Without `errors`, the mixture's scores are not a likelihood of the data.
    """
    check_scale(mixture.log_evidence)
    space, named = mixture.space, None
    members, log_likelihood = mixture.ranked(options.top)
    structures = mixture.structures(
        members, log_likelihood, errors(members), space.positions(members) if space.as_given else None
    )
    chosen = space.members(options.named) if options.named else members[:0]
    if options.named:
        named = mixture.structures(chosen, mixture.log_likelihood(chosen), errors(chosen), np.arange(len(chosen)))
    answer = Posterior(
        structures=structures,
        links=links,
        log_odds=space.log_odds(links, log_sides),
        entropy_bits=mixture.entropy_bits(options.top, rng),
        log_evidence=None,
        log_evidence_se=None,
        exact=False,
        named=named,
        pairs=mixture.pairs() if options.pairs else None,
    )
    return answer, [members, chosen]
