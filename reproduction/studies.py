"""Reading a studies folder, and writing its questions."""

import csv
from pathlib import Path
from typing import Any

from reproduction.client import Json


def read_rows(path: Path, **where: str) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.DictReader(file) if where.items() <= row.items()]


def link(cause: str, effect: str, relation: str = "generative") -> Json:
    return {"cause": cause, "effect": effect, "relation": relation}


def rivals(**links: list[Json]) -> Json:
    """The hypothesis space of just these structures, by name."""
    return {"structures": [{"name": name, "links": its} for name, its in links.items()]}


def uniform(high: float) -> Json:
    return {"uniform": [0, high]}


def by_name(result: Json, field: str) -> dict[str, Any]:
    return {structure["name"]: structure[field] for structure in result["structures"]}


def log_ratio(result: Json, favoured: str, other: str) -> float:
    log_likelihoods = by_name(result, "log_likelihood")
    return log_likelihoods[favoured] - log_likelihoods[other]
