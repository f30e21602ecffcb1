"""A real browser, on a page that another server on this machine gave it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.service.questions import MODEL, SPACE, question
from tests.workbench.browsers import browser  # noqa: F401

SUBMIT = """async ([url, asked, defaults]) => {
    const form = new FormData();
    form.append("request", JSON.stringify(defaults));
    form.append("table", '{"end": 9}');
    form.append("events", new Blob(["timeline,node,time,kind\\n1,B,2,event\\n"]), "events.csv");
    await fetch(`${url}/v1/batches`, {method: "POST", mode: "no-cors", body: form});
    await fetch(`${url}/v1/posterior`, {method: "POST", mode: "no-cors", body: JSON.stringify(asked)});
    const json = {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(asked)};
    return fetch(`${url}/v1/posterior`, json).then(() => "sent", () => "blocked");
}"""


class Blank(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_a_page_from_another_port_cannot_submit_work(browser, embedded):  # noqa: F811
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as foreign, browser.new_page() as page:
        threading.Thread(target=foreign.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{foreign.server_port}")
        foreign.shutdown()
        before = len(embedded.log())
        assert page.evaluate(SUBMIT, [embedded.url, question(), {"hypotheses": SPACE, "model": MODEL}]) == "blocked"
    lines = [json.loads(line) for line in embedded.log()[before:].splitlines() if '"route"' in line]
    assert [(line["method"], line["status"]) for line in lines] == [("POST", 403), ("POST", 403), ("OPTIONS", 403)]
