import math

import pytest

from causaltime.inference.posterior import posterior as infer
from causaltime.kernels.work import Meter
from schemas import fits, posterior
from tests.schemas.samples import SCHEMA, changed, first_fault, graph, through_json

THREE = {"/hypotheses/nodes": ["A", "B", "C"], "/timelines/0/events/C": [4, 9]}


def line(changes):
    question = SCHEMA.load(changed(THREE | changes))
    return {"id": "t", "result": through_json(posterior.result(question, infer(question, Meter())))}


def expanded(lines, over, *choices):
    judgments = [{"participant": "p", "trial": "t", "choice": choice} for choice in choices]
    body = {"predictions": {"model": "m", "batch": "b", "over": over}, "judgments": judgments}
    return fits.resolved(fits.RequestSchema().load(fits.with_batches(body, {"b": lines}.get)))


def test_choices_match_by_their_links():
    chain = graph("BC", "AB")
    spellings = ["B->C, A->B", "A>B B>C", " A -> B;B -> C ", ["B->C", "A->B"], chain, chain["links"], "", []]
    scored = line({})
    request = expanded([scored], "structures", *spellings)
    assert [each["choice"] for each in request["judgments"]] == ["(no links)"] * 2 + ["A->B, B->C"] * 6
    (menu,) = request["predictions"]
    expected = {each["name"]: each["probability"] for each in scored["result"]["structures"]}
    assert dict(zip(menu["choice"], menu["probability"], strict=True)) == expected


def test_a_listed_structure_matches_by_its_name_too():
    listed = line({"/hypotheses": {"structures": [graph("AB", "BC", name="chain"), graph("AB", "AC", name="fork")]}})
    judgments = expanded([listed], "structures", "fork", "A>C A>B")["judgments"]
    assert [each["choice"] for each in judgments] == ["A->B, A->C"] * 2


@pytest.mark.parametrize(
    ("space", "options"),
    [
        ({}, {"top": 1}),
        ({"/hypotheses/acyclic": True}, {"top": 25}),
        ({"/hypotheses/acyclic": True}, {"top": 1, "pairs": True}),
        ({"/hypotheses/max_parents": 1}, {"top": 1}),
    ],
)
def test_pairs_are_the_sums_over_structures(space, options):
    request = expanded([line({**space, "/options": options})], "pairs", "A->B, B->A, C->B")
    assert [each["choice"] for each in request["judgments"]] == ["both", "none", "backward"]
    sums = dict.fromkeys(["none", "forward", "backward", "both"], 0.0)
    for structure in line(space)["result"]["structures"]:
        sums[list(sums)[("B->C" in structure["name"]) + 2 * ("C->B" in structure["name"])]] += structure["probability"]
    menu = request["predictions"][2]
    assert dict(zip(menu["choice"], menu["probability"], strict=True)) == pytest.approx(sums, abs=1e-9)


def test_a_top_list_is_refused_even_if_it_sums_to_one():
    short = line({"/options/top": 63})
    assert math.fsum(each["probability"] for each in short["result"]["structures"]) > 0.9999
    assert "top 63" in first_fault(expanded, [short], "structures", "A->B")[1]


def test_what_a_batch_cannot_predict_is_refused():
    acyclic = line({"/hypotheses/acyclic": True, "/options/top": 5})
    for given, pointer, words in [
        ((None, "pairs", ""), "/predictions/0/batch", "no finished batch"),
        (([], "pairs", ""), "/predictions/0/batch", "No item has the id 't'"),
        (([{"id": "t", "error": {}}], "pairs", ""), "/predictions/0/batch", "failed"),
        (([acyclic], "pairs", ""), "/predictions/0/batch", "options.pairs"),
        (([line({})], "links", ""), "/predictions/0/over", "'pairs'"),
        (([line({})], "pairs", "", "A->D"), "/judgments/1/choice", "not a list of links"),
        (([line({})], "structures", "", "A-|B"), "/judgments/1/choice", "not a choice"),
    ]:
        where, detail = first_fault(expanded, *given)
        assert where == pointer
        assert words in detail
