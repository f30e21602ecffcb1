"""With no model, on recordings whose graphs are known."""

import math

import numpy as np
import pytest

from benchmarks import recordings
from causaltime.inference.admission import ask
from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from causaltime.learning import learner
from causaltime.model.errors import OverBudget, Refusal
from causaltime.model.hypotheses import Graphs, Relation, StructureList
from causaltime.model.laws import Gamma, Poisson
from causaltime.model.parameters import Model
from causaltime.model.priors import UniformPrior
from causaltime.model.question import Options
from causaltime.model.timeline import Timeline

ABC = Graphs(["A", "B", "C"])


def learn(timelines, hypotheses=ABC, model=None, scheme="rate", meter=None, **options):
    timelines = [each if isinstance(each, Timeline) else Timeline(**each) for each in timelines]
    return posterior(ask(timelines, hypotheses, model or Model(), Options(**options), scheme), meter or Meter())


def called(answer, nodes="ABC"):
    cause, effect, relation = np.nonzero(answer.links[..., 1:] > 0.5)
    return {(nodes[c], nodes[e]): Relation(r + 1).name.lower() for c, e, r in zip(cause, effect, relation, strict=True)}


def estimate(answer, name, cause, effect):
    return next(each for each in answer.parameters if each[:3] == (name, cause, effect))


def fork(seed=0, count=300, end=2000.0):
    """A makes B after 1 (sd 0.2) with chance 0.7, and C after 3 (sd 0.3) with chance 0.5."""
    rng = np.random.default_rng(seed)
    events = {"A": recordings.poisson(rng, count, end)}
    for node, mean, sd, chance in (("B", 1, 0.2, 0.7), ("C", 3, 0.3, 0.5)):
        working = events["A"][rng.random(len(events["A"])) < chance]
        lags = rng.gamma((mean / sd) ** 2, sd**2 / mean, len(working))
        events[node] = np.append(working + lags, recordings.poisson(rng, count / 3, end))
    return recordings.timeline(end, events)


FORK = {("A", "B"): "generative", ("A", "C"): "generative"}


@pytest.mark.parametrize("scheme", ["rate", "event"])
def test_the_graph_is_found_in_nine_recordings_of_ten(scheme):
    cases = [make(np.random.default_rng([7, kind])) for kind, make in enumerate(recordings.KINDS.values())]
    answers = [learn(case.timelines, Graphs(**case.hypotheses), scheme=scheme, tolerance=0.025) for case in cases]
    assert sum(called(answer) == case.truth for answer, case in zip(answers, cases, strict=True)) >= len(cases) - 1


def test_confident_links_are_true():
    chances, truths = [], []
    for seed in range(20):
        case = recordings.network(np.random.default_rng([8, seed]))
        nodes = case.hypotheses["nodes"]
        answer = learn(case.timelines, Graphs(nodes))
        assert np.isfinite(answer.log_odds).sum() == len(nodes) * (len(nodes) - 1)
        chances += answer.links[..., 1].ravel().tolist()
        truths += [(cause, effect) in case.truth for cause in nodes for effect in nodes]
    chances, truths = np.array(chances), np.array(truths)
    assert (chances > 0.9).sum() > 25
    assert truths[chances > 0.9].mean() > 0.95
    assert truths[chances < 0.1].mean() < 0.1


@pytest.mark.parametrize("scheme", ["rate", "event"])
def test_delays_and_strengths_are_reported(scheme):
    answer = learn([fork()], scheme=scheme)
    for name, effect, truth in (
        ("delay.mean", "B", 1),
        ("delay.mean", "C", 3),
        ("strength", "B", 0.7),
        ("strength", "C", 0.5),
    ):
        found = estimate(answer, name, "A", effect)
        assert found.low < found.mean < found.high < found.low + 0.5 * truth
        assert abs(found.mean - truth) < found.high - found.low
    assert estimate(answer, "delay.sd", "A", "B").mean == pytest.approx(0.2, rel=0.3)
    assert answer.resolution == 0.001
    assert answer.log_evidence is None and answer.structures.log_likelihood is None


def test_nodes_say_whether_they_burst_or_drift():
    rng, end = np.random.default_rng(1), 3000
    events = {
        "A": recordings.bursts(rng, recordings.poisson(rng, 200, end), 0.2),
        "B": recordings.poisson(rng, 400, end, np.array([1.0, 6, 2, 0.5])),
        "C": recordings.poisson(rng, 400, end),
    }
    habits = learn([recordings.timeline(end, events)]).habits
    assert [(each.node, each.bursts > 0.5, each.drifts > 0.5) for each in habits] == [
        ("A", True, False),
        ("B", False, True),
        ("C", False, False),
    ]


