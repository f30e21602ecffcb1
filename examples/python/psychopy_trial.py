"""A PsychoPy trial whose feedback comes from causaltime. The call runs on a thread, so no frame waits for it."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from causaltime_client import Causaltime, CausaltimeError
from psychopy import core, event, visual

SECONDS, FLASH = 15, 0.2
DELAY, SHAPE, STRENGTH, GAP = 1.0, 16, 0.9, 8.0
QUESTION = {
    "hypotheses": {"causes": ["switch"], "effects": ["lamp"]},
    "model": {"delay": {"mean": DELAY, "shape": SHAPE}, "strength": STRENGTH, "background": {"mean": GAP}},
}


def probe(window: visual.Window, connected: bool) -> dict[str, Any]:
    """Let the participant press space and watch the lamp. Times are those of the frames on which things were seen."""
    lamp = visual.Circle(window, radius=0.1, fillColor="yellow")
    prompt = visual.TextStim(window, "Does the space bar light the lamp?", pos=(0, -0.3), height=0.04)
    presses: list[float] = []
    flashes: list[float] = []
    background, caused = random.expovariate(1 / GAP), []
    event.clearEvents()
    clock = core.Clock()
    while (now := clock.getTime()) < SECONDS:
        if event.getKeys(["space"]):
            presses.append(now)
            if connected and random.random() < STRENGTH:
                caused.append(now + random.gammavariate(SHAPE, DELAY / SHAPE))
        if background <= now:
            flashes.append(now)
            background += random.expovariate(1 / GAP)
        flashes += [now for due in caused if due <= now]
        caused = [due for due in caused if due > now]
        if flashes and now < flashes[-1] + FLASH:
            lamp.draw()
        prompt.draw()
        window.flip()
    return {"start": 0, "end": SECONDS, "interventions": {"switch": presses}, "events": {"lamp": flashes}}


def feedback(window: visual.Window, service: Causaltime, timeline: dict[str, Any]) -> str:
    message = visual.TextStim(window, "Thinking...", height=0.04)
    with ThreadPoolExecutor(1) as thread:
        call = thread.submit(service.ask, "posterior", {"timelines": [timeline], **QUESTION})
        while not call.done():
            message.draw()
            window.flip()
    try:
        message.text = f"An ideal observer is {call.result()['links'][0]['generative']:.0%} sure that it does."
    except (CausaltimeError, OSError) as error:  # The session goes on, and the timeline can be scored later.
        print(f"No verdict: {error}")
        message.text = "There is no feedback on this trial."
    message.draw()
    window.flip()
    return message.text


if __name__ == "__main__":
    service = Causaltime(os.getenv("CAUSALTIME_URL", "http://127.0.0.1:8000"), os.getenv("CAUSALTIME_KEY", ""), 10)
    window = visual.Window(units="height", color="black")
    timeline = probe(window, connected=random.random() < 0.5)
    print(timeline)
    print(feedback(window, service, timeline))
    core.wait(3)
    window.close()
