"""Pictures of a timeline, a graph and the belief over time. Names are drawn as they are, never as mathematics."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from causaltime.display.extras import optional
from causaltime.model.errors import Refusal
from causaltime.model.timeline import Timeline

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = {"generative": "#0072b2", "preventative": "#d55e00"}
_FAINTEST, _MOST_LABELLED, _MOST_LINES = 0.05, 16, 10
"""Less probable links are not drawn; and of more than so many, none is labelled, or the least probable get no line."""


def _axes(ax: "Axes | None", width: float, height: float) -> "Axes":
    new: Axes = ax or optional("matplotlib.pyplot").subplots(figsize=(width, height), layout="constrained")[1]
    return new


def plot_timeline(timeline: Timeline, ax: "Axes | None" = None) -> "Axes":
    """Draw a row for each node: ticks for events, triangles for interventions and bars for blocks. Returns the axes."""
    nodes = sorted({*timeline.events, *timeline.interventions, *timeline.blocks})
    ax = _axes(ax, 8, 1 + 0.35 * len(nodes))
    for row, node in enumerate(nodes):
        for series, marker, colour in (
            (timeline.events, "|", "black"),
            (timeline.interventions, "v", _COLOURS["generative"]),
        ):
            times = series.get(node, ())
            ax.plot(times, [row] * len(times), linestyle="none", marker=marker, markersize=9, color=colour)
        ax.broken_barh(
            [(low, high - low) for low, high in timeline.blocks.get(node, ())], (row - 0.35, 0.7), color="0.85"
        )
    ax.set_yticks(range(len(nodes)), nodes, parse_math=False)
    ax.set(xlim=(timeline.start, timeline.end), ylim=(max(len(nodes), 1) - 0.5, -0.5), xlabel="time")
    return ax


def plot_graph(links: Sequence[Any], ax: "Axes | None" = None) -> "Axes":
    """Draw the nodes on a circle, with an arrow for a generative link and a bar for a preventative one."""
    nodes = sorted({node for link in links for node in (link.cause, link.effect)})
    size = 4 + min(len(nodes), 30) / 6
    ax, turn = _axes(ax, size, size), 2 * math.pi / len(nodes)
    places = {node: (-math.cos(index * turn), math.sin(index * turn)) for index, node in enumerate(nodes)}
    box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": "0.3"}
    boxes = {
        node: ax.text(*places[node], node, ha="center", va="center", bbox=box, parse_math=False).get_bbox_patch()
        for node in nodes
    }
    drawn = [
        (link, kind, chance) for link in links for kind in _COLOURS if (chance := getattr(link, kind)) >= _FAINTEST
    ]
    for link, kind, chance in drawn:
        (x, y), (to_x, to_y), bend = places[link.cause], places[link.effect], 0.15 if kind == "generative" else 0.35
        style: dict[str, Any] = {"patchA": boxes[link.cause], "patchB": boxes[link.effect]}
        if link.cause == link.effect:  # A loop outside the circle.
            (x, y), (to_x, to_y), bend, style = (
                (1.1 * x + 0.06 * y, 1.1 * y - 0.06 * x),
                (1.1 * x - 0.06 * y, 1.1 * y + 0.06 * x),
                12 * bend,
                {},
            )
        style |= {
            "arrowstyle": "-|>" if kind == "generative" else "-[,widthB=0.4,lengthB=0",
            "connectionstyle": f"arc3,rad={bend}",
        }
        style |= {
            "color": _COLOURS[kind],
            "linewidth": 0.5 + 2 * chance,
            "alpha": 0.2 + 0.8 * chance,
            "mutation_scale": 16,
        }
        ax.annotate("", (to_x, to_y), (x, y), arrowprops=style, zorder=4)
        if len(drawn) <= _MOST_LABELLED:
            middle = (x + to_x + bend * (to_y - y)) / 2, (y + to_y - bend * (to_x - x)) / 2
            ax.text(
                *middle,
                f"{chance:.2f}",
                ha="center",
                va="center",
                fontsize=9,
                color=_COLOURS[kind],
                backgroundcolor="white",
                zorder=5,
            )
    ax.set(xlim=(-1.4, 1.4), ylim=(-1.4, 1.4), aspect="equal")
    ax.set_axis_off()
    return ax


def plot_belief(trajectory: Sequence[Any], ax: "Axes | None" = None) -> "Axes":
    """Draw the chance that each link is present, at each time."""
    if not trajectory:
        raise Refusal(
            ("options", "at"), 'This answer has no belief over time. Ask with at="events", or a list of times.'
        )
    ax, times = _axes(ax, 8, 3.5), [belief.time for belief in trajectory]
    lines = list(zip(*(belief.links for belief in trajectory), strict=True))
    for line in sorted(lines, key=lambda line: line[-1].none)[:_MOST_LINES]:
        ax.plot(times, [1 - link.none for link in line], marker=".", label=f"{line[0].cause} → {line[0].effect}")
    ax.set(ylim=(-0.03, 1.03), xlabel="time", ylabel="chance of a link")
    legend = ax.legend(
        ax.lines, [str(line.get_label()) for line in ax.lines], loc="center left", bbox_to_anchor=(1, 0.5)
    )
    for label in legend.get_texts():
        label.set_parse_math(False)
    return ax
