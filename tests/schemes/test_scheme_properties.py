"""What must hold under every scheme."""

import numpy as np
import pytest

from tests.schemes.asking import ask, link_chances

SCHEMES = {
    "event": ("event", {}),
    "rate": ("rate", {}),
    "binned": ("rate", {"bin_width": 0.7}),
    "binned at the middle": ("rate", {"bin_width": 0.7, "lag": "middle"}),
    "summary": ("summary", {"simulations": 3000}),
    "summary by fixed windows": ("summary", {"simulations": 3000, "window": 2.5}),
}


class Case:
    """A random request, which can be restated in another unit, on another clock and under other names."""

    def __init__(self, variant, seed):
        (self.scheme, self.options), rng = SCHEMES[variant], np.random.default_rng(seed)
        self.relations = ["generative", "preventative"][: 1 + seed % 2]
        self.background = {"mean": 4.0, "sd": 2.0} if seed % 3 == 0 else {"mean": 4.0}
        self.timelines = [
            (
                length,
                {cause: rng.uniform(0, length, rng.integers(1, 4)).round(1) for cause in "AB"},
                {effect: np.unique(rng.uniform(0.1, length, 4).round(1)) for effect in "EF"},
            )
            for length in (10.0, 10.0, 14.0)
        ]
        # Only the event scheme estimates, and only with prevention.
        self.within = 0.05 if self.scheme == "event" and len(self.relations) > 1 else 1e-6

    def body(self, unit=1.0, origins=(0.0, 0.0, 0.0), names="ABEF", kept=(0, 1, 2), **options):
        name = dict(zip("ABEF", names, strict=True))

        def timeline(index):
            length, *series = self.timelines[index]
            given, seen = ({name[node]: origins[index] + unit * each[node] for node in each} for each in series)
            span = {"start": origins[index], "end": origins[index] + unit * length}
            return span | {"interventions": given, "events": seen}

        def scaled(fields):
            return {
                key: value * unit if key in ("mean", "sd", "bin_width", "window") else value for key, value in fields
            }

        return {
            "scheme": self.scheme,
            "timelines": [timeline(index) for index in kept],
            "hypotheses": {"causes": [*names[:2]], "effects": [*names[2:]], "relations": self.relations},
            "model": {
                "delay": {"mean": 1.5 * unit, "sd": 0.8 * unit},
                "strength": 0.6,
                "prevention": {"mean": 1.5 * unit, "sd": 1.0 * unit, "strength": 0.7},
                "background": scaled(self.background.items()),
            },
            "options": scaled(self.options.items()) | {"top": 81, "tolerance": 0.01} | options,
        }

    def agrees(self, result, other):
        return link_chances(result) == pytest.approx(link_chances(other), abs=self.within)


@pytest.fixture(params=[(variant, seed) for variant in SCHEMES for seed in range(4)], ids=str)
def case(request):
    return Case(*request.param)


def test_the_posterior_is_a_distribution_whose_margins_are_the_links(case):
    result = ask(case.body())
    margins = dict.fromkeys(link_chances(result), 0.0)
    for structure in result["structures"]:
        for link in structure["links"]:
            margins[link["cause"], link["effect"], link["relation"]] += structure["probability"]
    chances = np.array([structure["probability"] for structure in result["structures"]])
    assert chances.sum() == pytest.approx(1) and (np.diff(chances) <= 0).all()
    assert margins == pytest.approx(link_chances(result), abs=1e-9)
    assert result["entropy_bits"] == pytest.approx(-chances[chances > 0] @ np.log2(chances[chances > 0]))


def test_a_request_always_gets_the_same_answer(case):
    assert ask(case.body()) == ask(case.body())


def test_the_order_of_timelines_and_of_times_plays_no_part(case):
    body = case.body(kept=(2, 0, 1))
    for timeline in body["timelines"]:
        timeline["events"] = {node: times.tolist()[::-1] for node, times in reversed(timeline["events"].items())}
    assert case.agrees(ask(body), ask(case.body()))


def test_names_play_no_part(case):
    renamed, back = ask(case.body(names="zcya")), dict(zip("zcya", "ABEF", strict=True))
    for link in renamed["links"]:
        link["cause"], link["effect"] = back[link["cause"]], back[link["effect"]]
    assert case.agrees(renamed, ask(case.body()))


def test_each_clock_may_start_anywhere(case):
    assert case.agrees(ask(case.body(origins=(-33.3, 1234.5, 0.1))), ask(case.body()))


@pytest.mark.parametrize("unit", [1000.0, 1 / 86_400])
def test_the_unit_plays_no_part(case, unit):
    assert case.agrees(ask(case.body(unit=unit)), ask(case.body()))


def test_timelines_are_independent(case):
    def log_odds(kept):
        one_cue = {"cues": "delay"} if case.scheme == "summary" else {}
        structures = ask(case.body(kept=kept, **one_cue))["structures"]
        chances = {structure["name"]: structure["probability"] for structure in structures}
        return np.log([chances[name] / chances["(no links)"] for name in sorted(chances)])

    assert log_odds((0, 1, 2)) == pytest.approx(log_odds((0,)) + log_odds((1, 2)), abs=4 * case.within)


def test_a_list_of_every_structure_is_the_space(case):
    whole = ask(case.body())
    listed = {"structures": [{"links": structure["links"]} for structure in whole["structures"]]}
    assert case.agrees(ask(case.body() | {"hypotheses": listed}), whole)


def test_a_cause_that_is_never_active_keeps_its_prior(case):
    body = case.body()
    body["hypotheses"]["causes"].append("idle")
    chances, prior = link_chances(ask(body)), 1 / (1 + len(case.relations))
    assert chances["idle", "E", "generative"] == pytest.approx(prior, abs=case.within)


def test_the_belief_runs_from_the_prior_to_the_posterior(case):
    result = ask(case.body(origins=(0.0, 0.0, -1.0), at=[-1, 5, 13]))
    first, _, last = result["trajectory"]
    assert first["entropy_bits"] == pytest.approx(4 * np.log2(1 + len(case.relations)), abs=1e-3)
    assert case.agrees(last, result)


@pytest.mark.parametrize("variant", SCHEMES)
def test_a_plain_cause_and_a_plain_preventer_are_found(variant):
    scheme, options = SCHEMES[variant]
    events = [*range(1, 19, 3), *range(30, 40, 3), 3.5, 10.6, 32.4]
    timeline = {"end": 40, "interventions": {"A": [2, 9, 31], "B": [17, 21, 25]}, "events": {"E": events}}
    model = {"delay": {"mean": 1.5, "sd": 0.3}, "strength": 0.9, "prevention": {"mean": 4.5, "sd": 0.4}}
    hypotheses = {"causes": ["A", "B"], "effects": "E", "relations": ["generative", "preventative"]}
    body = {"scheme": scheme, "timelines": [timeline] * 3, "hypotheses": hypotheses, "options": options}
    assert ask(body | {"model": model | {"background": {"mean": 3}}})["structures"][0]["name"] == "A->E, B-|E"
