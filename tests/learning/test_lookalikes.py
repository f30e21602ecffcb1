"""With no model: what can pass for a link, beside the real thing."""

import numpy as np
import pytest

import causaltime as ct
from benchmarks import recordings


def learned(case, scheme="rate", hypotheses=None, **options):
    timelines = [ct.Timeline(**each) for each in case.timelines]
    return ct.posterior(timelines, hypotheses or ct.Graphs(**case.hypotheses), None, scheme, tolerance=0.03, **options)


def called(answer, above=0.5):
    links = answer.links
    return {
        (link.cause, link.effect): kind for link in links for kind in recordings.BOTH if getattr(link, kind) > above
    }


def jobs(made=False):
    """A and B fire on the minute, five seconds apart, and never miss."""
    due = 60.0 * np.arange(1, 100)
    events, given = ({"B": due + 5}, {"A": due}) if made else ({"A": due, "B": due + 5}, {})
    return recordings.Case([recordings.timeline(6000, events, given, step=1)], {"nodes": ["A", "B"]}, {})


@pytest.mark.parametrize(("design", "scheme"), [*zip(recordings.SCHEDULES, ["rate", "event"] * 3, strict=True)])
def test_a_shared_schedule_is_no_link_and_hides_none(design, scheme):
    case = recordings.timed_jobs(design, link=True)(np.random.default_rng(4))
    assert called(learned(case, scheme)) == case.truth


@pytest.mark.parametrize("listed", [False, True])
def test_jobs_that_never_miss_leave_the_link_in_doubt(listed):
    space = ct.StructureList([[], [("A", "B")], [("B", "A")]]) if listed else None
    answer = learned(jobs(), "event", space, attribution=True)
    assert 0.1 < answer.links[0].generative < 0.6 and answer.links[1].generative < 0.6
    assert [each.code for each in answer.warnings] == ["shared_schedule"]
    assert max(each.probability for each in answer.structures) < 0.8
    assert max(each.probability for each in answer.attributions if each.cause_node == "A") < 0.8


def test_what_follows_an_experimenters_schedule_is_its_effect():
    answer = learned(jobs(made=True))
    assert answer.links[0].generative > 0.99 and not answer.warnings


@pytest.mark.parametrize(
    ("kind", "seed"), [("link in a rhythm", 1), ("link in a rhythm", 2), ("unequal fork", 0), ("pacemaker", 1)]
)
def test_allowing_preventers_brings_no_false_ones(kind, seed):
    case = recordings.KINDS[kind](np.random.default_rng([7, list(recordings.KINDS).index(kind), seed]))
    assert called(learned(case, hypotheses=ct.Graphs(**case.hypotheses, relations=recordings.BOTH))) == case.truth


@pytest.mark.parametrize("make", [recordings.compound, recordings.feedback])
def test_a_preventer_is_found_though_it_leaves_no_plain_dip_or_follows_its_own_effect(make):
    case = make(np.random.default_rng(0))
    assert called(learned(case), 0.95) == case.truth


@pytest.mark.parametrize(("make", "seed"), [(recordings.network, [2, 11]), (recordings.pacemaker, [1, 11, 6])])
def test_a_smooth_rhythm_or_a_wandering_pacemaker_is_no_schedule(make, seed):
    answer = learned(case := make(np.random.default_rng(seed)))
    assert not answer.warnings and called(answer, 0.99) != {} and called(answer, 0.99).items() <= case.truth.items()
