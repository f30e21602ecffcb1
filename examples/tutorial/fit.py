"""From export.csv to tables of model fits. Usage: python fit.py URL"""

import csv
import json
import os
import sys
from pathlib import Path

from causaltime_client import Causaltime

ARROWS = {"triggers": "->", "silences": "-|"}
CAUSES = ("pump", "valve")

service = Causaltime(sys.argv[1], os.getenv("CAUSALTIME_KEY", ""))
request, table = (json.loads(Path(name).read_text()) for name in ("request.json", "table.json"))

predictions = []
for scheme in ("event", "rate", "summary"):
    batch = service.upload(request | {"scheme": scheme}, table, "export.csv")
    predictions.append({"model": scheme, "batch": batch["id"]})

with open("export.csv", newline="", encoding="utf-8-sig") as export:
    trials = [row for row in csv.DictReader(export) if row["trial_type"] == "device"]

choices, ratings = [], []
for row in trials:
    trial = f"{row['subject']}/{row['trial_index']}"  # The item's id, as table.json makes it.
    about = {"participant": row["subject"], "trial": trial, "fold": row["subject"]}
    answers = {cause: row[f"{cause}_does"] for cause in CAUSES}
    links = [f"{cause}{ARROWS[answer]}alarm" for cause, answer in answers.items() if answer != "nothing"]
    choices.append(about | {"choice": ", ".join(links)})
    ratings += [about | {"part": f"{cause}->alarm", "rating": float(row[f"{cause}_rating"])} for cause in CAUSES]


def report(name: str, fits: dict, figure: str) -> None:
    for kind in ("models", "parameters", "differences", "participants"):
        with open(f"{name}_{kind}.csv", "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(fits[kind][0]))
            writer.writeheader()
            writer.writerows(fits[kind])

    print(f"{name:8} {figure:>11}      BIC  held-out log L  best for")
    for fit in fits["models"]:
        people = sum(each["best_by_bic"] for each in fits["participants"] if each["model"] == fit["model"])
        shown = "" if fit[figure] is None else f"{fit[figure]:.2f}"
        print(f"{fit['model']:8} {shown:>11} {fit['bic']:8.1f} {fit['cv_log_likelihood']:15.1f} {people:9}")
    for gap in fits["differences"]:
        if gap["rival"] == "event":
            print("BIC of {model} less {rival}: {bic:.1f} ({bic_low:.1f} to {bic_high:.1f})".format(**gap))


report("choices", service.ask("fits", {"predictions": predictions, "judgments": choices}), "temperature")

signed = [prediction | {"over": "links", "scale": "signed"} for prediction in predictions]
report("ratings", service.ask("fits", {"predictions": signed, "judgments": ratings}), "pearson")
