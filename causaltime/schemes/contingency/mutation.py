"""The mutation sampler (Davis and Rehder, 2020): a joint distribution as a short chain of states would show it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from causaltime.kernels.work import MOST_WORK
from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.schemes.contingency.admission import TOO_MANY_CHAINS, chain_work, conditions_of
from causaltime.schemes.contingency.chances import NEVER, fired_parents, log, log_chances, with_impossible
from causaltime.schemes.contingency.scheme import ContingencyScheme
from causaltime.schemes.contingency.trials import Trials
from causaltime.schemes.likelihood import Families, Values

if TYPE_CHECKING:
    from causaltime.inference.spaces.space import Space

_CELLS = 200_000


class _Condition(NamedTuple):
    """The trials that were given the same nodes in the same states."""

    slots: Ints
    """The free nodes' places among the scored ones."""
    states: Flags
    """[state, node]: every state of the free nodes, beside the given ones."""
    length: float
    seen: Floats
    """[state]: how many trials ended in it."""


def all_states(count: int) -> Flags:
    """[state, node]: node n is on where bit n of the state's number is set."""
    return np.asarray(np.arange(2**count)[:, np.newaxis] >> np.arange(count) & 1, np.bool_)


def visits(log_joint: Floats, length: int) -> Floats:
    """[..., state]: each state's expected share of a Metropolis chain of so many, which starts all on or all off."""
    states = np.arange(log_joint.shape[-1])
    flipped = states[:, np.newaxis] ^ (1 << np.arange(int(states[-1]).bit_length()))
    # Impossible states are level with each other, so that a chain which starts in one can walk out.
    log_joint = np.maximum(log_joint, NEVER)
    moves = np.exp(np.minimum(log_joint[..., flipped] - log_joint[..., np.newaxis], 0.0)) / flipped.shape[1]
    power = np.zeros((*log_joint.shape, len(states)))
    power[..., states[:, np.newaxis], flipped] = moves
    power[..., states, states] = np.maximum(1 - moves.sum(axis=-1), 0.0)
    run, total = np.zeros((2, *log_joint.shape[:-1], 1, len(states)))
    run[..., [0, -1]] = 0.5
    # At each binary digit of the length, `run` holds the visits in that many steps, and `power` takes them all at once.
    for digit in range(length.bit_length()):
        if digit:
            run = run + run @ power
            power = power @ power
        if length >> digit & 1:
            total = run + total @ power
    return np.asarray(total[..., 0, :] / total.sum(axis=-1))


def log_joint(
    families: Families, values: Values, members: Ints, states: Flags, length: float, by_rate: Flags
) -> Floats:
    """[draw, structure, state]: the chance that these members [structure, node] give their nodes' states."""
    used, places = np.unique(members, return_inverse=True)
    family, fired = used.repeat(len(states)), np.tile(states, (len(used), 1))
    parents = fired_parents(families.relations[family], fired, values)
    on, off = log_chances(families, values, family, parents, np.full(len(family), length), by_rate)
    own = np.where(fired[np.arange(len(family)), families.effect[family]], on, off).reshape(-1, len(used), len(states))
    return np.asarray(own[:, places.reshape(members.shape)].sum(axis=2))


class Mutations:
    """Scores whole structures, since the chain's shares are no product over families."""

    def __init__(self, scheme: ContingencyScheme) -> None:
        self._scheme, self._length = scheme, scheme.question.options.chain_length or 1
        self._conditions = self._conditions_in(scheme.trials)

    def _conditions_in(self, trials: Trials) -> list[_Condition]:
        space, conditions = self._scheme.question.hypotheses, []
        scored = np.isin(space.nodes, space.scored_nodes)
        free, examples, kinds = conditions_of(self._scheme.question, trials)
        order = kinds.argsort(kind="stable")
        for example, rows in zip(examples, np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1), strict=True):
            if count := int(free[example].sum()):
                states = np.tile(trials.fired[example], (2**count, 1))
                states[:, free[example]] = all_states(count)
                seen = np.bincount(trials.fired[rows][:, free[example]] @ (1 << np.arange(count)), minlength=2**count)
                slots = np.flatnonzero(free[example][scored])
                conditions.append(_Condition(slots, states, float(trials.lengths[example]), seen.astype(np.float64)))
        return conditions

    def __call__(self, space: "Space", values: Values) -> Floats:
        """[draw, structure], in a listed space."""
        families, members = space.families, space.listed
        assert members is not None
        scheme, scores = self._scheme, np.zeros((len(values.links), len(members)))
        work = scores.size * sum(chain_work(len(each.slots), self._length) for each in self._conditions)
        if work > MOST_WORK:
            raise Refusal(("options", "chain_length"), TOO_MANY_CHAINS)
        for slots, states, length, seen in self._conditions:
            # Structures that differ only in links to the given nodes have the same chain.
            distinct, inverse = np.unique(members[:, slots], axis=0, return_inverse=True)
            own, room = np.empty((len(scores), len(distinct))), max(_CELLS // len(states) ** 2, 1)
            step = max(room // len(distinct), 1)
            for rows in (slice(first, first + step) for first in range(0, len(own), step)):
                part = Values(values.links[rows], values.background[rows])
                for some in (slice(first, first + room) for first in range(0, len(distinct), room)):
                    joint = log_joint(families, part, distinct[some], states, length, scheme.by_rate)
                    scheme.meter.spend(joint[..., 0].size * chain_work(len(slots), self._length))
                    own[rows, some] = log(visits(joint, self._length)) @ seen
            scores += own[:, inverse.ravel()]
        return with_impossible(scores)


def coupler(scheme: ContingencyScheme) -> Mutations | None:
    return Mutations(scheme) if scheme.question.options.chain_length else None
