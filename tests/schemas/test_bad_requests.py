import math
import random

import orjson
import pytest
from marshmallow import ValidationError

from schemas import limits, posterior
from schemas.problems import field_errors
from tests.schemas.samples import COUNTED, GONE, PLAIN, SCHEMA, changed, first_fault, graph, spelled, through_json

RATE = {"/scheme": "rate"}
PEAK = {**RATE, "/model/strength": GONE, "/model/peak": 2}
THREE = {"/hypotheses/nodes": ["A", "B", "C"]}

FAULTS = [
    ({"/timelines": []}, "/timelines", "from 1"),
    ({"/timelines/0/end": GONE}, "/timelines/0/end", "required"),
    ({"/timelines/0/end": 0}, "/timelines/0/end", "later than"),
    ({"/timelines/0/end": "12"}, "/timelines/0/end", "number"),
    ({"/timelines/0/start": None}, "/timelines/0/start", "null"),
    *[
        ({"/timelines/0/events/B": [2, value]}, "/timelines/0/events/B/1", "Give")
        for value in (True, None, "3", [1, 2], math.nan, math.inf, 1e308, 5e-324, 10**400)
    ],
    ({"/timelines/0/events/B": [13]}, "/timelines/0/events/B", "options.clip"),
    ({"/timelines/0/events/b": [3]}, "/timelines/0/events/b", "Did you mean 'B'"),
    ({"/timelines/0/events": {"a/~": [3]}}, "/timelines/0/events/a~1~0", "options.ignore"),
    ({"/timelines/0/events/\ud800": [3]}, "/timelines/0/events/\\ud800", "broken Unicode"),
    ({"/timelines/0/blocks/B": [[2, 3]]}, "/timelines/0/events/B", "2.5"),
    ({"/timelines/0/blocks/B": [[5, 4]]}, "/timelines/0/blocks/B/0", "before it begins"),
    ({"/model/once": True}, "/timelines/0/events/B", "fires 2 times"),
    ({"/timelines/0/at_risk": 5}, "/timelines/0/at_risk", "counts"),
    ({**COUNTED, "/timelines/0/at_risk": 6}, "/timelines/0/counts/B", "total 7"),
    ({**COUNTED, "/timelines/0/counts/B": [1.5]}, "/timelines/0/counts/B/0", "whole number"),
    ({**COUNTED, "/scheme": "event"}, "/timelines/0/counts", "rate scheme"),
    ({**RATE, "/timelines/0/counts/B": [1]}, "/timelines/0/counts/B", "not both"),
    ({"/hypotheses/causes": ["A"]}, "/hypotheses", "exactly one"),
    ({"/hypotheses/nodes": ["A", "B", "A"]}, "/hypotheses/nodes/2", "repeats"),
    ({"/hypotheses/nodes": ["A", "B\n"]}, "/hypotheses/nodes/1", "control characters"),
    ({"/hypotheses/nodes": [f"n{n}" for n in range(limits.NODES + 1)]}, "/hypotheses/nodes", str(limits.NODES)),
    ({"/hypotheses/link_prior": 1, "/hypotheses/acyclic": True}, "/hypotheses/link_prior", "cycle"),
    ({"/hypotheses": {"causes": "A", "effects": "A"}}, "/hypotheses/effects", "itself"),
    ({"/hypotheses": {"structures": graph("AA")}}, "/hypotheses/structures/0/links", "itself"),
    ({"/hypotheses": {"structures": graph("AB", "AB")}}, "/hypotheses/structures/0/links/1", "same cause"),
    ({"/hypotheses": {"structures": [graph("AB", "BA"), graph("BA", "AB")]}}, "/hypotheses/structures/1", "same links"),
    ({"/hypotheses": {"structures": [graph("AB"), graph(name="A->B")]}}, "/hypotheses/structures/1", "same name"),
    ({"/hypotheses": {"structures": graph("AB", prior=0)}}, "/hypotheses/structures", "above 0"),
    ({"/hypotheses": {"structures": graph("AB"), "max_parents": 1}}, "/hypotheses/max_parents", "does not go"),
    ({"/model/dealy": {}}, "/model/dealy", "Did you mean 'delay'"),
    ({"/model/delay/mean": 0}, "/model/delay/mean", "above 0"),
    ({"/model/delay/mean": [1, 2]}, "/model/delay/mean", "uniform"),
    ({"/model/delay/sd": 1}, "/model/delay", "one measure"),
    ({"/model/delay/shape": 1e9}, "/model/delay/shape", "1e+08"),
    ({"/model/delay": {"mean": 1, "sd": 100}}, "/model/delay/sd", "0.001"),
    ({"/model/delay/shape": {"uniform": [2e4, 3e4]}}, "/model/delay/shape", "leaves nothing"),
    ({"/model/delay/mean": {"uniform": [3, 3]}}, "/model/delay/mean/uniform", "high above low"),
    ({"/model/delay/mean": {"log_uniform": [0, 3]}}, "/model/delay/mean/log_uniform/0", "above 0"),
    ({"/model/strength": {"uniform": [0, 2]}}, "/model/strength", "chance"),
    ({**RATE, "/model/prevention/strength": 2}, "/model/prevention/strength", "chance"),
    ({**RATE, "/model/peak": 1}, "/model/peak", "not both"),
    ({**PEAK, "/scheme": "event"}, "/model/peak", "rate scheme"),
    ({**PEAK, "/model/delay/shape": 0.9}, "/model/delay/shape", "at least 1"),
    ({"/model/prevention/profile": "pulse"}, "/model/prevention/profile", "rate scheme"),
    ({"/model/background": {"mean": 1, "sd": 2}}, "/model/background/sd", "at least 1"),
    ({"/model/background/mean": 5}, "/model/background", "alone"),
    ({"/model/background": 0.1}, "/model/background", '"none"'),
    ({"/model/background/rate": 1e12}, "/model/background", "unit of time"),
    ({"/options/seed": 2**64}, "/options/seed", "whole number"),
    ({"/options/bin_width": 1}, "/options/bin_width", "rate scheme"),
    ({**RATE, "/options/attribution": True}, "/options/attribution", "event scheme"),
    ({**RATE, "/options/lag": "end"}, "/options/lag", "bin_width"),
    ({**RATE, "/options/extrapolate": 2}, "/options/extrapolate", "counts"),
    ({"/options/ignore": "A"}, "/options/ignore", "in the hypotheses"),
    ({"/options/at": [5000]}, "/options/at", "outside"),
    ({"/options/named": graph("AC")}, "/options/named/0", "A->C"),
    ({"/options/named": graph("AB", "BA"), "/hypotheses/acyclic": True}, "/options/named/0", "cycle"),
    ({**THREE, "/options/named": graph("AC", "BC"), "/hypotheses/max_parents": 1}, "/options/named/0", "2 parents"),
    ({"/options/named": graph(), "/hypotheses": {"structures": graph("AB")}}, "/options/named/0", "not among"),
]


