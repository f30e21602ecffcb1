"""Follows a page of the manual as a reader would: each block in order, in a folder that has the examples.

| In the page                                  | What happens                                          |
|----------------------------------------------|-------------------------------------------------------|
| A `sh`, `python` or `r` block                | It is run, and must succeed                           |
| A `json` block that is a whole request       | It is sent, and must be answered without a warning    |
| A `text` block straight after one of those   | It must be what that printed                          |
| `<!-- file: NAME -->` before a block         | The file must read so                                 |
| `<!-- not run: REASON -->` before a block    | Nothing                                               |

An ellipsis stands for anything, and a decimal may be off by one in its last place, or by half a percent.
"""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import matplotlib
from markdown_it import MarkdownIt
from matplotlib import pyplot

from tests.clients.lab import need
from tests.servers import ROOT, environment

_PARTS = ("guides", "reference")
PAGES = [
    "README.md",
    *(f"docs/{part}/{path.name}" for part in _PARTS for path in sorted(ROOT.glob(f"docs/{part}/*.md"))),
]
ROUTES = {
    "learner": "learners",
    "plan": "interventions",
    "timelines": "posterior",
    "structure": "simulate",
    "judgments": "fits",
}
"""A whole request is known by the first of these fields that it has."""


@dataclass
class Block:
    line: int
    language: str
    code: str
    note: str
    shown: str | None = None

    @property
    def route(self):
        if self.language == "json" and not self.note and "…" not in self.code:
            fields = json.loads(self.code)
            return next((ROUTES[field] for field in ROUTES if field in fields), None)


def blocks(page):
    found, tokens = [], MarkdownIt().parse((ROOT / page).read_text("utf-8"))
    for before, token in zip(tokens[:1] + tokens, tokens, strict=False):
        if token.type == "fence" and token.info == "text" and before.type == "fence":
            found[-1].shown = token.content
        elif token.type == "fence":
            note = before.content.strip("<!-> \n") if before.type == "html_block" else ""
            found.append(Block(token.map[0] + 1, token.info, token.content, note))
    return found


def reads_as(shown, printed):
    def words(text):
        return re.findall(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|\w+|\S", text)

    def same(said, seen):
        if (decimal := re.fullmatch(r"-?\d+\.(\d+)", said)) and re.match(r"-?\d", seen):
            return abs(float(seen) - float(said)) <= max(1.01 * 10 ** -len(decimal[1]), 0.005 * abs(float(said)))
        return said == seen

    seen, places, loose = words(printed), {0}, False
    for said in words(shown):
        if said != "…":
            places = range(min(places, default=len(seen)), len(seen)) if loose else places
            places = {place + 1 for place in places if place < len(seen) and same(said, seen[place])}
        loose = said == "…"
    return bool(places) and (loose or len(seen) in places)


class Reader:
    """Python's names and the shell's folder last from one block to the next. Each R block stands alone."""

    def __init__(self, service, folder):
        self.service, self.home, self.folder, self.names = service, folder, folder, {}
        shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("node_modules"))
        (folder / ".curlrc").write_text('fail-with-body\nsilent\nheader = "Prefer: wait=60"\n')

    def follow(self, page):
        for block in blocks(page):
            where = f"{page}, line {block.line}"
            if block.note.startswith("not run: "):
                continue
            if block.note.startswith("file: "):
                held = (self.folder / block.note.removeprefix("file: ")).read_text("utf-8")
                assert reads_as(block.code, held), f"{where}: the file holds\n{held[:2000]}"
            elif block.route:
                answer = self.service.post(f"/v1/{block.route}", json.loads(block.code)).json()
                assert answer["status"] == "done" and not answer["result"].get("warnings"), f"{where}: {answer}"
            elif run := {"sh": self.shell, "python": self.python, "r": self.r}.get(block.language):
                try:
                    printed = run(block.code.replace("http://127.0.0.1:8000", self.service.url))
                except Exception as error:
                    error.add_note(f"{where}. If this cannot run, put <!-- not run: REASON --> before it.")
                    raise
                assert block.shown is None or reads_as(block.shown, printed), f"{where} printed\n{printed[:4000]}"

    def shell(self, code):
        printed = self._run("sh", "-ec", f'{code}pwd > "$CURL_HOME/.folder"')
        self.folder = Path((self.home / ".folder").read_text().strip())
        return printed

    def r(self, code):
        need("Rscript")
        (self.home / ".block.R").write_text(code, "utf-8")
        return self._run("Rscript", self.home / ".block.R")

    def python(self, code):
        matplotlib.use("agg")
        path = patch.object(sys, "path", [str(self.folder), *sys.path])
        with chdir(self.folder), path, patch.dict(os.environ, no_proxy="*"), redirect_stdout(io.StringIO()) as printed:
            exec(code, self.names)
        pyplot.close("all")
        return printed.getvalue()

    def _run(self, *command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = environment() | {"PATH": path, "CURL_HOME": str(self.home), "no_proxy": "*"}
        done = subprocess.run(
            command, cwd=self.folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300
        )
        assert done.returncode == 0, done.stdout.decode()
        return done.stdout.decode()
