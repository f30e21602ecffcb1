import pytest

from causaltime.inference import admission
from causaltime.inference.slips import check_slips as caveats
from schemas import posterior
from tests.schemas.samples import COUNTED, GONE, PLAIN, SCHEMA, changed, graph, spelled


def test_defaults_reach_to_the_longest_timeline_unless_they_are_learned():
    request = {"timelines": [{"end": 5}, {"start": 100, "end": 130}], "hypotheses": {"nodes": ["A", "B"]}}
    law = {"law": "gamma", "mean": {"uniform": [0, 30]}, "dispersion": {"uniform": [1e-4, 1]}}
    assert spelled(request)["model"] == {"background_on": "all", "links": [], "nodes": [], "once": False}
    assert spelled(request | {"scheme": "rate", "options": {"bin_width": 1}})["model"] == {
        "delay": law,
        "strength": {"uniform": [0, 1]},
        "background": {"law": "poisson", "mean": {"uniform": [0, 30]}},
        "background_on": "all",
        "links": [],
        "nodes": [],
        "prevention": {**law, "strength": 1, "profile": "window"},
        "sharing": "shared",
        "once": False,
    }


def test_a_running_timeline_may_have_just_begun_and_its_defaults_reach_to_the_trial_end():
    given = posterior.QuestionSchema().load({"timelines": {"start": 5, "end": 5}, "hypotheses": {"nodes": ["A", "B"]}})
    assert admission.ask(*posterior.parts(given), "event", trial_end=50).model.delay.mean.high == 45


@pytest.mark.parametrize(
    "changes",
    [
        {"/timelines/0/interventions/A": [6.0, 1.0], "/hypotheses/nodes": ["B", "A"]},
        {"/timelines/0/start": 0, "/scheme": "event", "/options": {"top": 64.0, "extrapolate": 0, "window": None}},
        {"/hypotheses": {"causes": ["A", "B"], "effects": ["B", "A"], "relations": "generative", "link_prior": None}},
        {"/timelines/0/end": [12], "/scheme": ["event"], "/options": [], "/timelines/0/blocks": []},
        {"/timelines": PLAIN["timelines"][0], "/model/delay": [{"mean": [2], "shape": [8]}]},
        {"/timelines/0/events": {"B": [[2.5], [8.25]], "A": {}}, "/options/bin_width": {}},
        {"/timelines/0/blocks/B": [3, 3]},
    ],
)
def test_other_spellings_resolve_to_the_same_request(changes):
    assert spelled(changed(changes)) == spelled(PLAIN)


@pytest.mark.parametrize(
    "changes",
    [
        {"/model": GONE},
        {"/scheme": "rate", "/model/strength": 2.5, "/options": {"bin_width": 0.5, "lag": "end", "at": "events"}},
        {**COUNTED, "/timelines/0/at_risk": 9},
        {"/scheme": "summary", "/hypotheses": {"causes": "A", "effects": "B"}, "/options": {"cues": "delay"}},
        {"/model/delay": {"mean": {"log_uniform": [1, 5]}, "sd": {"gamma": {"mean": 1, "sd": 0.5}}}},
        {"/model/background": {"mean": 4, "sd": 1}, "/model/strength": {"gamma": {"mean": 0.8, "sd": 0.4}}},
        {"/hypotheses": {"structures": [graph("AB", name="on", prior=3), graph()]}, "/options/named": graph()},
        {"/timelines/0/blocks/B": [[3, 99]], "/timelines/0/events/B": [2], "/options": {"clip": True, "ignore": "x"}},
    ],
)
def test_a_resolved_request_resolves_to_itself(changes):
    once = spelled(changed(changes))
    assert once != spelled(PLAIN)
    assert spelled(once) == once


def test_clip_and_ignore_drop_only_what_they_name():
    changes = {
        "/timelines/0/events": {"B": [-1, 0, 2.5, 12, 12.5], "mouse": [99]},
        "/timelines/0/blocks/A": [[-3, 1], [11, 20], [30, 40]],
        "/options": {"clip": True, "ignore": "mouse", "at": [3, 50]},
    }
    request = spelled(changed(changes))
    assert request["timelines"][0]["events"] == {"B": [0, 2.5, 12]}
    assert request["timelines"][0]["blocks"] == {"A": [[0, 1], [11, 12]]}
    assert request["options"]["at"] == [3]


def test_blocks_merge_where_they_overlap_but_an_event_may_fall_where_they_touch():
    request = changed({"/timelines/0/blocks/B": [[8.25, 9], [4, 8.25], [3, 5], [3.5, 4]]})
    assert spelled(request)["timelines"][0]["blocks"] == {"B": [[3, 8.25], [8.25, 9]]}


def test_at_events_means_after_every_activation():
    request = changed({"/options/at": "events", "/timelines/0/events/A": [2.5]})
    assert spelled(request)["options"]["at"] == [1, 2.5, 6, 8.25]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"/model/delay/mean": 0.002}, "as soon as"),
        ({"/model/delay/mean": {"uniform": [0, 0.01]}}, "as soon as"),
        ({"/model/delay/mean": 0.002, "/timelines/0/events/B": [2.5, 6.03, 8]}, "as soon as"),
        ({"/model/delay/mean": 1500, "/timelines/0/end": 45}, "far longer"),
        ({"/hypotheses/relations": "preventative", "/model/prevention/mean": 3000}, "prevention window"),
    ],
)
def test_a_model_in_another_unit_earns_a_warning(changes, words):
    (caveat,) = caveats(SCHEMA.load(changed(changes)))
    assert caveat.code == "unit_mismatch"
    assert words in caveat.detail


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"/model": GONE},
        {"/model/prevention/mean": 3000},
        {"/model/delay/mean": 0.002, "/timelines/0/events/B": [2.5, 6.003]},
        {"/model/delay/mean": 0.002, "/timelines/0/events": GONE},
    ],
)
def test_a_plausible_or_unused_law_earns_none(changes):
    assert "unit_mismatch" not in [caveat.code for caveat in caveats(SCHEMA.load(changed(changes)))]
