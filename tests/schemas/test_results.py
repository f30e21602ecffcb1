import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from causaltime.model.answer import (
    Attribution,
    Belief,
    Caveat,
    Contingency,
    Estimate,
    Fit,
    Habits,
    Posterior,
    Structures,
)
from schemas import posterior, tidy
from tests.schemas.samples import PLAIN, SCHEMA, changed, graph, through_json

BOTH, FORWARD, EMPTY = [[0, 1], [2, 0]], [[0, 1], [0, 0]], [[0, 0], [0, 0]]
LINKS = np.array([[[1, 0, 0], [0, 1, 0]], [[0.25, 0, 0.75], [1, 0, 0]]])
ODDS = np.array([[-np.inf, np.inf], [1.1, -np.inf]])


def scored(relations, probability, logs, position=None):
    arrays = np.array(relations, np.int8), np.array(probability), np.array(logs), np.zeros(len(logs))
    return Structures(*arrays, position and np.array(position))


ANSWER = Posterior(
    scored([BOTH, FORWARD, EMPTY], [0.75, 0.25, 0], [-1, -2, -np.inf]), LINKS, ODDS, 0.8, -3.0, 0.0, True
)


@pytest.fixture(scope="module")
def full():
    options = {
        "at": [3],
        "pairs": True,
        "attribution": True,
        "check": True,
        "named": [graph(), graph("AB", name="mine")],
    }
    changes = {"/options": options, "/model": {}, "/hypotheses/relations": ["generative", "preventative"]}
    answer = replace(
        ANSWER,
        caveats=(Caveat("odd", "Look again."),),
        parameters=(Estimate("delay.mean", None, None, 2.0, 1.0, 3.0),),
        named=scored([FORWARD, EMPTY], [0.25, 0], [-2, -np.inf], [1, 0]),
        pairs=np.array([[[1, 0, 0, 0], [0, 0.25, 0, 0.75]], [[0, 0, 0.25, 0.75], [1, 0, 0, 0]]]),
        trajectory=(Belief(3.0, LINKS, 1.5, ODDS),),
        attributions=(Attribution(0, "B", 2.5, None, None, 0.1),),
        contingencies=(Contingency("A", "B", 0.2, None),),
        habits=(Habits("B", 0.9, 0.1, 0.0),),
        resolution=0.1,
        fits=(Fit("B", 3, 2.5, 0.2, 0.6, True),),
    )
    return through_json(posterior.result(SCHEMA.load(changed(changes)), answer))


def test_records_carry_names_in_their_values(full):
    assert [each["name"] for each in full["structures"]] == ["A->B, B-|A", "A->B", "(no links)"]
    assert full["structures"][0]["links"][1] == {"cause": "B", "effect": "A", "relation": "preventative"}
    assert full["structures"][2]["log_likelihood"] is None
    assert full["links"][1] == {
        "cause": "B",
        "effect": "A",
        "generative": 0,
        "preventative": 0.75,
        "none": 0.25,
        "log_odds": 1.1,
    }
    assert full["links"][0]["log_odds"] is None
    assert [(each["name"], each["probability"]) for each in full["named"]] == [("mine", 0.25), ("(no links)", 0)]
    assert full["pairs"] == [{"first": "A", "second": "B", "none": 0, "forward": 0.25, "backward": 0, "both": 0.75}]
    assert full["trajectory"] == [{"time": 3, "entropy_bits": 1.5, "links": full["links"]}]
    assert [warning["code"] for warning in full["warnings"]] == ["odd"]


def test_the_documented_result_is_the_real_one(full):
    schema = posterior.ResultSchema()
    assert schema.validate({**full, "version": "1"}) == {}
    assert schema.fields.keys() == {*full, "version"}


def test_settings_ask_the_same_question_again(full):
    again = SCHEMA.load({**full["settings"], "timelines": PLAIN["timelines"]})
    assert posterior.settings(again) == full["settings"]
    assert full["settings"]["options"]["tolerance"] == 0.02


def table(lines, by="link", columns=()):
    return list(
        csv.DictReader(io.StringIO(b"".join(tidy.csv_chunks(lines, posterior.BATCH.tables[by], columns)).decode()))
    )


@pytest.mark.parametrize("by", posterior.BATCH.tables)
def test_every_table_has_a_row_for_each_record_and_each_failure(full, by):
    error = {"status": 422, "errors": [{"pointer": "/timelines/0/end", "detail": "Give one."}]}
    *rows, failed = table([{"id": "good", "result": full}, {"id": 7, "error": error}], by)
    source, keys = posterior.BATCH.tables[by][:2]
    assert len(rows) == len(full["links" if by == "time" else source])
    assert rows[0][keys[0]] != ""
    assert rows[0]["warnings"].endswith("odd: Look again.")
    assert (failed["id"], failed[keys[0]], failed["error"]) == ("7", "", "/timelines/0/end: Give one.")


def test_text_stays_text_in_a_spreadsheet(full):
    columns = {"cause": "@SUM(A1)", "offset": "-1.5", "=x": " +A1", "note": 'a,"b"\nc', "sum": "-1+1"}
    row = table([{"id": "=1+1", "columns": columns, "result": full}], columns=list(columns))[0]
    assert list(row.values())[:7] == ["'=1+1", "'@SUM(A1)", "-1.5", "' +A1", 'a,"b"\nc', "'-1+1", "A"]
    assert list(row)[:4] == ["id", "input_cause", "offset", "'=x"]


def test_the_table_is_streamed(full):
    lines = iter([{"id": n, "result": full} for n in range(2_000)])
    next(tidy.csv_chunks(lines, posterior.BATCH.tables["link"]))
    assert len(list(lines)) > 1_000
