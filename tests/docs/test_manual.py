"""The manual's examples run as they are printed, and its links lead somewhere.

The tutorial, the clients and the seven studies have tests of their own.
"""

import json
import re
import shlex

import matplotlib
import pytest
from matplotlib import pyplot

from tests.servers import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# A complete request is known by these fields.
ROUTES = {
    "learner": "learners",
    "plan": "interventions",
    "timelines": "posterior",
    "structure": "simulate",
    "judgments": "fits",
}


def examples():
    for page, text in PAGES.items():
        for language, code in FENCED.findall(text):
            if language == "sh" and code.startswith("curl") and " -d " in code:
                _, url, _, header, _, body = shlex.split(code)
                yield page, url.removeprefix("http://127.0.0.1:8000"), dict([header.split(": ")]), body
            elif language == "json" and "…" not in code:  # An ellipsis stands for an id of the reader's own.
                fields = json.loads(code)
                if route := next((ROUTES[field] for field in ROUTES if field in fields), None):
                    yield page, f"/v1/{route}", {"Content-Type": "application/json"}, code


EXAMPLES = list(examples())


def test_every_operation_has_an_example():
    assert {path for _, path, *_ in EXAMPLES} == {f"/v1/{route}" for route in [*ROUTES.values(), "batches"]}
    assert EXAMPLES[0][:2] == ("README.md", "/v1/posterior")


@pytest.mark.parametrize(("page", "path", "headers", "body"), EXAMPLES, ids=[page for page, *_ in EXAMPLES])
def test_an_example_is_answered_without_a_warning(embedded, page, path, headers, body):
    response = embedded.post(path, data=body.encode(), headers=headers)
    assert response.status_code == 200, response.text
    answer = response.json()
    assert answer["status"] == "done"
    if path == "/v1/batches":
        assert answer["progress"]["done"] == answer["progress"]["total"]
    else:
        assert not answer["result"].get("warnings")


def python_example(page):
    """A page's snippets run in order."""
    names = {}
    exec("".join(code for language, code in FENCED.findall(PAGES[page]) if language == "python"), names)
    return names


def test_the_polling_example_gets_an_answer(embedded):
    _, path, _, body = EXAMPLES[0]
    result = python_example("docs/reference/api.md")["ask"](embedded.url, path, json.loads(body))
    assert result["structures"][0]["name"] == "switch->lamp"


def test_the_readme_prints_an_answer(capsys):
    python_example("README.md")
    assert "switch->lamp" in capsys.readouterr().out


def test_the_library_page_runs_and_prints_what_it_shows(capsys):
    matplotlib.use("agg")
    names = python_example("docs/reference/library.md")
    pyplot.close("all")
    (shown,) = [text for language, text in FENCED.findall(PAGES["docs/reference/library.md"]) if language == "text"]
    assert capsys.readouterr().out.startswith(shown)
    assert names["learned"].links[0].generative > 0.99
    assert names["best"].action == "activate"


def test_the_baselines_page_shows_what_it_says():
    names = python_example("docs/reference/baselines.md")
    assert names["b_given_a"] > 0.5
    assert [round(link.strength, 1) for link in names["course"].links[-2:]] == [1, 0]
    assert names["fits"].models[-1].pearson > 0.9


def anchors(path):
    headings = re.findall(r"^#+ (.+)$", FENCED.sub("", path.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_relative_links_lead_somewhere():
    broken = []
    for page, text in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCED.sub("", text)):
            file, _, anchor = link.partition("#")
            target = (ROOT / page).parent / file if file else ROOT / page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page, link))
    assert not broken


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page != "README.md" and f"]({page})" not in PAGES["README.md"]] == []
