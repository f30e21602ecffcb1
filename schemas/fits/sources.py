"""A prediction that names a batch, and the lines that it stands for."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from marshmallow import ValidationError

from schemas.fits.records import SourceSchema
from schemas.problems import invalid, listing, shown

Json = dict[str, Any]
BatchReader = Callable[[str], Iterable[Json] | None]
"""Gives the lines of one of the caller's finished batches, or None if there is no such batch."""

_SOURCE = SourceSchema()


def source_of(row: Json, rated: bool) -> Json:
    source: Json = {"over": "links" if rated else "structures"} | _SOURCE.load(row)
    suited = ("links", "structures") if rated else ("structures", "pairs", "actions")
    if (over := source["over"]) not in suited:
        raise invalid(
            ("over",), f"These judgments are {'ratings' if rated else 'choices'}. Give one of {listing(suited)}."
        )
    replayed = over == "actions"
    for name, belongs in {"model": not replayed, "scale": rated, "participant": replayed, "fold": replayed}.items():
        if name in source and not belongs:
            raise invalid(
                (name,), f"This has no use for {'ratings' if rated else 'choices'} of `{over}`. Leave it out."
            )
    if not replayed and "model" not in source:
        raise invalid(("model",), "This field is required, unless the batch is of replays and `over` is 'actions'.")
    if source.get("scale") == "signed" and over != "links":
        raise invalid(("scale",), "Only a link has a sign. Give 'probability' or 'log_odds'.")
    return source


def read_lines(
    source: Json, lines_of: BatchReader, trials: Collection[str] | None, add: Callable[[Json, Json], None]
) -> None:
    """Hand `add` each line and its result: those of these trials, or all."""
    lines, seen = lines_of(source["batch"]), set()
    if lines is None:
        raise ValidationError(
            "There is no finished batch with this id. Wait for it, or send it again if it has expired."
        )
    for line in lines:
        if trials is None or str(line["id"]) in trials:
            seen.add(name := str(line["id"]))
            try:
                if line.get("result") is None:
                    raise ValidationError("failed, so it predicts nothing. Mend it, or leave that trial out.")
                add(line, line["result"])
            except ValidationError as error:
                raise ValidationError(f"Item {shown(name)} {error.args[0]}") from None
    if missing := set(trials or ()) - seen:
        raise ValidationError(f"No item has the id {shown(min(missing))}. Add it, or remove that trial's judgments.")


def at(where: tuple[str | int, ...], read: Callable[..., Any], *given: Any) -> Any:
    try:
        return read(*given)
    except ValidationError as error:
        raise invalid(where, error.messages) from None
