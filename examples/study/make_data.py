"""Make events.csv and timelines.csv: twelve simulated participants, who each probe six devices for 20 seconds."""

from pathlib import Path

import numpy as np
import pandas as pd

import causaltime as ct

DEVICES = ["A->B", "A->B, B->C", "A->B, A->C", "A->C, B->C", "A->B, A->C, B->C", "B->A, C->B"]
SPREADS = {"regular": 0.2, "irregular": 1.0}
CLICKS = ct.Placement(dict.fromkeys("ABC", 2), earliest=1, latest=16)

rng = np.random.default_rng(0)
trials, events = [], []
for person, delays in enumerate([*SPREADS] * 6, 1):
    model = ct.Model(ct.Gamma(mean=1.5, sd=SPREADS[delays]), 0.9, ct.Poisson(rate=0.05), background_on="all")
    for number, device in enumerate(rng.permutation(DEVICES), 1):
        name, links = f"p{person}-t{number}", [tuple(link.split("->")) for link in device.split(", ")]
        made = ct.simulate(links, model, ct.Timeline(end=20), random_interventions=CLICKS, seed=len(trials))
        trials.append({"timeline": name, "end": 20, "participant": f"p{person}", "delays": delays, "device": device})
        events.append(made.to_frame().assign(timeline=name).sort_values("time"))

here = Path(__file__).parent
pd.DataFrame(trials).to_csv(here / "timelines.csv", index=False)
pd.concat(events)[["timeline", "node", "time", "kind"]].round(3).to_csv(here / "events.csv", index=False)
