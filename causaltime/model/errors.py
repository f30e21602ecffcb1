"""The ways in which the library declines to answer."""

from collections.abc import Iterator
from contextlib import contextmanager

Path = tuple[str | int, ...]


class Refusal(ValueError):
    """The question cannot be answered as asked, and never will be. `where` leads to the part at fault."""

    def __init__(self, where: Path, detail: str) -> None:
        super().__init__(where, detail)
        self.where = where
        self.detail = detail

    def __str__(self) -> str:
        field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.where)
        return f"{field.removeprefix('.')}: {self.detail}" if field else self.detail


@contextmanager
def inside(*where: str | int) -> Iterator[None]:
    """Refusals raised within are of a part that stands at `where`."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal((*where, *refusal.where), refusal.detail) from None


class OverBudget(Exception):
    """The work passed the caller's allowance. With a larger one the question may still be answered."""
