"""The requests in examples/requests give what docs/reference/studies.md says of them."""

import json
import re
from pathlib import Path

import pytest

from tests.schemes.asking import ask

ROOT = Path(__file__).parents[2]
ROWS = re.findall(
    r"^\| `(\w+\.json)` \| `(.+?)` \| (.+) \|$", (ROOT / "docs/reference/studies.md").read_text("utf-8"), re.M
)


def test_every_example_is_in_the_table():
    assert sorted(name for name, *_ in ROWS) == sorted(path.name for path in (ROOT / "examples/requests").iterdir())
    assert len(ROWS) == 7


@pytest.mark.parametrize(("name", "best", "cells"), ROWS, ids=[row[0] for row in ROWS])
def test_each_scheme_gives_the_stated_answer(name, best, cells):
    body = json.loads((ROOT / "examples/requests" / name).read_text("utf-8"))
    for scheme, cell in zip(("event", "rate", "summary"), cells.split(" | "), strict=True):
        if cell != "refused":
            result = ask(body | {"scheme": scheme})
            chances = {structure["name"]: structure["probability"] for structure in result["structures"]}
            assert chances[best.replace("\\|", "|")] == pytest.approx(float(cell), abs=0.03)
            assert not result["warnings"]
