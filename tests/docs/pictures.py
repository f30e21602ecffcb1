"""Redraws the guides' pictures from the product: python -m tests.docs.pictures"""

import io
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from tests.clients.lab import EXAMPLES, experiment_site
from tests.docs.pages import PAGES, Reader, blocks
from tests.servers import ROOT, Service
from tests.workbench.browsers import chromium, tab
from tests.workbench.driver import Workbench


def plots(service):
    """Those that the guides' own code saves."""
    for page in PAGES:
        if names := re.findall(r"[\w-]+\.png", "".join(block.code for block in blocks(page) if not block.note)):
            with TemporaryDirectory() as folder:
                reader = Reader(service, Path(folder))
                reader.follow(page)
                yield from ((name, (reader.folder / name).read_bytes()) for name in names)


def workbenches(service, browser):
    study = {path.name: path.read_bytes() for path in (EXAMPLES / "study").iterdir() if path.suffix != ".py"}
    recording = {
        "log.csv": subprocess.check_output([sys.executable, EXAMPLES / "make_log.py"]),
        "table.json": {"time": "at", "node": "what", "start": "$first", "end": "$last"},
        "request.json": {"scheme": "rate"},
    }
    for name, files, height, theme in (
        ("workbench.png", {}, 1010, "light"),
        ("workbench-study.png", study, 760, "light"),
        ("workbench-recording.png", recording, 760, "dark"),
    ):
        with tab(browser, viewport={"width": 1320, "height": height}, color_scheme=theme) as page:
            bench = Workbench(page, service.url, patience=300)
            if files:
                bench.drop(files)
                bench.wait_for_source(".csv")
            if files is study:
                page.get_by_label("Group by").select_option("device")
                bench.settle()
            yield name, page.screenshot()


def experiment(browser):
    with experiment_site() as site, tab(browser, viewport={"width": 640, "height": 320}) as page:
        page.goto(site)
        page.click("text=Start")
        page.wait_for_selector("button:text('left')")
        yield "jspsych.png", page.screenshot()


def save(pictures):
    for name, data in pictures:
        picture = Image.open(io.BytesIO(data)).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
        picture.save(ROOT / "docs/guides" / name, optimize=True)


if __name__ == "__main__":
    with TemporaryDirectory() as data, Service(data) as service:
        save(plots(service))
        with chromium() as browser:
            save([*workbenches(service, browser), *experiment(browser)])
