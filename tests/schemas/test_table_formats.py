"""Every format gives the timelines of the plain CSV, or names what is wrong with the file."""

import csv
import datetime
import gzip
import io
import json
import zipfile

import pytest
import xlsxwriter

from schemas import table_limits
from tests.schemas.samples import first_fault
from tests.schemas.tables import EVENTS, EXPECTED, TIMELINES, only, read, refusal, timelines_of, trials

LISTS = {"timeline": "trial", "series": [{"column": "a", "node": "A"}, {"column": "b", "node": "Bé"}]}


def rows_of(text):
    return [[float(cell) if cell[0].isdigit() else cell for cell in row] for row in csv.reader(text.splitlines())]


def records(text):
    header, *rows = rows_of(text)
    return [dict(zip(header, row, strict=True)) for row in rows]


def columns(text):
    return {title: cells for title, *cells in zip(*rows_of(text), strict=True)}


def workbook(change=None, **sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "hh:mm:ss.000"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        if change:
            change(book, sheet)
    return file.getvalue()


def write_table(text, separator, quote='"'):
    header, *rows = text.splitlines()
    lines = [header, *(f"{number},{row}" for number, row in enumerate(rows, 1))]
    return "".join(separator.join(quote + cell + quote for cell in line.split(",")) + "\n" for line in lines)


def joined_in_reverse(text):
    header, first, *rest = text.splitlines()
    turned = [",".join([*reversed(line.split(",")), "more"]) for line in (header.upper(), *rest)]
    return "\n".join([header, first, "\ufeff" + turned[0], *turned[1:], ""])


SAVED = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "workbook": lambda text: workbook(notes=[["Read me"]], data=[["Study 2"], [], *rows_of(text)]),
    "array": lambda text: json.dumps(records(text), indent=1),
    "gzipped lines": lambda text: gzip.compress("\n".join(map(json.dumps, records(text))).encode()),
    "jatos": lambda text: "".join(json.dumps([record]) for record in records(text)),
    "wrapped": lambda text: json.dumps({"study": "pilot", "data": {"trials": records(text)}}),
    "lists by column": lambda text: json.dumps(columns(text)),
    "pandas": lambda text: json.dumps({title: dict(enumerate(cells)) for title, cells in columns(text).items()}),
    "pandas split": lambda text: json.dumps({"columns": rows_of(text)[0], "data": rows_of(text)[1:]}),
    "write.table": lambda text: write_table(text, " "),
    "write.table with commas": lambda text: write_table(text, ","),
    "write.table with no quotes": lambda text: write_table(text, "\t", ""),
    "joined in another order": joined_in_reverse,
    "backslash quotes": lambda text: text.replace("\n", ',"\\"Go\\", she said"\n'),
    "a cell over two lines": lambda text: text.replace("\n", ',"Wait, then press 1,\nor 2"\n').replace("Wait", "", 1),
    "comments": lambda text: "# rig 2\n" + text.replace("\nt2", "\n# a pause\nt2"),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_format_reads_like_the_plain_csv(saved):
    assert timelines_of(read({"log": saved(EVENTS)}, saved(TIMELINES))) == EXPECTED


def test_a_header_is_found_between_any_two_rows_of_a_long_file():
    for split in (255, 256, 257):
        lines = [f"{n},[1],[2]" if n < split else f"[2],[1],{n}" for n in range(600)]
        text = "\n".join(["trial,a,b", *lines[:split], "b,a,trial", *lines[split:]])
        assert list(trials(text, **LISTS).values()) == [{"A": [1], "Bé": [2]}] * 600


def test_a_row_that_holds_the_names_of_columns_is_no_header():
    text = "a,b,cause,effect\n[1],[2],a,b\n"
    assert only(text, series=LISTS["series"])["events"] == {"A": [1], "Bé": [2]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("trial,a,b\n1,[1],[2]\n2,[3]\n", "row 3: it has 2 of the header's 3 cells"),
        ("trial,a,b,who\n1,[1],[2],x\n2,[3],[4]", "row 3: it has 3 of the header's 4 cells"),
        ("trial,a,b\n1,[1],[2]\n2,[3],", "row 3: the file stops just before 'b'"),
        ("trial,a,b\n1,[1],[2]\n2,[3],[4 5", "brackets do not close"),
        ('trial,a,b\n1,[1],[2]\n2,[3],"[4, 5', "cut off"),
        ('say,trial,a,b\n"Look,1,[1],[2]\nhere",2,[3],[4]\n', "row 2: a quote opens"),
        ('trial,a,b,say\n1,[1],[2],"Look\n2,[1],[2],over\n3,[3],[4],here"\n', "row 2: a quote opens"),
        ("trial,a,b\n1,[1],[2]\ntrial,a\n2,[3]\n", "row 3: another header begins here, and only one"),
        ("trial,a,b\n1,[1],[2]\ntrial;a;b\n2;[3];[4]\n", "another separator"),
        ("trial,a,b,\n1,[1],[2],trial,a,b,\n2,[3],[4],\n", "runs on into another header"),
        ("trial,a,b\n1,1,2,5\n2,3,4,5\n", "row 2: it has 4 cells"),
        ("trial,a,b,note\n1,1,2,\n2,3,5,4,\n", "row 3: it has 5 cells"),
        ('[{"trial": 1, "a": [1], "b": [2', "cut off"),
        ('[{"trial": 1, "a": [1], "b": [2],}]', "comma before"),
        ('[{"trial": 1, "a": [1]}]', "no column 'b'"),
        ('{"x": [{"trial": 1}], "y": [{"trial": 2}]}', "each of 'x', 'y'"),
        ("[[1, 2]]", "where a record should be"),
        pytest.param("[" * 5000, "nested", id="deep"),
        (gzip.compress(b"trial,a,b\n1,2,3\n", mtime=0)[:-9], "cut off or damaged"),
        (b"PAR1\x00\xff", "nor a format that is read here"),
        (b"\xd0\xcf\x11\xe0" + bytes(20), "cannot be read as a workbook"),
    ],
)
def test_a_broken_file_is_told_its_real_fault(text, words):
    assert words in refusal({"log": text}, **LISTS)


