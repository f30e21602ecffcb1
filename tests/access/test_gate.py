"""The access rules, in process. No worker runs, so an accepted job stays in the queue, where it can be counted."""

import io
import json
import re
import subprocess
from dataclasses import fields
from ipaddress import ip_network

import pytest

from service.access.addresses import client_of
from service.access.policy import Policy
from service.app import create_app
from service.bodies import PUBLIC_BYTES
from service.waiting import WaitingRoom
from tests.servers import CAUSALTIME, ROOT, environment
from tests.service.questions import MODEL, SPACE, batch, question
from workers.runners.local import LocalRunner
from workers.settings import BadSetting, Settings

SITE, FOREIGN = "https://study.example.org", "https://foreign.example"
HUSH = "hush" * 4
KEYS = {"api_keys": "lab:s3cret:with:colons", "public_keys": f"web:pk:{SITE} http://localhost:3000"}
LAB, PUBLIC = {"Authorization": "Bearer s3cret:with:colons"}, {"Authorization": "Bearer pk", "Origin": SITE}


@pytest.fixture
def serving(tmp_path):
    def client(**settings):
        intake = LocalRunner(Settings(data_dir=tmp_path, **settings), "version", {}, print).intake
        made = create_app(intake, WaitingRoom(intake.store.endings, 1)).test_client()
        made.environ_base["HTTP_PREFER"] = "respond-async"
        made.queued = lambda: intake.store.usage().places
        return made

    return client


def submissions():
    events = (io.BytesIO(b"timeline,node,time,kind\n1,A,1,intervention\n1,B,2,event\n"), "events.csv")
    form = {"request": json.dumps({"hypotheses": SPACE, "model": MODEL}), "table": '{"end": 9}', "events": events}
    yield "/v1/posterior", {"json": question()}
    yield "/v1/batches", {"json": batch(1)}
    yield "/v1/batches", {"data": form}


def preflight(client, origin, path="/v1/posterior"):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,prefer"}
    return client.options(path, headers={"Origin": origin, **asking})


@pytest.mark.parametrize(
    ("settings", "known", "unknown"),
    [
        ({}, "localhost LOCALHOST:80 127.0.0.1:8000 [::1]:8000", "a.example localhost.a.example a@localhost 10.0.0.1"),
        ({"open": True}, "10.0.0.1:8000 localhost", "a.example 127.0.0.1.a.example"),
        ({"open": True, "allowed_hosts": "*"}, "a.example", ""),
        (KEYS, "a.example", ""),
        (KEYS | {"allowed_hosts": "A.example:443, b.example"}, "a.example b.example.:8 localhost", "x.a.example"),
    ],
)
def test_the_host_must_be_one_that_the_service_goes_by(serving, settings, known, unknown):
    client = serving(**settings)
    for hosts, status in ((known, 200), (unknown, 403)):
        for host in hosts.split():
            assert client.get("/v1/info", headers={"Host": host, **LAB}).status_code == status, host


@pytest.mark.parametrize(
    "page",
    [{"Origin": FOREIGN}, {"Origin": "null"}, {"Origin": "http://localhost:3000"}, {"Sec-Fetch-Site": "same-site"}],
)
@pytest.mark.parametrize("settings", [{}, {"open": True, "cors_origins": SITE}])
def test_a_foreign_page_cannot_submit_work(serving, page, settings):
    client = serving(**settings)
    plain = {"data": json.dumps(question()), "content_type": "text/plain"}
    for path, body in [*submissions(), ("/v1/posterior", plain)]:
        assert client.post(path, headers=page, **body).status_code == 403
    assert client.post("/v1/posterior", **plain).status_code == 415
    assert client.queued() == 0


@pytest.mark.parametrize("page", [{}, {"Origin": "http://localhost"}, {"Origin": SITE}])
def test_programs_its_own_page_and_listed_origins_can(serving, page):
    client = serving(cors_origins=SITE)
    assert [client.post(path, headers=page, **body).status_code for path, body in submissions()] == [202] * 3


@pytest.mark.parametrize(
    "afar",
    [
        *({"headers": {name: "127.0.0.1"}} for name in ("Forwarded", "X-Forwarded-For", "X-Real-IP", "Via")),
        {"environ_overrides": {"REMOTE_ADDR": "192.0.2.1"}},
    ],
)
def test_a_request_from_afar_needs_keys_or_a_choice_to_be_open(serving, afar):
    refused = serving(trusted_proxies="127.0.0.1", allowed_hosts="*").get("/v1/info", **afar)
    assert refused.status_code == 403 and "CAUSALTIME_API_KEYS" in refused.json["detail"]
    assert serving(open=True).get("/v1/info", **afar).status_code == 200
    assert serving(**KEYS).get("/v1/info", **afar).status_code == 401