@pytest.mark.parametrize("scheme", ["rate", "event"])
def test_tied_events_do_not_explain_each_other(scheme):
    """Three nodes that always fire together: a cycle of links would explain every event for nothing."""
    times = np.unique(np.random.default_rng(2).integers(1, 3000, 100)).tolist()
    timeline = {"start": 0, "end": 3000, "events": dict.fromkeys("ABC", times)}
    answer = learn([timeline], scheme=scheme)
    assert max(each.mean for each in answer.parameters if each.parameter == "background.rate") > 0.02
    assert (answer.links[..., 1] * answer.links[..., 1].T).max() < 0.4


def test_a_delay_with_two_humps_is_one_link_in_any_number_of_timelines():
    rng, timelines = np.random.default_rng(5), []
    for _ in range(8):
        events = {node: recordings.poisson(rng, 30, 300) for node in "AC"}
        events["B"] = events["A"] + rng.choice([1.0, 3.0], len(events["A"])) + rng.normal(0, 0.1, len(events["A"]))
        timelines.append(recordings.timeline(300, events))
    answer = learn(timelines)
    assert called(answer) == {("A", "B"): "generative"}
    assert estimate(answer, "delay.sd", "A", "B").mean == pytest.approx(1, abs=0.15)


def test_a_stated_delay_keeps_its_meaning():
    """Only one of the two links has the stated delay, so the other is not a link of that model."""
    answer = learn([fork()], model=Model(Gamma(1, 0.2)))
    assert called(answer) == {("A", "B"): "generative"}
    assert estimate(answer, "delay.mean", "A", "B")[3:] == pytest.approx((1, 1, 1))


def test_stated_sharing_gives_all_links_one_delay():
    answer = learn([fork()], StructureList([list(FORK)]), Model(sharing="shared"))
    assert estimate(answer, "delay.mean", "A", "B")[3:] == estimate(answer, "delay.mean", "A", "C")[3:]


def test_limits_on_the_space_keep_the_best_graph_within_them():
    chain = [("A", "B"), ("B", "C")]
    listed = learn([fork()], StructureList([chain, list(FORK), []]))
    assert listed.structures.position.tolist() == [1, 0, 2]
    assert listed.structures.probability[0] > 0.99
    assert called(learn([fork()], Graphs(["A", "B", "C"], acyclic=True, max_parents=1))) == FORK
    assert learn([fork()], Graphs(["A", "B", "C"], link_prior=0)).structures.probability.tolist() == [1]
    assert len(called(learn([fork()], Graphs(["A", "B", "C"], link_prior=1)))) == 6


def test_an_event_that_nothing_can_explain_is_refused():
    timeline = Timeline(20, 0, {"B": [0.7, 3.1, 9.2]}, {"A": [2, 8]})
    with pytest.raises(Refusal, match=r"B.* at 0\.7"):
        learn([timeline], Graphs(causes=["A"], effects=["B"]), Model(background="none"))


def test_the_unit_and_origin_of_time_do_not_matter():
    plain = fork(count=12, end=100.0)
    moved = {
        "start": 5000,
        "end": 105_000,
        "events": {node: 5000 + 1000 * np.array(times) for node, times in plain["events"].items()},
    }
    first, second = learn([plain], tolerance=0.01), learn([moved], tolerance=0.01)
    assert second.links == pytest.approx(first.links, abs=0.08)
    assert second.resolution == pytest.approx(1000 * first.resolution)


def test_the_answer_is_the_same_on_any_number_of_cores(monkeypatch):
    alone = learn([fork()])
    monkeypatch.setattr(learner, "_THREADED_WORK", 0)
    monkeypatch.setattr(learner, "_cores", lambda: 4)
    together = learn([fork()])
    assert np.array_equal(together.log_odds, alone.log_odds)
    assert together.parameters == alone.parameters
    assert not np.array_equal(learn([fork()], seed=1).log_odds, alone.log_odds)


def test_progress_rises_to_one_and_an_allowance_stops_the_work_before_it_starts():
    seen = []

    class Watched(Meter):
        def __setattr__(self, name, value):
            seen.extend([value] * (name == "done"))
            super().__setattr__(name, value)

    learn([fork()], meter=Watched(), at=[500])
    assert len(set(seen)) > 20 and seen == sorted(seen) and seen[-1] == pytest.approx(1)
    with pytest.raises(OverBudget):
        learn([fork()], meter=(stopped := Meter(allowance=1000)))
    assert stopped.done < 1e-6


