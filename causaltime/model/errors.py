"""The ways in which the engine declines to answer."""

Path = tuple[str | int, ...]


class Refusal(Exception):
    """The question cannot be answered as asked, and never will be. `where` leads to the part at fault."""

    def __init__(self, where: Path, detail: str) -> None:
        super().__init__(where, detail)
        self.where = where
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class OverBudget(Exception):
    """The work passed the caller's allowance. With a larger one the question may still be answered."""
