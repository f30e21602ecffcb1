"""The workbench in Chromium: an edit to its painted answer, a study of 20,000 trials and a long recording."""

import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.serving import running
from tests.workbench.browsers import CHROMIUM, chromium, tab
from tests.workbench.driver import Workbench

EDITS = 21
SMALL = ("A switch and a lamp", "Chain or fork?", "A pump, a valve and an alarm")
LARGE = ("A delay nobody knows", "Ten nodes", "Two thousand events")
TRIALS, NODES, EVENTS = 20_000, 20, 100_000
MODEL = {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": {"mean": 20}}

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
    return Promise.all([painted("#links-card[aria-busy=true]"), painted(".answer[aria-busy=true]")]);
}"""
PAINTED = "() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"


def edits(bench, examples):
    about = {example["name"]: example["about"] for example in examples}
    for name in SMALL + LARGE:
        bench.page.select_option("#example", name)
        bench.wait_for_source(about[name])
        bench.page.focus("#timeline")
        bench.press("Home" + " ArrowDown" * 9)
        times = []
        for _ in range(EDITS if name in SMALL else EDITS // 4):
            times.append(bench.page.evaluate(ADD_AN_EVENT))  # Each at a new time, so that none is in the cache.
            assert not bench.page.locator(".fault:visible").count()
            bench.tap("#undo")
            bench.settle()
        first, whole = (statistics.median(column) for column in zip(*times, strict=True))
        target = " (target 150)" if name in SMALL else ""
        print(f"{name}: graph and structures in {first:.0f} ms{target}, every view in {whole:.0f} ms")


def report_steps(bench, steps):
    """The processor time of the page's own thread, from each script to its painted frame: the median of six."""
    session = bench.page.context.new_cdp_session(bench.page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def used():
        return next(m["value"] for m in session.send("Performance.getMetrics")["metrics"] if m["name"] == "ThreadTime")

    for name, script in steps.items():
        times = []
        for turn in range(6):
            before = used()
            bench.page.evaluate(f"(turn) => {{ const $ = (css) => document.querySelector(css); {script} }}", turn)
            bench.page.evaluate(PAINTED)
            times.append(used() - before)
        print(f"  {name}: {1000 * statistics.median(times):.0f} ms")
    session.detach()


def report_opening(bench, files, shown):
    """Gives the files to the page, and says when they are shown, scored and back after a reload."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        began = time.perf_counter()
        bench.page.set_input_files("#file", sorted(Path(folder).iterdir()))
        bench.page.wait_for_selector(shown)
    read = time.perf_counter()
    bench.settle()
    assert not bench.page.locator(".fault:visible, .warning").count()
    scored = time.perf_counter()
    bench.page.reload()
    bench.page.wait_for_selector(shown)
    back = time.perf_counter() - scored
    print(f"  shown in {read - began:.1f} s, scored in {scored - began:.1f} s, shown after a reload in {back:.1f} s")
    bench.settle()


def study(bench):
    print(f"A study of {TRIALS:,} trials")
    random, events = np.random.default_rng(1), ["timeline,node,time,kind"]
    for trial in range(TRIALS):
        presses = random.uniform(0, 12, 3)
        middle = presses + random.gamma(9, 1 / 6, 3)
        last = (middle if trial % 2 else presses) + random.gamma(9, 1 / 6, 3)
        marks = [("A", "intervention", presses), ("B", "event", middle), ("C", "event", last)]
        events += [f"t{trial},{node},{at:.3f},{kind}" for node, kind, times in marks for at in times]
    trials = [f"t{trial},25,p{trial // 50},{('fork', 'chain')[trial % 2]}" for trial in range(TRIALS)]
    files = {
        "events.csv": "\n".join(events),
        "timelines.csv": "\n".join(["timeline,end,participant,condition", *trials]),
        "request.json": json.dumps({"hypotheses": {"nodes": ["A", "B", "C"]}, "model": MODEL}),
    }
    report_opening(bench, files, "#rows button:text-is('t0')")
    steps = {
        "scroll": "$('#rows').scrollTop += 3000",
        "sort by a link": "$('#rows thead [title=\"B → C\"]').click()",
        "sort by name": "$('#rows thead [title=Trial]').click()",
        "search": "$('#search').value = `t${turn}`; $('#search').dispatchEvent(new Event('input'))",
        "open a trial": "turn % 2 ? $('#trials [value=study]').click() : $('#rows tbody button').click()",
    }
    report_steps(bench, steps)
    bench.settle()
    began = time.perf_counter()
    rows = bench.download("#download-study")[1].count("\n") - 1
    print(f"  {rows:,} rows of CSV in {time.perf_counter() - began:.1f} s")


def recording(bench):
    print(f"A recording of {EVENTS:,} events on {NODES} nodes, with the model learned by the rate scheme")
    random, each, end = np.random.default_rng(1), EVENTS // NODES, 50_000
    times = [random.uniform(0, end - 100, each)]
    for node in range(1, NODES):
        caused = random.choice(times[(node - 1) // 2], each // 2, replace=False)
        delays = random.gamma(16, 0.1 * (1 + node % 5) / 16, each // 2)
        times.append(np.concatenate([caused + delays, random.uniform(0, end - 100, each // 2)]))
    rows = [f"n{node:02},{at:.4f},{end}" for node, series in enumerate(times) for at in series]
    files = {"recording.csv": "\n".join(["node,time,end", *rows]), "request.json": '{"scheme": "rate"}'}
    report_opening(bench, files, "#timeline.crowded:has-text('n19')")
    found = {link for link, chance in bench.links().items() if chance > 0.5}
    true = {f"n{(node - 1) // 2:02} → n{node:02}" for node in range(1, NODES)}
    print(f"  {len(found & true)} of {len(true)} links found, and {len(found - true)} others")
    steps = {
        "zoom": "$('#zoom-in').click()",
        "scroll": "$('#pan').value = 1000 * turn; $('#pan').dispatchEvent(new Event('input'))",
    }
    report_steps(bench, steps)


def main() -> None:
    if not CHROMIUM:
        return print("skipped: chromium is not on PATH")
    with running("embedded") as service, chromium() as browser, tab(browser) as page:
        page.set_default_timeout(600_000)
        bench = Workbench(page, service.url, patience=600)
        edits(bench, service.get("/workbench/examples.json").json())
        study(bench)
        recording(bench)
