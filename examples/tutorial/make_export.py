"""Make export.csv: simulated trials, judged by simulated participants.

Usage: PYTHONPATH=../python python make_export.py URL
"""

import csv
import itertools
import json
import sys
from pathlib import Path

import numpy as np
from causaltime_client import Causaltime

HERE = Path(__file__).parent

FOLLOWS = ["event"] * 5 + ["summary"] * 3 + [None] * 2
"""The scheme behind each participant's answers. The last two guess."""
TEMPERATURE, DURATION = 0.2, 20_000
SLOPE, NOISE = 60, 15
"""Of a rating, about a link's chance of triggering less its chance of silencing."""
HEADER = (
    "subject,trial_type,trial_index,shown_at,hidden_at,pump_clicks,valve_clicks,alarms,"
    "pump_does,valve_does,pump_rating,valve_rating"
)
CAUSES = ("pump", "valve")
WORDS = {"generative": "triggers", "preventative": "silences", None: "nothing"}

request = json.loads((HERE / "request.json").read_text())
service, rng = Causaltime(sys.argv[1]), np.random.default_rng(0)


def trial(relations: tuple[str | None, ...], scheme: str | None, start: int) -> list[object]:
    clicks = {cause: sorted(rng.integers(start + 500, start + DURATION - 2000, 3).tolist()) for cause in CAUSES}
    links = [{"cause": c, "effect": "alarm", "relation": r} for c, r in zip(CAUSES, relations, strict=True) if r]
    timeline = {"start": start, "end": start + DURATION, "interventions": clicks}
    order = {"structure": {"links": links}, "effects": ["alarm"], "model": request["model"], "timeline": timeline}
    [made] = service.ask("simulate", order | {"options": {"seed": start}})["timelines"]
    alarms = [round(time) for time in made["events"].get("alarm", [])]
    question = request | {"scheme": scheme or "event", "timelines": [timeline | {"events": {"alarm": alarms}}]}
    belief = service.ask("posterior", question)
    structures = belief["structures"]
    weights = np.exp([each["probability"] / TEMPERATURE if scheme else 0 for each in structures])
    chosen = {link["cause"]: link["relation"] for link in rng.choice(structures, p=weights / weights.sum())["links"]}
    effects = np.array([link["generative"] - link["preventative"] if scheme else 0 for link in belief["links"]])
    ratings = np.random.default_rng(start).normal(SLOPE * effects, NOISE).clip(-100, 100).astype(int)
    answers = [*(WORDS[chosen.get(cause)] for cause in CAUSES), *ratings]
    return [start, start + DURATION, *clicks.values(), alarms, *answers]


with (HERE / "export.csv").open("w", newline="") as file:
    print(HEADER, file=file)
    writer = csv.writer(file, lineterminator="\n")
    for number, scheme in enumerate(FOLLOWS, 1):
        clock, devices = int(rng.integers(30_000, 200_000)), 2 * list(itertools.product(WORDS, repeat=2))
        writer.writerow([f"s{number:02}", "instructions", 0, *[""] * 9])
        for index, device in enumerate(rng.permutation(len(devices)), 1):
            writer.writerow([f"s{number:02}", "device", index, *trial(devices[device], scheme, clock)])
            clock += DURATION + int(rng.integers(3000, 12_000))
