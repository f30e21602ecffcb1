"""`causaltime score --plot`: the graph of a result, drawn from what was written."""

import csv
import io
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import orjson

_SUFFIXES = (".png", ".svg", ".pdf")


def check_plot(path: Path, by: str) -> None:
    """Refuse before the work what would fail after it."""
    if path.suffix.lower() not in _SUFFIXES:
        raise click.UsageError(f"Give --plot a file that ends in {', '.join(_SUFFIXES[:-1])} or {_SUFFIXES[-1]}.")
    if by != "link":
        raise click.UsageError("--plot draws the links, so leave out --by and --operation.")
    if find_spec("matplotlib") is None:
        raise click.ClickException("--plot needs Matplotlib. Install causaltime with its `display` extra.")


def plot(written: bytes, form: str, path: Path) -> None:
    """`form` is that of a batch's results, or "json" for one result alone."""
    graphs = _graphs(written, form)
    if len(graphs) > 1:
        raise click.ClickException(f"--plot draws one graph, and here are {len(graphs):,}. Add --pool to learn one.")
    from matplotlib.figure import Figure

    from causaltime.display.plots import plot_graph

    for links in graphs:
        size = 4 + min(len(links) ** 0.5, 30) / 4
        figure = Figure(figsize=(size, size), layout="constrained")
        plot_graph([SimpleNamespace(**link) for link in links], figure.subplots())
        try:
            figure.savefig(path)
        except OSError as error:
            raise click.ClickException(f"{path} could not be written: {error}") from None


def _graphs(written: bytes, form: str) -> list[list[dict[str, Any]]]:
    """The links of each item that did not fail."""
    if form == "json":
        return [orjson.loads(written)["links"]]
    if form == "jsonl":
        return [line["result"]["links"] for line in map(orjson.loads, written.splitlines()) if line.get("result")]
    graphs: dict[str, list[dict[str, Any]]] = {}
    for row in csv.DictReader(io.StringIO(written.decode())):
        if not row["error"]:
            chances = {kind: float(row[kind]) for kind in ("generative", "preventative")}
            graphs.setdefault(row["id"], []).append({"cause": row["cause"], "effect": row["effect"], **chances})
    return list(graphs.values())
