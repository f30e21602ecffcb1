"""Each learner against its definition, and on the result that it is known for."""

import itertools
import math
from collections import defaultdict

import numpy as np
import pytest

import causaltime as ct
from causaltime.process_models import neurath
from tests.schemes.contingencies import likelihood, links_of, random_trials, trial

CUES, THREE = ct.Graphs(causes=["A", "B"], effects="E"), ct.Graphs(list("ABC"), acyclic=True, link_prior=0.3)
KNOWN, TRIALS = ct.Model(strength=0.8, background=ct.Bernoulli(0.15)), random_trials("ABC", 4, 5)
TIMED = ct.Model(ct.Gamma(1.5, 0.5), 0.8, ct.Poisson(rate=0.05))
CLIPS = [ct.Timeline(8, 0, {"B": [2.4], "C": [c]}, {"A": [1]}) for c in (2.6, 3.9, 4.2)]
GRAPHS = {each.name: links_of(each) for each in ct.posterior(trial(), THREE, KNOWN, "contingency").structures}
JUDGED = {
    "none": (None, [None] * 4),
    "all": ("(no links)", ["A->B", "A->B", "A->B, C->B", "C->B"]),
    "some": (None, ["A->B", None, "A->B", None]),
}


def held(course, step):
    return {each.name: each.probability for each in course.structures if each.step == step}


def posterior(*question, **options):
    return {each.name: each.probability for each in ct.posterior(*question, **options).structures}


def strengths(course):
    return {link.cause: link.strength for link in course.links}


def chance(name, trials):
    return math.prod(likelihood(GRAPHS[name], "ABC", each, lambda _: 0.8, lambda *_: 0.15) for each in trials)


def prior(name):
    return (0.3 / 0.7) ** len(GRAPHS[name])


def normalised(weights):
    return {key: weight / sum(weights.values()) for key, weight in weights.items()}


def filtered(move, initial, judgments):
    """Follows every (structure, memory). `move(structure, memory, stop)` gives the chances of the next structure."""
    states = normalised({(name, 0): prior(name) for name in GRAPHS if initial in (None, name)})
    for stop, judgment in enumerate(judgments, 1):
        later, said = defaultdict(float), dict.fromkeys(GRAPHS, 0.0)
        for (name, memory), weight in states.items():
            for other, moves in move(name, memory, stop).items():
                later[other, memory if other == name else stop] += weight * moves
                said[other] += weight * moves
        yield said
        agreeing = {state: weight for state, weight in later.items() if judgment in (None, state[0])}
        states = normalised(agreeing) if any(agreeing.values()) else {(judgment, stop): 1.0}


def sampling(name, _, stop):
    stays = chance(name, [TRIALS[stop - 1]]) / max(chance(other, [TRIALS[stop - 1]]) for other in GRAPHS)
    drawn = normalised({other: prior(other) * chance(other, TRIALS[:stop]) for other in GRAPHS})
    return {other: stays * (other == name) + (1 - stays) * drawn[other] for other in GRAPHS}


def searches(search, greed):
    names, moves = list(GRAPHS), {}
    for memory, stop in itertools.combinations(range(len(TRIALS) + 1), 2):
        weights = np.array([prior(name) * chance(name, TRIALS[memory:stop]) for name in names]) ** greed
        one = np.zeros((len(names),) * 2)
        for pair in itertools.combinations("ABC", 2):
            rest = [{link for link in GRAPHS[name] if {*link[:2]} != {*pair}} for name in names]
            rivals = np.array([[mine == theirs for theirs in rest] for mine in rest]) * weights
            one += rivals / rivals.sum(axis=1, keepdims=True) / 3
        terms = (search**k / math.factorial(k) * np.linalg.matrix_power(one, k) for k in range(30))
        moves[memory, stop] = math.exp(-search) * sum(terms)
    return lambda name, memory, stop: dict(zip(names, moves[memory, stop][names.index(name)], strict=True))


def check_course(learner, move, judged, within):
    initial, judgments = JUDGED[judged]
    course = ct.follow(learner, TRIALS, THREE, KNOWN, "contingency", initial=initial, judgments=judgments)
    for step, expected in enumerate(filtered(move, initial, judgments), 1):
        assert held(course, step) == pytest.approx(expected, abs=within)
    return course


