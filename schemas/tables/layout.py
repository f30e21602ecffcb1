"""The `table` field: which columns hold what."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import webencodings
from marshmallow import ValidationError, post_load

from schemas.batch import Settings
from schemas.fields import Choice, Described, Keyed, Many, Name, Part, Record
from schemas.problems import invalid, shown
from schemas.series import as_time
from schemas.tables.times import is_time
from schemas.values import as_label, as_name, lone

KINDS = ("event", "intervention", "block", "unblock")
IGNORE = "ignore"
FIRST, LAST = "$first", "$last"
_REMEDIES = ("drop", "keep")
_MOST_COLUMNS = 1_000


class Series(NamedTuple):
    """A column whose cells hold lists of times."""

    column: str
    kind: str | None = None
    node: str | None = None
    node_column: str | None = None


@dataclass(frozen=True)
class Layout:
    timeline: list[str] = field(default_factory=lambda: ["timeline"])
    node: str = "node"
    time: str = "time"
    kind: str | None = "kind"
    duration: str | None = None
    kinds: dict[str, str] = field(default_factory=dict)
    nodes: dict[str, str] = field(default_factory=dict)
    interventions: list[str] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    end: str | float | None = None
    start: str | float | None = None
    pool_by: list[str] = field(default_factory=list)
    where: dict[str, list[str | float]] = field(default_factory=dict)
    vary: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    judgments: str | None = None
    keep: list[str] | None = None
    decimal: str | None = None
    serials: str | None = None
    encoding: str = "utf-8"
    repeats: str | None = None
    unfinished: str | None = None
    zeros: str | None = None
    tallies: str | None = None
    usual: tuple[str, ...] = ()
    """Which of `timeline` and `kind` were left to their defaults, so that the files may do without them."""

    def bound_column(self, bound: str) -> str | None:
        """The column that was named for `start` or `end`."""
        given = getattr(self, bound)
        return given if isinstance(given, str) and given not in (FIRST, LAST) and not is_time(given) else None


class ColumnOrTime(Described):
    shape: ClassVar = {"type": ["string", "number"]}

    def read(self, value: Any) -> str | float:
        return as_name(value) if isinstance(lone(value), str) else as_time(value)


class Cell(Described):
    shape: ClassVar = {"type": ["string", "number", "boolean"]}

    def read(self, value: Any) -> str | float:
        if isinstance(value := lone(value), bool):
            return str(value)
        return value if isinstance(value, float) else as_label(value)


class SeriesSchema(Record):
    """A column of times, or of lists of them. With no `node` or `node_column`, its title or its JSON names the node."""

    column = Name("The column.", required=True, example="clicks_A")
    kind = Choice("What happened at those times; left out, `event`, or what each JSON record says.", KINDS)
    node = Name("The node at which it happened.", example="A")
    node_column = Name("In place of `node`: a column that lists the node for each time.")

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Series:
        if "node" in given and "node_column" in given:
            raise ValidationError("Give `node` or `node_column`, not both.")
        return Series(**given)


class TableSchema(Record):
    """How to read the tables. Column names match in any letter case; `$file`, `$sheet` and `$row` are columns too."""

    timeline = Many(
        Name(), "The column or columns that name a timeline (`timeline`, or else `$file`).", _MOST_COLUMNS, 1
    )
    node = Name("The column of node names (`node`).", example="trial_type")
    time = Name("The column of times (`time`).", example="onset")
    kind = Name("The column of kinds (`kind`, if there is one); or null if every row is an event.", allow_none=True)
    duration = Name("A column that gives the length of each block, in place of `unblock` rows.")
    kinds = Keyed(Choice("", (*KINDS, IGNORE)), "What the table's own kinds mean.", example={"click": "intervention"})
    nodes = Keyed(Name(), "The node that each of the table's own labels stands for.", example={"left": "A"})
    interventions = Many(Name(), "Nodes that were made to fire, so that their events are interventions.", _MOST_COLUMNS)
    series = Many(Part(SeriesSchema), "In place of `node` and `time`: columns of times, or of lists.", _MOST_COLUMNS)
    end = ColumnOrTime("The column that holds each timeline's end (`end`), one time for all, or `$last`.", example=45)
    start = ColumnOrTime(
        "The column that holds each timeline's start (`start`, if any), one time for all, or `$first`."
    )
    pool_by = Many(Name(), "Score together the timelines that agree in these columns.", _MOST_COLUMNS)
    where = Keyed(Many(Cell(), "", 100_000, 1), "Read only rows with one of these values in each of these columns.")
    vary = Keyed(
        Keyed(Settings()),
        "For a column and each of its values, the fields of the request that differ.",
        example={"speed": {"fast": {"model": {"delay": {"mean": 1}}}, "slow": {"model": {"delay": {"mean": 3}}}}},
    )
    judgments = Name("For learners: the column with the graph that the person gave after each timeline.")
    keep = Many(Name(), "The columns to pass through; left out, all the others of `timelines`.", _MOST_COLUMNS)
    decimal = Choice("The decimal mark, where the table leaves it in doubt.", (".", ","))
    serials = Choice("What times like 45382.58691 are: a spreadsheet's dates, or numbers.", ("dates", "numbers"))
    encoding = Name("The encoding of files with no byte-order mark (`utf-8`).", example="windows-1252")
    repeats = Choice("What to do if nearly every row is written twice or more; left out, refuse.", _REMEDIES)
    unfinished = Choice("What to do with a last trial that seems abandoned; left out, refuse.", _REMEDIES)
    zeros = Choice("What to do with zeros that seem to pad a list of times; left out, refuse.", _REMEDIES)
    tallies = Choice("Read each row as one event, though a column seems to count events; left out, refuse.", ("keep",))

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Layout:
        may_lack = ["timeline"] if given.keys() & {"series", "kinds", "duration"} else ["timeline", "kind"]
        layout = Layout(**given, usual=tuple(name for name in may_lack if name not in given))
        if webencodings.lookup(layout.encoding) is None:
            raise invalid(("encoding",), f"{shown(layout.encoding)} is not an encoding. Give one like windows-1252.")
        return layout
