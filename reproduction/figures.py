"""What a study reports: our figures beside the thesis's."""

from typing import NamedTuple


class Table(NamedTuple):
    title: str
    rows: list[tuple[str, str, str]]
    """What the figure is, the thesis's and ours."""

    def markdown(self) -> str:
        lines = [f"| {' | '.join(row)} |" for row in [("Figure", "Thesis", "Ours"), ("---",) * 3, *self.rows]]
        return "\n".join([f"### {self.title}", "", *lines, ""])