def test_listening_beyond_loopback_needs_the_same(tmp_path):
    for settings in (Settings(open=True), Settings(**KEYS)):
        Policy.of(settings).check_listening("0.0.0.0")
    for host in ("0.0.0.0", "::", "", "a.example"):
        with pytest.raises(BadSetting, match="CAUSALTIME_OPEN"):
            Policy.of(Settings()).check_listening(host)
    command = [*CAUSALTIME, "serve", "--host", "192.0.2.1"]
    ended = subprocess.run(command, env=environment(data_dir=tmp_path), capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1 and "CAUSALTIME_API_KEYS" in ended.stderr


def test_with_keys_only_the_probes_and_pages_need_none(serving):
    client = serving(**KEYS, allowed_hosts="a.example")
    free = set()
    for rule in client.application.url_map.iter_rules():
        path = rule.rule.partition("<")[0] + "start.js" * bool(rule.arguments)
        for method in rule.methods - {"OPTIONS"}:
            if client.open(path, method=method).status_code != 401:
                free.add(path)
    assert {"/", "/healthz", "/readyz", "/docs", "/docs/start.js", "/openapi.json"} <= free
    assert not [path for path in free if path.startswith(("/v1", "/metrics"))]
    assert client.get("/healthz", headers={"Host": "pod-7", "Via": "balancer"}).status_code == 200
    assert client.get("/metrics", headers=LAB).status_code == 200


@pytest.mark.parametrize(
    "sent", ["", "Bearer", "Bearer s3cret", "Bearer lab:s3cret:with:colons", "Basic pk", "Bearer é"]
)
def test_a_wrong_key_is_told_how_to_send_one(serving, sent):
    refused = serving(**KEYS).get("/v1/info", headers={"Authorization": sent})
    assert (refused.status_code, refused.mimetype) == (401, "application/problem+json")
    assert refused.headers["WWW-Authenticate"].startswith("Bearer")


def test_a_key_can_be_replaced_without_losing_its_work(serving):
    client = serving(api_keys="lab:the-secret-of-old, lab:the-secret-of-new")
    url = client.post("/v1/batches", json=batch(1), headers={"Authorization": "Bearer the-secret-of-old"}).json["url"]
    assert client.get(url, headers={"Authorization": "bearer the-secret-of-new"}).status_code == 200


def test_a_public_key_is_good_only_for_small_live_calls_from_its_origins(serving):
    client = serving(**KEYS, cors_origins=FOREIGN)
    url = client.post("/v1/posterior", json=question(), headers=PUBLIC).json["url"]
    assert client.get(url, headers=PUBLIC).json["status"] == "queued"
    assert client.get(url, headers=PUBLIC | {"Origin": FOREIGN}).status_code == 403
    assert client.get(url, headers={"Authorization": "Bearer pk"}).status_code == 403
    one_proxy = {"Authorization": "Bearer pk", "Host": "study.example.org", "Sec-Fetch-Site": "same-origin"}
    assert client.get(url, headers=one_proxy).status_code == 200
    for path in ("/metrics", "/v1/batches/1", "/v1/batches/1/results"):
        assert client.get(path, headers=PUBLIC).status_code == 403
    assert client.post("/v1/batches", json=batch(1), headers=PUBLIC).status_code == 403
    large = question(hypotheses={"nodes": list("ABCDEFGHIJ")}, model={}, options={"tolerance": 0.002})
    assert client.post("/v1/posterior", json=large, headers=PUBLIC).status_code == 403
    assert client.queued() == 1
    for size, status in ((PUBLIC_BYTES, 202), (PUBLIC_BYTES + 1, 413)):
        body = {"data": json.dumps(question()).ljust(size), "content_type": "application/json"}
        assert client.post("/v1/posterior", headers=PUBLIC, **body).status_code == status


@pytest.mark.parametrize(("proxies", "other_client"), [("", 429), ("127.0.0.0/8", 200)])
def test_each_address_has_its_own_rate_and_only_a_trusted_proxy_can_name_one(serving, proxies, other_client):
    client = serving(**KEYS, public_calls_per_minute=2, trusted_proxies=proxies)
    answers = [client.get("/v1/info", headers=PUBLIC | {"X-Forwarded-For": f"10.0.0.{n}, 192.0.2.1"}) for n in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert 1 <= int(answers[2].headers["Retry-After"]) <= 60
    assert answers[2].headers["Access-Control-Allow-Origin"] == SITE
    assert client.get("/v1/info", headers=PUBLIC | {"X-Forwarded-For": "192.0.2.2"}).status_code == other_client
    assert client.get("/v1/info", headers=LAB).status_code == 200


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "client"),
    [
        ("::ffff:10.0.0.1", "192.0.2.9, 192.0.2.1:5000, 10.0.0.2", "192.0.2.1"),
        ("10.0.0.1", "192.0.2.9, unknown", "10.0.0.1"),
        ("10.0.0.1", "[2001:db8::7]:80", "2001:db8::/64"),
    ],
)
def test_the_client_is_the_nearest_hop_that_is_not_trusted(peer, forwarded_for, client):
    assert client_of(peer, forwarded_for, [ip_network("10.0.0.0/8")]) == client


