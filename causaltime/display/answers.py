"""The library's answers: the service's records, read by attribute. They print as tables and become data frames."""

import html
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar

from causaltime.display.extras import optional
from causaltime.model import checks
from causaltime.model.timeline import Timeline

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_SHOWN_ROWS = 12
_MAPPINGS = ("settings", "costs")


class Record(SimpleNamespace):
    """A row of an answer. Its fields are those of the service's JSON."""

    def __init__(self, /, **fields: Any) -> None:
        super().__init__(**{key: value if key in _MAPPINGS else _read(value) for key, value in fields.items()})


def _read(value: Any) -> Any:
    if isinstance(value, list):
        return [Record(**each) if isinstance(each, dict) else each for each in value]
    return Record(**value) if isinstance(value, dict) else value


class LinkChances(Record):
    cause: str
    effect: str
    generative: float
    preventative: float
    none: float
    log_odds: float | None


class ScoredStructure(Record):
    name: str
    probability: float
    log_likelihood: float | None
    log_likelihood_se: float | None
    links: list[Record]


class _Answer(Record):
    _tables: ClassVar[tuple[str, ...]]
    """Those that are printed. The first is the one that `to_frame` gives by default."""
    _figures: ClassVar[tuple[str, ...]] = ()

    def to_frame(self, table: str = "") -> "pd.DataFrame":
        """One of the answer's lists of records as a data frame. A list within a record gives a row for each entry."""
        tables = [key for key, value in vars(self).items() if isinstance(value, list) and not key.startswith("_")]
        table = table or next(each for each in self._tables if each in tables)
        frame: pd.DataFrame = optional("pandas").DataFrame(self._rows(checks.choice(table, tables, ("table",))))
        return frame

    def _rows(self, table: str) -> list[dict[str, Any]]:
        rows = []
        for record in getattr(self, table):
            own = {key: value for key, value in vars(record).items() if not isinstance(value, list | dict)}
            own |= {f"cost_{name}": cost for name, cost in getattr(record, "costs", {}).items()}
            # A structure's name already spells out its links.
            inner = (
                []
                if "name" in own
                else [each for value in vars(record).values() if isinstance(value, list) for each in value]
            )
            rows += [own | vars(each) for each in inner] or [own]
        return rows

    def _printed(self, table: str) -> list[dict[str, Any]]:
        return self._rows(table)

    def _sections(self) -> Iterator[tuple[str, list[list[str]]]]:
        """Each table's title and cells, headings first."""
        for table in self._tables:
            if hasattr(self, table) and (rows := self._printed(table)):
                rows = sorted(rows, key=lambda row: row.get("none", 0)) if len(rows) > _SHOWN_ROWS else rows
                more = f" ({_SHOWN_ROWS} of {len(rows):,})" if len(rows) > _SHOWN_ROWS else ""
                columns = [
                    key for key in rows[0] if any(row.get(key) not in (None, 0) for row in rows) or len(rows) == 1
                ]
                yield table + more, [columns, *([_cell(row.get(key)) for key in columns] for row in rows[:_SHOWN_ROWS])]

    def _headline(self) -> str:
        figures = [f"{key} {_cell(value)}" for key in self._figures if (value := getattr(self, key, None)) is not None]
        return f"{type(self).__name__}{': ' * bool(figures)}{', '.join(figures)}"

    def _warnings(self) -> list[str]:
        return [f"Warning ({each.code}): {each.detail}" for each in getattr(self, "warnings", ())]

    def __repr__(self) -> str:
        parts = [self._headline()]
        for title, cells in self._sections():
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            parts.append("\n".join([title, *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)]))
        return "\n\n".join(parts + self._warnings())

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        tables = (
            f"<table><caption>{title}</caption>{row(head, 'th')}{''.join(row(cells, 'td') for cells in body)}</table>"
            for title, (head, *body) in self._sections()
        )
        lines = (f"<p>{html.escape(line)}</p>" for line in (self._headline(), *self._warnings()))
        return "".join((*lines, *tables))


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.5g}" if isinstance(value, float) else str(value)


class Answer(_Answer):
    """A posterior. `named`, `pairs`, `trajectory`, `attributions` and `fits` are there if the options asked for them.

    `habits` and `resolution` are there if a model was learned.
    """

    _tables, _figures = (
        ("links", "structures", "parameters", "habits", "fits"),
        ("log_evidence", "log_evidence_se", "entropy_bits", "exact"),
    )

    links: list[LinkChances]
    structures: list[ScoredStructure]
    log_evidence: float | None
    log_evidence_se: float | None
    entropy_bits: float
    exact: bool
    parameters: list[Record]
    warnings: list[Record]
    settings: dict[str, Any]

    def plot_graph(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each link as heavily as it is probable. Returns the axes."""
        from causaltime.display.plots import plot_graph

        return plot_graph(self.links, ax)

    def plot_belief(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each link's chance over time, which needs the option `at`. Returns the axes."""
        from causaltime.display.plots import plot_belief

        return plot_belief(getattr(self, "trajectory", ()), ax)


class Advice(_Answer):
    """What each action is expected to teach and to cost, best first: the `actions` now, or a replay's `decisions`."""

    _tables, _figures = ("actions", "decisions"), ("entropy_bits",)

    actions: list[Record]
    decisions: list[Record]
    entropy_bits: float
    warnings: list[Record]
    settings: dict[str, Any]


class Course(_Answer):
    """What a learner believed after each timeline. It prints its last step, and `to_frame` gives them all.

    Rescorla-Wagner has `effects`, and the other learners have `structures` and `pairs`.
    """

    _tables, _figures = ("links", "structures", "effects"), ("exact",)

    links: list[Record]
    exact: bool
    warnings: list[Record]
    settings: dict[str, Any]

    def _printed(self, table: str) -> list[dict[str, Any]]:
        return [row for row in self._rows(table) if row["step"] == self.links[-1].step]


class Fits(_Answer):
    """Chance and each model, fitted to everyone and to each participant."""

    _tables = ("models", "parameters", "differences", "participants")

    models: list[Record]
    parameters: list[Record]
    differences: list[Record]
    participants: list[Record]
    participant_parameters: list[Record]


class Simulation(_Answer):
    """Simulated timelines, with the `seed` that gives them again and what was drawn from any priors."""

    _tables, _figures = ("timelines", "parameters"), ("seed",)

    timelines: Sequence[Timeline]
    seed: int
    parameters: list[Record]
    runaways: list[Record]
    warnings: list[Record]
    settings: dict[str, Any]

    def _rows(self, table: str) -> list[dict[str, Any]]:
        from causaltime.display.frames import rows_of

        return rows_of(self.timelines) if table == "timelines" else super()._rows(table)
