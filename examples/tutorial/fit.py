"""From export.csv to a table of model fits. Usage: python fit.py URL"""

import csv
import json
import os
import sys
from pathlib import Path

from causaltime_client import Causaltime

ARROWS = {"triggers": "->", "silences": "-|"}

service = Causaltime(sys.argv[1], os.getenv("CAUSALTIME_KEY", ""))
request, table = (json.loads(Path(name).read_text()) for name in ("request.json", "table.json"))

predictions = []
for scheme in ("event", "rate", "summary"):
    batch = service.upload(request | {"scheme": scheme}, table, "export.csv")
    predictions.append({"model": scheme, "batch": batch["id"], "over": "structures"})

with open("export.csv", newline="", encoding="utf-8-sig") as export:
    trials = [row for row in csv.DictReader(export) if row["trial_type"] == "device"]

judgments = []
for row in trials:
    answers = {cause: row[f"{cause}_does"] for cause in ("pump", "valve")}
    links = [f"{cause}{ARROWS[answer]}alarm" for cause, answer in answers.items() if answer != "nothing"]
    judgments.append(
        {
            "participant": row["subject"],
            "trial": f"{row['subject']}/{row['trial_index']}",  # The item's id, as table.json makes it.
            "choice": ", ".join(links),
            "fold": row["subject"],
        }
    )

fits = service.ask("fits", {"predictions": predictions, "judgments": judgments})

for name in ("models", "participants"):
    with open(f"{name}.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(fits[name][0]))
        writer.writeheader()
        writer.writerows(fits[name])

print("model    temperature      BIC  held-out log L  best for")
for fit in fits["models"]:
    people = sum(each["best_by_bic"] for each in fits["participants"] if each["model"] == fit["model"])
    temperature = "" if fit["temperature"] is None else f"{fit['temperature']:.2f}"
    print(f"{fit['model']:8} {temperature:>11} {fit['bic']:8.1f} {fit['cv_log_likelihood']:15.1f} {people:9}")