@pytest.mark.parametrize("judged", JUDGED)
def test_win_stay_lose_sample_follows_its_definition(judged):
    assert check_course(ct.WinStayLoseSample(), sampling, judged, 1e-12).exact


@pytest.mark.parametrize("judged", JUDGED)
@pytest.mark.parametrize("greed", [0, 2.5])
def test_neuraths_ship_follows_its_definition(judged, greed):
    assert check_course(ct.NeurathsShip(2, greed), searches(2, greed), judged, 1e-10).exact


@pytest.mark.parametrize("judged", JUDGED)
def test_simulated_ships_follow_it_too(judged, monkeypatch):
    monkeypatch.setattr(neurath.Ship, "can_be_exact", lambda *_: False)
    course = check_course(ct.NeurathsShip(2, 2.5), searches(2, 2.5), judged, 0.012)
    assert not course.exact and course.warnings[0].code == "simulated_learners"


@pytest.mark.parametrize(
    ("question", "options", "within"),
    [
        ((CLIPS, ct.Graphs(list("ABC")), TIMED, "event"), {}, 1e-9),
        ((CLIPS, ct.Graphs(list("ABC")), TIMED, "rate"), {"bin_width": 0.5}, 1e-9),
        ((TRIALS[:3], THREE, KNOWN, "contingency"), {"chain_length": 6}, 1e-9),
        (([trial("E", "A"), trial("E", "AB"), trial("", "B")], CUES, None, "contingency"), {}, 0.015),
    ],
    ids=["event", "rate", "mutation sampler", "unknown parameters"],
)
def test_a_crowd_that_stays_or_samples_is_the_posterior(question, options, within):
    course = ct.follow(ct.WinStayLoseSample(), *question, **options)
    for step in (1, 3):
        assert held(course, step) == pytest.approx(posterior(question[0][:step], *question[1:], **options), abs=within)


def test_a_long_search_is_the_posterior_of_what_is_remembered():
    space = ct.Graphs(list("ABC"))
    course = ct.follow(ct.NeurathsShip(200), CLIPS, space, TIMED, initial=[], judgments=["A->B", "A->B"])
    assert held(course, 1) == pytest.approx(posterior(CLIPS[:1], space, TIMED), abs=1e-9)
    assert held(course, 3) == pytest.approx(posterior(CLIPS[1:], space, TIMED), abs=1e-9)
    chances = ct.posterior(CLIPS[1:], space, TIMED, pairs=True)
    for table, field in (("links", "log_odds"), ("pairs", "backward")):
        mine = [getattr(each, field) for each in getattr(course, table) if each.step == 3]
        assert mine == pytest.approx([getattr(each, field) for each in getattr(chances, table)], abs=1e-6)


def test_a_ship_integrates_unknowns_over_what_it_remembers():
    trials = [trial("", "A"), trial("E", "A"), trial("E", "A"), trial()]
    course = ct.follow(ct.NeurathsShip(60), trials, CUES, None, "contingency", initial=[], judgments=["B->E"] * 3)
    assert held(course, 4) == pytest.approx(posterior(trials[1:], CUES, None, "contingency"), abs=0.015)


def test_a_judgment_that_the_evidence_rules_out_is_left_behind():
    model, clips = ct.Model(ct.Gamma(1.5, 0.5), 0.8, "none"), CLIPS[:2]
    question = {"initial": [], "judgments": ["C->B"], "timelines": clips, "hypotheses": ct.Graphs(list("ABC"))}
    for learner in (ct.WinStayLoseSample(), ct.NeurathsShip(100)):
        last = held(ct.follow(learner, model=model, **question), 2)
        assert sum(last.values()) == pytest.approx(1) and last["C->B"] < 1e-9
    assert held(ct.follow(ct.NeurathsShip(0), model=model, **question), 2)["C->B"] == 1


def test_rescorla_wagner_follows_its_definition():
    trials, rule = random_trials("ABC", 30, 3), ct.RescorlaWagner(0.3, 0.8, 0.1, 0.4, {"B": 0.5})
    course = ct.follow(rule, trials, ct.Graphs(list("ABC")))
    salience, own = {"A": 0.3, "B": 0.5, "C": 0.3, "context": 0.1}, defaultdict(float)
    for step, line in enumerate(trials, 1):
        for effect in {*"ABC"} - {*line.interventions, *line.blocks}:
            cues = {"context", *line.events, *line.interventions} - {effect}
            error = (effect in line.events) - sum(own[cue, effect] for cue in cues)
            for cue in cues:
                own[cue, effect] += salience[cue] * (0.8 if effect in line.events else 0.4) * error
        found = {(link.cause, link.effect): link.strength for link in course.links if link.step == step}
        found |= {("context", each.effect): each.context for each in course.effects if each.step == step}
        assert found == pytest.approx({key: own[key] for key in found})