@pytest.mark.parametrize(("changes", "pointer", "words"), FAULTS, ids=[ascii(fault[1]) for fault in FAULTS])
def test_a_fault_is_pointed_at_and_explained(changes, pointer, words):
    where, detail = first_fault(SCHEMA.load, changed(changes))
    assert where == pointer
    assert words in detail


def test_a_flood_of_faults_gives_a_short_answer():
    with pytest.raises(ValidationError) as caught:
        SCHEMA.load({**PLAIN, "timelines": [{"end": "x" * 100_000}] * 50_000})
    assert len(orjson.dumps(field_errors(caught.value))) < 5_000


def pointers(value, prefix=""):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, each in inner:
        yield f"{prefix}/{key}"
        yield from pointers(each, f"{prefix}/{key}")


def test_any_value_in_any_place_is_refused_or_resolves_stably():
    odd = [None, True, "", "none", "events", "\udc00", [], {}, [[]], [None], [1, 2], {"": 1}, {"uniform": [0, 1e-60]}]
    odd += [0, -1, 0.5, 3, 1e-50, 1e50, 1e308, 5e-324, 10**5000, math.nan, {"uniform": [5e-324, 1]}, GONE]
    changes = {
        "/timelines/0/blocks/B": [[3, 4]],
        "/model/delay": {"mean": {"uniform": [1, 3]}, "sd": {"gamma": {"mean": 1, "sd": 1}}},
        "/options": {"at": [2], "named": [graph("AB")]},
    }
    rng, accepted = random.Random(0), 0
    for request in (spelled(changed(changes)), spelled(changed(COUNTED))):
        for pointer in pointers(request):
            for value in rng.sample(odd, 12):
                try:
                    once = through_json(posterior.resolved(SCHEMA.load(changed({pointer: value}, request))))
                except ValidationError as error:
                    assert through_json(field_errors(error))[0]["pointer"].startswith("/")
                else:
                    accepted += 1
                    assert spelled(once) == once
    assert accepted > 50
