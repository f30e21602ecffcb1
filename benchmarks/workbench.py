"""From an edit on the workbench's timeline to the frame that shows its answer."""

import statistics

from benchmarks.serving import running
from tests.workbench.browsers import CHROMIUM, chromium, tab
from tests.workbench.driver import Workbench

EDITS = 21
SMALL = ("A switch and a lamp", "Chain or fork?", "A pump, a valve and an alarm")
LARGE = ("A delay nobody knows", "Ten nodes", "Two thousand events")

# Timed inside the page. A task queued from an animation frame runs once that frame has been painted.
ADD_AN_EVENT = """async () => {
    const press = (key) => timeline.dispatchEvent(new KeyboardEvent("keydown", { key }));
    const painted = (selector) => new Promise((resolve) => {
        const observer = new MutationObserver(() => {
            if (document.querySelector(selector)) return;
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - began)));
        });
        observer.observe(document.body, { subtree: true, attributeFilter: ["aria-busy"] });
    });
    press("ArrowRight");
    const began = performance.now();
    press("e");
    return Promise.all([painted("[data-part=posterior][aria-busy=true]"), painted("[aria-busy=true]")]);
}"""


def main() -> None:
    if not CHROMIUM:
        return print("skipped: chromium is not on PATH")
    with running("embedded") as service, chromium() as browser, tab(browser) as page:
        bench = Workbench(page, service.url)
        about = {example["name"]: example["about"] for example in service.get("/workbench/examples.json").json()}
        for name in SMALL + LARGE:
            page.select_option("#example", name)
            bench.wait_for_source(about[name])
            for key in ("Home", *["ArrowDown"] * 9):
                page.press("#timeline", key)
            times = []
            for _ in range(EDITS if name in SMALL else EDITS // 4):
                times.append(page.evaluate(ADD_AN_EVENT))  # Each at a new time, so that none is in the cache.
                assert not page.locator(".fault").count()
                page.click("#undo")
                bench.settle()
            first, whole = (statistics.median(column) for column in zip(*times, strict=True))
            target = " (target 150)" if name in SMALL else ""
            print(f"{name}: arcs, graph and structures in {first:.0f} ms{target}, every view in {whole:.0f} ms")
