"""Work that version 0.1.0 accepted, and was killed in the middle of, finishes under this one."""

import json
from dataclasses import replace

import pytest

from schemas.posterior import BATCH
from tests.servers import RedisServer, Service
from tests.upgrade.make_fixtures import FINISHED, HALF_DONE, QUEUED
from tests.upgrade.stores import FIXTURES, SECRET, restore
from workers.migrations import migrated
from workers.records import Caller, Job, Queue

MANIFEST = json.loads((FIXTURES / "manifest.json").read_text())
CHUNK = Job("", Caller("lab"), Queue("", "bulk"), "posterior", b"", batch="some", format=1)


@pytest.fixture(scope="module")
def upgraded(mode, tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded")
    service = Service(folder, mode, redis=RedisServer(folder) if mode == "deployed" else None, api_keys=f"lab:{SECRET}")
    restore(service, MANIFEST[mode]["saved_at"])
    service.http.headers["Authorization"] = f"Bearer {SECRET}"
    with service:
        yield service


def outcomes(service, name):
    state = service.get(MANIFEST[service.mode]["urls"][name], wait=60).json()
    assert state["status"] == "done", state
    return list(map(json.loads, service.get(state["results_url"]).iter_lines())) if "results_url" in state else [state]


def within(earlier, later):
    """Whether `later` says all that `earlier` does. It may have more fields."""
    if isinstance(earlier, dict):
        return isinstance(later, dict) and all(within(value, later.get(name)) for name, value in earlier.items())
    return earlier == later


@pytest.mark.parametrize("name", MANIFEST["answers"])
def test_it_finishes_at_its_old_url_and_means_what_it_meant(upgraded, name):
    for expected, outcome in zip(MANIFEST["answers"][name], outcomes(upgraded, name), strict=True):
        if "status" in expected:
            assert outcome["error"]["status"] == expected["status"]
            continue
        result = outcome["result"]
        assert within(expected["settings"], result["settings"]), result["settings"]
        for earlier, later in zip(expected.get("links", ()), result.get("links", ()), strict=True):
            assert later["generative"] == pytest.approx(earlier["generative"], abs=0.03)


def test_each_result_names_the_version_that_computed_it(upgraded):
    old, new = MANIFEST[upgraded.mode]["version"], upgraded.get("/v1/info").json()["version"]
    for names, expected in ((FINISHED, {old}), (HALF_DONE, {old, new}), (QUEUED, {new})):
        found = [outcome for name in names for outcome in outcomes(upgraded, name)]
        assert {outcome["result"]["version"] for outcome in found if "result" in outcome} == expected


def test_the_old_versions_cache_answers_no_new_request(upgraded):
    again = upgraded.post("/v1/posterior", FINISHED["finished job"][1]).json()
    assert (again["cached"], again["result"]["version"]) == (False, upgraded.get("/v1/info").json()["version"])


def test_its_batches_are_listed(upgraded):
    urls = MANIFEST[upgraded.mode]["urls"]
    listed = {batch["url"] for batch in upgraded.get("/v1/batches").json()["batches"]}
    assert listed == {url for url in urls.values() if "batches" in url}


@pytest.mark.parametrize("name", ["half-done batch", "queued batch"])
def test_an_item_is_left_with_no_prior_for_a_later_default_to_fill(name):
    sent = (HALF_DONE | QUEUED)[name][1]
    for item, expected in zip(sent["items"], MANIFEST["answers"][name], strict=True):
        request = BATCH.whole(sent["defaults"], item)
        assert migrated(request, replace(CHUNK, format=2)) == request
        if "settings" in expected:
            model, resolved = migrated(request, CHUNK)["model"], expected["settings"]["model"]
            assert model.keys() >= resolved.keys() - {"sharing", "once"}
            for part in ("delay", "background"):
                assert model[part] in ("none", ["none"]) or model[part].keys() == resolved[part].keys()


@pytest.mark.parametrize(
    "item",
    [
        {},
        {"timelines": [{"end": "ten"}]},
        {"timelines": [{"end": 0}]},
        {"timelines": [{"end": 1}], "model": {"delay": 7}},
    ],
)
def test_a_faulty_item_is_left_for_its_check_to_name_the_fault(item):
    assert migrated(item, CHUNK) == item
