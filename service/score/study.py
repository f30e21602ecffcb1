"""What the command line was given, and how it reports back."""

import codecs
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import orjson

from schemas.json_text import json_fault
from service.score.plot import plot


@dataclass(frozen=True)
class Tables:
    request: Any
    table: Any
    events: tuple[Path, ...]
    timelines: Path | None

    def files(self) -> tuple[list[tuple[str, bytes]], tuple[str, bytes] | None]:
        """The name and content of each file of events, and of the timelines. Namesakes go by their paths."""
        apart = len({path.name for path in self.events}) == len(self.events)
        events = [(path.name if apart else path.as_posix(), _read(path)) for path in self.events]
        return events, (self.timelines.name, _read(self.timelines)) if self.timelines else None


@dataclass(frozen=True)
class Output:
    path: Path | None
    format: str = "json"
    by: str | None = None
    plot: Path | None = None

    def write(self, pieces: Iterable[bytes]) -> None:
        if self.plot is None:
            return self._save(pieces)
        self._save([written := b"".join(pieces)])
        plot(written, self.format, self.plot)

    def _save(self, pieces: Iterable[bytes]) -> None:
        """A file is replaced only by a whole result."""
        if self.path is None or (self.path.exists() and not self.path.is_file()):
            with click.open_file(self.path or "-", "wb") as stream:
                stream.writelines(pieces)
                stream.flush()
            return
        partial = self.path.with_name(f"{self.path.name}.partial")
        try:
            with partial.open("wb") as file:
                file.writelines(pieces)
            partial.replace(self.path)
        except OSError as error:
            raise click.ClickException(f"{self.path} could not be written: {error}") from None
        finally:
            partial.unlink(missing_ok=True)

    def write_document(self, document: Any) -> None:
        self.write([orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)])


def _read(path: Path) -> bytes:
    with click.open_file(path, "rb") as file:
        data: bytes = file.read()
    return data


def read_json(path: Path) -> Any:
    return parse_json(_read(path), str(path))


def parse_json(text: bytes, source: str) -> Any:
    try:
        return orjson.loads(text.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise click.ClickException(f"{source} is not JSON: {json_fault(error)}") from None


def refusal(problem: dict[str, Any]) -> click.ClickException:
    faults = [f"{error['pointer']}: {error['detail']}".removeprefix(": ") for error in problem.get("errors", ())]
    return click.ClickException("\n".join(faults) or problem["detail"])


def failure(failed: int, total: int, first_error: Callable[[], dict[str, Any]]) -> str | None:
    """If every item failed, they likely share a cause, and there are no results among which to look for it."""
    if failed < total:
        return f"{failed:,} of {total:,} items failed." if failed else None
    return f"{failed:,} of {total:,} items failed. The first:\n{refusal(first_error()).message}"


def report_reading(reading: dict[str, Any] | None) -> None:
    """Say what was read from tables and what was left out, before the wait for results."""
    if reading:
        click.echo(reading["summary"], err=True)


def progress_bar(total: int) -> Any:
    """Shown only on a terminal."""
    from tqdm import tqdm

    return tqdm(total=total, unit=" items", disable=None, delay=0.2)
