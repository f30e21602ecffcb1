"""What the contingency scheme asks of a question, and roughly what it costs."""

import numpy as np

from causaltime.model.answer import Caveat
from causaltime.model.arrays import Flags, Ints
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Graphs, Hypotheses, has_cycle
from causaltime.model.laws import Gamma
from causaltime.model.question import Question
from causaltime.model.wording import listing, shown
from causaltime.schemes.contingency.trials import Trials, firsts_of, kinds_of, telling_lengths

MOST_CHAINED_NODES = 8
WORK_PER_TRIAL, WORK_PER_PATTERN, WORK_PER_CASE = 0.3, 0.04, 0.04
TOO_MANY_CHAINS = (
    "The mutation sampler runs a chain for each structure, each kind of trial and each draw of any unknown parameters, "
    "and here that is too many. List the `structures` that matter, or give numbers for strengths and backgrounds."
)

_NO_CYCLES = "With no times to put causes before effects, the contingency scheme takes no cycles."


def check(question: Question) -> None:
    _check_acyclic(question.hypotheses)
    causes = {link.cause for link in question.hypotheses.allowed_links}
    for where, law in question.stated.backgrounds().items():
        if isinstance(law, Gamma):
            detail = "The contingency scheme cannot see that a background is regular. Give a `chance` or a `rate`."
            raise Refusal(("model", *where), detail)
    for index, timeline in enumerate(question.timelines):
        for node in timeline.counts if timeline.at_risk is not None else ():
            if node in causes or question.options.chain_length:
                raise Refusal(
                    ("timelines", index, "counts", node),
                    f"Counts do not say in which individuals {shown(node)} fired, as "
                    f"{'a cause' if node in causes else 'the mutation sampler'} needs. Give each a timeline.",
                )
        if timeline.counts and question.options.at:
            raise Refusal(("options", "at"), "The contingency scheme reads only the total of `counts`. Leave out `at`.")
    check_openings(question)
    if question.options.chain_length:
        _check_chain(question, question.options.chain_length)


def _check_acyclic(space: Hypotheses) -> None:
    if not isinstance(space, Graphs):
        for index, structure in enumerate(space.structures):
            if has_cycle(link[:2] for link in structure.links):
                raise Refusal(("hypotheses", "structures", index), f"{_NO_CYCLES} Remove this structure.")
    elif not space.acyclic and space.max_parents != 0 and has_cycle(link[:2] for link in space.allowed_links):
        if space.self_links:
            raise Refusal(("hypotheses", "self_links"), f"{_NO_CYCLES} Leave out `self_links`, and set `acyclic`.")
        raise Refusal(("hypotheses", "acyclic"), f'{_NO_CYCLES} Set "acyclic": true.')


def check_openings(question: Question) -> None:
    """Someone with no times may put every event at the start, where it is given, and only silences would be scored."""
    openings: dict[str, int] = {}
    causes, later = {link.cause for link in question.hypotheses.allowed_links}, set()
    for index, timeline in enumerate(question.timelines):
        for node, times in timeline.events.items():
            if times[-1] > timeline.start:
                later.add(node)
            elif node not in causes or len(timeline.events) + len(timeline.interventions) > 1:
                openings.setdefault(node, index)
    for node in sorted(openings.keys() & {*question.hypotheses.scored_nodes} - later):
        if node not in causes or not later:
            raise Refusal(
                ("timelines", openings[node], "events", node),
                f"{shown(node)} only ever fires at the very `start`, where an event is given and not explained. Put "
                "outcomes at any later time, such as `end`, and list what was made to fire under `interventions`.",
            )


def _check_chain(question: Question, length: int) -> None:
    trials = firsts_of(question).trials()
    free, _, _ = conditions_of(question, trials)
    if (most := int(free.sum(axis=1).max())) > MOST_CHAINED_NODES:
        detail = f"The mutation sampler takes up to {MOST_CHAINED_NODES} nodes that are not given, and here are {most}."
        raise Refusal(("options", "chain_length"), f"{detail} Name fewer effects.")
    flips = np.minimum((free & trials.fired).sum(axis=1), (free & ~trials.fired).sum(axis=1))
    if flips.max() >= length:
        raise Refusal(
            ("options", "chain_length"),
            f"From all nodes on or all off, so short a chain never reaches the state of timeline {flips.argmax()}. "
            f"Give at least {flips.max() + 1}.",
        )


def conditions_of(question: Question, trials: Trials) -> tuple[Flags, Ints, Ints]:
    """The nodes that the chain may flip [timeline, node], and the `kinds_of` trial that need a chain each."""
    space = question.hypotheses
    free = ~trials.given & np.isin(space.nodes, space.scored_nodes)
    lengths = telling_lengths(question, trials, space.scored_nodes)
    return free, *kinds_of(np.hstack((free, trials.fired & ~free)), lengths)


def unscored(question: Question) -> tuple[Caveat, ...]:
    """Where a node is taken as given, though the caller may have meant it to be explained."""
    space, left_out = question.hypotheses, []
    scored, causes = set(space.scored_nodes), {link.cause for link in space.allowed_links}
    for timeline in question.timelines:
        whole = [[timeline.start, timeline.end]]
        left_out += [node for node, spans in timeline.blocks.items() if node in scored and spans.tolist() != whole]
        left_out += [
            node for node, times in timeline.events.items() if node not in causes and times[0] == timeline.start
        ]
    detail = (
        f"A block for a part of a timeline, or an event at its very start, cannot be allowed for without times. So "
        f"{listing(sorted(set(left_out)))} is taken as given there ({len(left_out):,} in all), and is not explained."
    )
    return (Caveat("taken_as_given", detail),) if left_out else ()


def family_cost(question: Question) -> float:
    """A family tells trials apart by its parents and their lengths, and with like links only by how many fired."""
    space, trials, model = question.hypotheses, firsts_of(question).trials(), question.model
    causes = len({link.cause for link in space.allowed_links})
    kinds = 2 ** (causes / 2) if model.links or model.sharing == "per_link" else 1 + causes
    lengths = len(np.unique(telling_lengths(question, trials, space.scored_nodes)))
    return 0.1 + WORK_PER_CASE * min(kinds * lengths, len(trials.lengths))


def chain_work(nodes: int, length: int) -> float:
    return 0.3 + 0.015 * nodes * 2**nodes + length.bit_length() * (0.15 + 1e-3 * 4**nodes + 6e-5 * 8**nodes)
