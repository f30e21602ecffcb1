import math

import numpy as np
import pytest

from causaltime.inference.spaces import mixture as mixtures
from causaltime.inference.spaces.mixture import Mixture
from causaltime.inference.spaces.sizes import family_count
from causaltime.inference.spaces.space import space_of
from causaltime.model.hypotheses import Graphs, Link, Relation, Structure, StructureList
from tests.spaces.listing import Listing, entropy_bits

BOTH = (Relation.GENERATIVE, Relation.PREVENTATIVE)
ABC, ABCD = tuple("ABC"), tuple("ABCD")
SPACES = {
    "free": Graphs(causes=ABC, effects=ABC),
    "both relations": Graphs(causes=ABC, effects=ABC, relations=BOTH, link_prior=0.2),
    "few parents": Graphs(causes=ABCD, effects=ABCD, link_prior=0.7, max_parents=1),
    "one effect": Graphs(causes=("A", "B"), effects=("E",), relations=BOTH),
    "an effect with no possible cause": Graphs(causes=("A",), effects=("A", "B")),
    "no links": Graphs(causes=ABC, effects=ABC, link_prior=0.0),
    "all links": Graphs(causes=ABC, effects=ABC, relations=BOTH, link_prior=1.0),
    "acyclic": Graphs(causes=ABCD, effects=ABCD, acyclic=True),
    "acyclic, both relations": Graphs(causes=ABC, effects=ABC, relations=BOTH, link_prior=0.3, acyclic=True),
    "acyclic overlap": Graphs(causes=ABCD, effects=tuple("BCDE"), max_parents=1, acyclic=True),
    "listed": StructureList(
        (
            Structure((), prior=3.0),
            Structure((Link("A", "B"),)),
            Structure((Link("A", "B"), Link("B", "A", Relation.PREVENTATIVE)), prior=0.5),
            Structure((Link("A", "B"), Link("B", "C")), prior=0.0),
            Structure((Link("A", "C"), Link("B", "C")), prior=2.0),
        )
    ),
}


@pytest.fixture(scope="module", params=SPACES)
def built(request):
    space = space_of(SPACES[request.param])
    return space, Listing(SPACES[request.param], space.families)


def random_table(space, listing, rows, scale, seed=0):
    """Scores with some families impossible, but never every structure."""
    rng = np.random.default_rng(seed)
    table = rng.normal(-50, scale, (rows, space.size))
    impossible = rng.random(space.size) < 0.2
    impossible[listing.members[listing.log_prior.argmax()]] = False
    table[:, impossible] = -math.inf
    return table


@pytest.mark.parametrize(("rows", "scale"), [(1, 1.0), (1, 30.0), (1, 3000.0), (5, 2.0)])
def test_everything_reported_agrees_with_the_list(built, rows, scale):
    space, listing = built
    table, log_weights = random_table(space, listing, rows, scale), -np.arange(rows, dtype=float)
    mixture, expected = Mixture(space, table, log_weights), listing.log_likelihood(table, log_weights)
    log_evidence, probability = listing.posterior(expected)

    assert space.count == len(listing.structures)
    assert mixture.log_evidence == pytest.approx(log_evidence, abs=1e-8)
    np.testing.assert_allclose(mixture.links(), listing.links(probability), rtol=1e-7, atol=1e-290)
    np.testing.assert_allclose(mixture.pairs(), listing.pairs(probability), atol=1e-9)
    assert mixture.entropy_bits(7, np.random.default_rng(0)) == pytest.approx(entropy_bits(probability), abs=1e-7)
    for top in (7, 100_000):
        members, log_likelihood = mixture.ranked(top)
        places = listing.places(space.relations(members))
        assert len(set(places)) == (len(probability) if space.listed is not None else min(top, len(probability)))
        np.testing.assert_allclose(log_likelihood, expected[places], rtol=1e-9)
        best = np.sort(expected + listing.log_prior)[::-1][: len(places)]
        np.testing.assert_allclose(log_likelihood + space.log_prior(members), best, rtol=1e-9)


def test_named_structures_are_found(built):
    space, listing = built
    assert (space.members(listing.structures) == listing.members).all()