def test_rescorla_wagner_blocks_forwards_and_not_backwards():
    alone, compound = [trial("E", "A"), trial()] * 40, [trial("E", "AB"), trial()] * 40
    rule = ct.RescorlaWagner(0.3)
    control, forward, backward = (
        strengths(ct.follow(rule, trials, CUES)) for trials in (compound, alone + compound, compound + alone)
    )
    assert control["B"] == pytest.approx(0.5, abs=0.01) and abs(forward["B"]) < 0.01
    assert backward["B"] == control["B"]


def test_a_course_prints_its_last_step_and_becomes_a_frame():
    course = ct.follow(ct.WinStayLoseSample(), TRIALS, THREE, KNOWN, "contingency", steps=[2, 3], top=4)
    assert {line.split()[0] for line in repr(course).splitlines() if line.startswith("  ")} == {"step", "3"}
    assert course.to_frame()["step"].tolist() == [2] * 6 + [3] * 6
    assert list(course.to_frame("structures").columns) == ["step", "name", "probability"]


@pytest.mark.parametrize(
    ("field", "changes"),
    [
        ("^judgments: There are 4", {"judgments": ["A->B"]}),
        (r"^judgments\[1\].*cycle", {"judgments": [None, "A->B, B->A", None]}),
        ("^initial: 'A->Z'", {"initial": "A->Z"}),
        (r"^steps\[0\]", {"steps": [5]}),
        ("^options.at", {"at": [0.5]}),
        ("^scheme", {"scheme": "summary", "model": TIMED, "hypotheses": CUES, "timelines": [trial("E", "A")]}),
        ("^hypotheses.*100,000", {"hypotheses": ct.Graphs(list("ABCDEF"), acyclic=True)}),
        ("^learner.alpha", {"learner": ct.RescorlaWagner(0.9), "timelines": [trial("ABC")]}),
        ("^learner.saliences.a", {"learner": ct.RescorlaWagner(saliences={"a": 0.2})}),
    ],
)
def test_what_cannot_be_followed_is_refused(field, changes):
    request = {"learner": ct.NeurathsShip(), "timelines": TRIALS, "hypotheses": THREE, "model": KNOWN}
    with pytest.raises(ct.Refusal, match=field):
        ct.follow(**request | {"scheme": "contingency"} | changes)


def test_the_library_reads_a_judged_graph_as_the_service_does():
    pd = pytest.importorskip("pandas")
    trials = [ct.Timeline(1, interventions={"A": [0]}, events={"E": [1]})] * 4
    lesson = trials, ct.Graphs(causes=["A", "B"], effects=["E"]), ct.Model(strength=0.8, background=ct.Bernoulli(0.1))
    spelled, linked = (
        ct.follow(ct.NeurathsShip(), *lesson, "contingency", judgments=judgments).to_frame()
        for judgments in (
            pd.Series(["B>E A -> E", None, "none"], dtype="string"),
            [[("A", "E"), ("B", "E")], None, []],
        )
    )
    assert spelled.equals(linked)


def test_a_ship_is_refused_a_list_that_it_cannot_cross():
    chain, fork, between = [("A", "B"), ("B", "C")], [("A", "B"), ("A", "C")], [("A", "B")]
    trials = [ct.Timeline(1, interventions={"B": [0]}, events={"C": [1]})] * 3

    def chance_of_chain(*structures):
        model, space = ct.Model(strength=0.8, background=ct.Bernoulli(0.1)), ct.StructureList(structures)
        course = ct.follow(ct.NeurathsShip(search=20), trials, space, model, "contingency", steps=[1])
        return next(link.generative for link in course.links if link.cause == "B")

    assert chance_of_chain(chain, fork, between) > 0.75
    with pytest.raises(ct.Refusal, match="one pair of nodes at a time"):
        chance_of_chain(chain, fork)
