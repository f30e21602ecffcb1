import pytest

from schemas.batch import load_batch
from tests.schemas.samples import MODEL, PLAIN, SCHEMA, changed, first_fault, spelled
from workers.operations import batching_of


def requests(body):
    batch = load_batch(body, batching_of)
    return {item.id: batch.request(item) for item in batch.items}


def test_model_and_options_merge_by_key_and_the_rest_is_replaced():
    item = {
        "id": 7,
        "model": {"delay": {"mean": 3}},
        "options": {"seed": 2},
        "hypotheses": {"causes": "A", "effects": "B"},
    }
    found = requests({"defaults": {**PLAIN, "options": {"pairs": True}}, "items": [item, {"id": "same", "model": []}]})
    assert found[7]["model"] == {**MODEL, "delay": {"mean": 3}}
    assert found[7]["options"] == {"top": 5, "pairs": True, "seed": 2}
    assert found[7]["hypotheses"] == item["hypotheses"]
    assert spelled(found["same"]) == spelled(changed({"/options": {"top": 5, "pairs": True}}))


@pytest.mark.parametrize("fault", [{"model": 3}, {"options": None}, {"timeline": {}}, {"scheme": "fast"}])
def test_a_bad_item_fails_alone(fault):
    found = requests({"defaults": PLAIN, "items": [{"id": "bad", **fault}, {"id": "good"}]})
    assert first_fault(SCHEMA.load, found["bad"])[0] == f"/{next(iter(fault))}"
    assert SCHEMA.load(found["good"]).options.top == 5


@pytest.mark.parametrize(
    ("body", "pointer"),
    [
        ({"items": []}, "/items"),
        ({"items": [{"id": "a"}, {}]}, "/items/1/id"),
        ({"items": [{"id": 1}, {"id": "1"}]}, "/items/1/id"),
        ({"items": [{"id": 1.5}]}, "/items/0/id"),
        ({"items": {"id": 1}, "defaults": {"model": {"delay": {"mean": -1}}}}, "/defaults/model/delay/mean"),
    ],
)
def test_a_bad_envelope_is_refused_whole(body, pointer):
    assert first_fault(requests, body)[0] == pointer