def test_the_event_scheme_names_the_rate_scheme_when_it_cannot_cope():
    nodes = [f"n{number}" for number in range(20)]
    timeline = Timeline(4000, 0, {node: np.arange(1.0, 4000) for node in nodes})
    with pytest.raises(Refusal, match='"scheme": "rate"'):
        ask([timeline], Graphs(nodes), Model(), Options(), "event")


@pytest.mark.parametrize(
    "timelines",
    [
        [Timeline(10, 0)],
        [Timeline(0.001, 0, interventions={"A": [0]}), Timeline(3, 0, {"B": [3]})],
        [Timeline(5, 0, {"A": [1] * 30, "B": [1] * 30, "C": [5]})],
        [Timeline(1e9 + 4, 1e9, {"A": [1e9, 1e9 + 1e-6], "B": [1e9 + 2]}, blocks={"C": [[1e9, 1e9 + 4]]})],
        [Timeline(1e-40, 0, {"A": [1e-45, 3e-41], "B": [2e-41]})],
    ],
)
@pytest.mark.parametrize("scheme", ["rate", "event"])
def test_awkward_timelines_give_proper_chances(timelines, scheme):
    space = Graphs(["A", "B", "C"], relations=["generative", "preventative"])
    answer = learn(
        timelines, space, scheme=scheme, tolerance=0.04, check=True, pairs=True, attribution=scheme == "event"
    )
    assert answer.links.sum(axis=2) == pytest.approx(np.ones((3, 3)))
    assert 0 < answer.structures.probability.sum() <= 1 + 1e-9
    assert all(math.isfinite(number) for each in (*answer.parameters, *answer.fits) for number in each[3:])


@pytest.mark.parametrize("scheme", ["rate", "event"])
def test_the_check_passes_a_true_model_and_fails_a_false_one(scheme):
    def fits(timeline, model):
        return [
            each.fits
            for each in learn(
                [timeline], Graphs(causes=["A"], effects=["B"]), model, scheme, check=True, ignore=["C"]
            ).fits
        ]

    true = Model(Gamma(1, 0.2), 0.7, Poisson(rate=0.05))
    bursty = fork()
    bursty["events"]["B"] = np.minimum(
        recordings.bursts(np.random.default_rng(3), np.array(bursty["events"]["B"]), 0.05), 2000
    )
    # The recording has one effect for each cause, which the rate scheme does not know.
    assert fits(fork(), true) == fits(fork(), Model()) == [scheme == "event"]
    assert fits(bursty, true) == [False]


def test_the_check_passes_what_the_rate_scheme_describes():
    rng, end = np.random.default_rng(4), 3000
    causes = recordings.poisson(rng, 300, end)
    parents = causes.repeat(rng.poisson(0.8, len(causes)))
    plain = np.append(parents + rng.gamma(4, 0.25, len(parents)), recordings.poisson(rng, 150, end))
    space, true = Graphs(causes=["A"], effects=["B"]), Model(Gamma(1, 0.5), 0.8, Poisson(rate=0.05))
    for effects, model in ((plain, true), (plain, Model()), (recordings.bursts(rng, plain, 0.05), Model())):
        (fit,) = learn([recordings.timeline(end, {"A": causes, "B": effects})], space, model, check=True).fits
        assert fit.fits and fit.expected == pytest.approx(fit.events, rel=0.15)


@pytest.mark.parametrize("scheme", ["rate", "event"])
def test_a_prior_on_strength_does_not_make_a_weak_link_share_a_strong_one(scheme):
    rng = np.random.default_rng(0)
    causes = rng.uniform(0, 990, 300)
    events = {
        "A": causes,
        "B": [*(causes[:36] + rng.normal(1, 0.02, 36)), *rng.uniform(0, 1000, 10)],
        "C": [*(causes[-270:] + rng.normal(2, 0.1, 270)), *rng.uniform(0, 1000, 10)],
    }
    answer = learn([Timeline(1000, 0, events)], model=Model(strength=UniformPrior(0, 1)), scheme=scheme)
    assert called(answer).keys() == {("A", "B"), ("A", "C")}


def test_in_the_event_scheme_a_learned_strength_is_a_chance():
    rng = np.random.default_rng(0)
    causes = rng.uniform(0, 990, 40)
    timeline = Timeline(1000, 0, {"B": causes.repeat(2) + rng.normal(2, 0.3, 80)}, {"A": causes})
    assert 0.8 < estimate(learn([timeline], Graphs(["A", "B"]), scheme="event"), "strength", "A", "B").high <= 1