def test_rows_may_drop_their_blank_cells_if_that_is_the_habit():
    assert trials("trial,a,b\n1,[1]\n2,[3],[4]\n3,[5]\n", **LISTS)["3"] == {"A": [5]}


def test_a_json_export_lends_its_fields_to_its_trials():
    export = '{"who": "s1", "trials": [{"trial": 0}, {"trial": 1, "kind": "go", "a": [1.125, NaN], "b": 2}]}'
    table = LISTS | {"timeline": ["who", "trial"], "where": {"kind": "go"}, "decimal": ","}
    assert trials({"jatos.txt": export}, **table) == {"s1/1": {"A": [1.125], "Bé": [2]}}


def test_half_a_character_in_json_can_be_written_out():
    batch = read({"log": '{"node": "A", "time": 1, "said": "so \\ud83d"}'}, None, {"end": 5, "keep": "said"})
    assert batch.items[0].columns == {"said": "so ?"}


def test_a_workbook_keeps_what_its_cells_mean():
    def merge(_, sheet):
        sheet.merge_range("A2:A4", "t")

    rows = [["timeline", "node", "time"], ["", "A", 1.125], ["", "A", "2,5"], ["", "A", datetime.time(0, 0, 7, 250000)]]
    assert only(workbook(merge, log=rows))["events"] == {"A": [1.125, 2.5, 7.25]}


def test_an_error_in_a_workbook_is_no_blank():
    def spoil(_, sheet):
        sheet.write_formula("C2", "=1/0", None, "#DIV/0!")

    assert "'#DIV/0!'" in refusal(workbook(spoil, log=[["trial", "a", "b"], [1, 2]]), **LISTS)


def test_each_visible_sheet_with_the_columns_is_a_table():
    def hide_and_chart(book, sheet):
        sheet.hide()
        (chart := book.add_chart({"type": "line"})).add_series({"values": "=s1!B2:B2"})
        book.add_chartsheet().set_chart(chart)

    book = workbook(hide_and_chart, **{f"s{n}": [["node", "time"], ["A", n]] for n in (1, 2, 3)})
    assert trials(book, timeline="$sheet") == {"s1": {"A": [1]}, "s2": {"A": [2]}}
    assert '"$sheet"' in refusal(book)
    both = workbook(events=rows_of(EVENTS), timelines=rows_of(TIMELINES))
    assert timelines_of(read(both, both)) == EXPECTED


def test_a_far_off_cell_is_refused_and_takes_no_memory_here():
    book = workbook(lambda _, sheet: sheet.write("BZ1048576", 1), log=rows_of(EVENTS))
    assert "over the limit" in refusal(book)


def test_the_limit_is_on_all_the_files_once_unpacked(monkeypatch):
    monkeypatch.setattr(table_limits, "UNPACKED_BYTES", 2**20)
    packed = gzip.compress(b"node,time\nA,1\n" + b" " * 600_000)
    assert list(trials({"a.csv.gz": packed})) == ["a.csv"]
    assert "With b.gz unpacked, the files are over the limit of 1 MB" in refusal({"a.gz": packed, "b.gz": packed})
    assert "over the limit of 1 MB" in refusal(workbook(log=[[f"{n}{'x' * 30_000}"] for n in range(40)]))


def test_a_zip_archive_is_not_taken_for_a_workbook():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("events.csv", EVENTS)
    assert "Unzip it" in first_fault(read, file.getvalue())[1]


def with_formula(cell, value, saved_by_excel=False):
    rows = [["node", "time", "unread"], ["A", 1.5], ["A", 3]]
    made = zipfile.ZipFile(
        io.BytesIO(workbook(lambda _, sheet: sheet.write_formula(cell, "=B2*2", None, value), log=rows))
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        for name in made.namelist():
            part = made.read(name).replace(b"<v>-1</v>", b"")
            book.writestr(name, part if saved_by_excel is False else part.replace(b' fullCalcOnLoad="1"', b""))
        if saved_by_excel:
            book.writestr("xl/calcChain.xml", "<calcChain/>")
    return file.getvalue()


@pytest.mark.parametrize(
    "made", [("B3", 0), ("A3", 0), ("B3", 0, None), ("B3", -1), ("B4", -1, True)], ids=str
)  # -1 stands for no value, and None for a program that does not ask for recalculation.
def test_a_formula_that_was_never_calculated_is_refused(made):
    assert f"row {made[0][1]}" in (detail := refusal(with_formula(*made)))
    assert "never to have been calculated" in detail


@pytest.mark.parametrize(("made", "times"), [(("B3", 4), [1.5, 4]), (("B3", 0, True), [0, 1.5]), (("C3", 0), [1.5, 3])])
def test_a_formula_that_was_calculated_or_is_not_read_does_no_harm(made, times):
    assert only(with_formula(*made), start=0)["events"] == {"A": times}
