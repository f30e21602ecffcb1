"""The tutorial's commands, run as written."""

import csv
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.clients.lab import EXAMPLES, run
from tests.servers import ROOT


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/guides/fit-judgments.md").read_text(), re.DOTALL)


def cells(table):
    numbers = re.compile(r"-?\d+\.\d+")
    return numbers.sub("", table).split(), list(map(float, numbers.findall(table)))


def test_the_tutorial_goes_from_the_export_to_the_fits_that_it_shows(embedded, tmp_path):
    for folder in ("tutorial", "python"):
        shutil.copytree(EXAMPLES / folder, tmp_path / "examples" / folder)
    script = "".join(blocks("sh")).replace("http://127.0.0.1:8000", embedded.url)
    printed = run(
        ["sh", "-ec", script], tmp_path, PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    )

    study = tmp_path / "my-study"
    assert blocks("json") == [(study / name).read_text() for name in ("table.json", "request.json")]
    head, *fits = blocks("text")
    assert printed.startswith(head)
    dry_run, end = json.JSONDecoder().raw_decode(printed, len(head))
    reading = dry_run["reading"]
    assert (reading["timelines"], reading["shortest"], reading["longest"]) == (180, 20_000, 20_000)
    assert {node["node"]: node["interventions"] for node in reading["nodes"]}["pump"] == 540
    words, numbers = cells("".join(fits))
    assert cells(printed[end:]) == (words, pytest.approx(numbers, rel=0.01, abs=0.011))

    def rows(name):
        return list(csv.DictReader((study / name).read_text().splitlines()))

    assert [row["warnings"] + row["error"] for row in rows("links.csv")] == [""] * 360
    truth = ["event"] * 5 + ["summary"] * 3 + ["chance"] * 2
    for kind, right in {"choices": 9, "ratings": 10}.items():
        best = [row["model"] for row in rows(f"{kind}_participants.csv") if row["best_by_bic"] == "True"]
        assert sum(found == true for found, true in zip(best, truth, strict=True)) == right