def test_samples_follow_each_rows_posterior(built):
    space, listing = built
    table, count = random_table(space, listing, 2, 2.0), 4000
    members = space.sample(table, np.arange(2).repeat(count), np.random.default_rng(1))
    for row, places in enumerate(listing.places(space.relations(members)).reshape(2, count)):
        _, probability = listing.posterior(listing.log_likelihood(table[[row]]))
        seen = np.bincount(places, minlength=len(probability))
        assert not seen[probability == 0].any()
        assert (np.abs(seen - count * probability) < 4.5 * np.sqrt(count * probability) + 3).all()


def test_amending_a_structure_keeps_the_answer_consistent(built):
    space, listing = built
    table, log_weights = random_table(space, listing, 3, 1.0), np.zeros(3)
    mixture, expected = Mixture(space, table, log_weights), listing.log_likelihood(table, log_weights)
    members, log_likelihood = (part[:2] for part in mixture.ranked(2))
    mixture.amend(members, log_likelihood + np.array([-1.0, 3.0]))
    expected[listing.places(space.relations(members))] += [-1.0, 3.0]
    log_evidence, probability = listing.posterior(expected)

    assert mixture.log_evidence == pytest.approx(log_evidence)
    np.testing.assert_allclose(mixture.links(), listing.links(probability), atol=1e-9)
    np.testing.assert_allclose(mixture.pairs(), listing.pairs(probability), atol=1e-9)
    assert mixture.entropy_bits(2, np.random.default_rng(0)) == pytest.approx(entropy_bits(probability), abs=1e-7)


@pytest.mark.parametrize("name", ["both relations", "acyclic", "acyclic overlap", "listed"])
def test_a_restricted_space_is_the_whole_with_families_impossible(name):
    space = space_of(SPACES[name])
    table = random_table(space, Listing(SPACES[name], space.families), 3, 2.0)
    chosen = np.flatnonzero(table[0] > -math.inf)
    whole, part = space.weigh(table), space.restricted(chosen).weigh(table[:, chosen])
    np.testing.assert_allclose(part.log_evidence, whole.log_evidence)
    np.testing.assert_allclose(part.chances, whole.chances[:, chosen])


def test_a_mixture_too_large_to_list_finds_the_best_and_estimates_entropy(monkeypatch):
    monkeypatch.setattr(mixtures, "_MOST_TERMS", 1e5)
    hypotheses, rng = Graphs(causes=ABCD, effects=ABCD), np.random.default_rng(2)
    space = space_of(hypotheses)
    listing, table = Listing(hypotheses, space.families), rng.normal(size=32) + 0.5 * rng.normal(size=(40, 32))
    mixture = Mixture(space, table, np.zeros(40))
    _, probability = listing.posterior(listing.log_likelihood(table))

    assert len(mixture.leaders(10)) < 4096
    assert listing.places(space.relations(mixture.ranked(10)[0])).tolist() == (-probability).argsort()[:10].tolist()
    assert mixture.entropy_bits(10, rng) == pytest.approx(entropy_bits(probability), abs=0.15)


@pytest.mark.parametrize(("nodes", "graphs"), [(5, 29_281), (6, 3_781_503), (8, 783_702_329_343)])
def test_acyclic_graphs_are_counted_once_each(nodes, graphs):
    names = tuple("ABCDEFGH"[:nodes])
    assert space_of(Graphs(causes=names, effects=names, acyclic=True)).count == pytest.approx(graphs, rel=1e-12)


def test_thirty_nodes_with_few_parents_are_never_listed():
    names = tuple(f"n{index:02}" for index in range(30))
    hypotheses = Graphs(causes=names, effects=names, max_parents=2)
    space = space_of(hypotheses)
    mixture = Mixture(space, np.zeros((1, space.size)))

    assert space.size == family_count(hypotheses) == 30 * (1 + 29 + 406)
    assert mixture.rows.entropy_bits[0] == pytest.approx(30 * math.log2(436))
    assert mixture.links()[0, 1, Relation.GENERATIVE] == pytest.approx(29 / 436)
    members, _ = mixture.ranked(500)
    assert len(np.unique(members, axis=0)) == 500
    assert not space.relations(members)[0].any(), "among ties, the empty graph comes first"