def test_cors_is_off_for_origins_that_are_not_listed(serving):
    for client in (serving(), serving(**KEYS)):
        for origin in (FOREIGN, f"{SITE}.foreign.example", "https://study-example.org"):
            for answer in (preflight(client, origin), client.get("/v1/info", headers={"Origin": origin, **LAB})):
                assert not [name for name in answer.headers.keys() if name.startswith("Access-Control")]  # noqa: SIM118


@pytest.mark.parametrize("listed", ["HTTPS://Study.example.org:443/", "*"])
def test_a_listed_origin_gets_its_preflight_and_can_read_errors(serving, listed):
    client, page = serving(api_keys=KEYS["api_keys"], cors_origins=listed), {"Origin": SITE}
    allowed = preflight(client, SITE)
    assert allowed.status_code == 204
    assert allowed.headers["Access-Control-Allow-Headers"] == "authorization, prefer"
    errors = [client.get("/v1/info", headers=page), client.get("/v2", headers=page | LAB)]
    errors += [client.post("/v1/posterior", headers=page | LAB, **body) for body in ({"json": {}}, {"data": "x"})]
    assert [error.status_code for error in errors] == [401, 404, 422, 415]
    assert {answer.headers["Access-Control-Allow-Origin"] for answer in (allowed, *errors)} == {SITE}
    assert "Retry-After" in errors[0].headers["Access-Control-Expose-Headers"]


@pytest.mark.parametrize(
    "given",
    [
        *({"API_KEYS": keys} for keys in ("hush", "a:", ":hush", ",", f"a:{HUSH} b:{HUSH}")),
        *({"API_KEYS": keys} for keys in (f"a:{HUSH},b:{HUSH}", f"a:{HUSH},b:{HUSH[:15]}")),
        *({"PUBLIC_KEYS": keys} for keys in ("a:hush", "a:hush:*", f"a:hush:{SITE}/task.html")),
        {"API_KEYS": f"a:{HUSH}", "PUBLIC_KEYS": f"a:pk:{SITE}"},
        {"API_KEYS": f"a:{HUSH}", "OPEN": "true"},
        {"OPEN": "maybe"},
        {"CORS_ORIGINS": "study.example.org"},
        {"ALLOWED_HOSTS": SITE},
        {"TRUSTED_PROXIES": "nginx"},
    ],
)
def test_a_bad_setting_stops_the_start_without_quoting_a_secret(given):
    with pytest.raises(BadSetting) as refusal:
        Policy.of(Settings.from_environment({f"CAUSALTIME_{name}": text for name, text in given.items()}))
    assert "hush" not in str(refusal.value)


def test_a_secret_needs_sixteen_characters(tmp_path):
    assert Policy.of(Settings(api_keys=f"lab:{HUSH}")).keys
    settings = environment(data_dir=tmp_path, api_keys=f"lab:{HUSH[:15]}")
    ended = subprocess.run([*CAUSALTIME, "serve"], env=settings, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1 and "the secret of lab is under 16 characters" in ended.stderr


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs/reference/settings.md").read_text("utf-8").partition("## Who gets in")[0]
    assert set(re.findall(r"^\| `([A-Z_]+)`", manual, re.MULTILINE)) == {each.name.upper() for each in fields(Settings)}


def test_open_false_is_closed():
    assert Policy.of(Settings.from_environment({"CAUSALTIME_OPEN": "False"})).private
