"""Numbers, clock times, dates and lists of them."""

import pytest

from tests.schemas.samples import first_fault
from tests.schemas.tables import only, read, refusal, timelines_of

SERIES = [{"column": "A"}]


def log(*times, separator="\t"):
    return "".join(f"{node}{separator}{time}\n" for node, time in [("node", "time"), *(("A", time) for time in times)])


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("01:02:03.5", 3723.5),
        ("0:00:07,25", 7.25),
        ("26:00:00", 93600),
        ("02:03.5", 123.5),
        ("1 days 00:00:01", 86401),
        ("PT1M3.5S", 63.5),
        ("2:05:09.5 PM", 50709.5),
        ("12:00:01\u202fam", 1),
        ("12:30 p.m.", 45000),
    ],
)
def test_clock_times_are_seconds(cell, seconds):
    assert only(log(cell), start=0, end="30:00:00")["events"] == {"A": [seconds]}


@pytest.mark.parametrize(
    "cell",
    [
        "2023-10-29T00:59:52.1Z",
        "2023-10-29 02:59:52.100000000+02:00",
        "2023-10-28 19:59:52,1 -0500",
        "2023/10/29 00:59:52.1 UTC",
        "20231029T005952.1Z",
        "1698541192.1",
        "2023-10-28 7:59:52.1 PM -0500",
    ],
)
def test_dates_count_from_the_start_whatever_their_offsets(cell):
    timeline = only(log(cell), start="2023-10-29T02:59:50+02:00", end="2023-10-29T02:00:10+01:00")
    assert timeline == {"start": 0, "end": 20, "events": {"A": [2.1]}}


@pytest.mark.parametrize(
    ("times", "table", "words"),
    [
        (["12:30"], {}, "hours and minutes, or minutes and seconds"),
        (["03/04/2024 10:00:00"], {}, "year first"),
        (["2024-04-03 10:00:00"], {}, "two clocks"),
        (["2024-04-03 10:00:00", "2024-04-03 10:00:01Z"], {"start": "$first", "end": "$last"}, "no UTC offset"),
        (["2024-04-03 10:00:00"], {"end": "2024-04-03 11:00:00"}, "no `start`"),
        (["1.000", "2.400"], {"end": 12000}, "the point may mark decimals or thousands"),
    ],
)
def test_a_time_that_could_be_read_two_ways_is_refused(times, table, words):
    assert words in refusal(log(*times), **table)


@pytest.mark.parametrize(
    ("times", "end", "expected"),
    [
        (["1.000", "2.400,25"], "12.000", [1000, 2400.25, 12000]),
        (["1.000", "2.400"], "12.000,5", [1000, 2400, 12000.5]),
        (["1.000", "2.400"], "1.200.000", [1000, 2400, 1200000]),
        (["0.125", "2.400"], "12.000", [0.125, 2.4, 12]),
        (["1.125", "2.400"], "12", [1.125, 2.4, 12]),
        (["1,125", "2,400"], "12", [1.125, 2.4, 12]),
    ],
)
def test_one_number_shows_the_decimal_mark_of_all(times, end, expected):
    batch = read(log(*times, separator=";"), f"file;end\nevents.csv;{end}\n", {"timeline": "$file"})
    ((timeline,),) = timelines_of(batch).values()
    assert [*timeline["events"]["A"], timeline["end"]] == expected


def test_a_file_that_was_saved_another_way_is_no_guide_to_the_mark():
    given = log("2.400,25", separator=";"), "file\tend\nevents.csv\t12.000\n", {"timeline": "$file"}
    assert "decimals or thousands" in first_fault(read, *given)[1]


def test_three_decimals_throughout_are_decimals_in_a_tsv():
    assert only("node\ttime\tend\nA\t1.250\t12.000\n", end=None) == {"start": 0, "end": 12, "events": {"A": [1.25]}}


@pytest.mark.parametrize(
    ("cell", "times"),
    [
        ("[ 1.  6. nan nan]", [1, 6]),
        ("c(1, 6, NA)", [1, 6]),
        ("[1,6,null]", [1, 6]),
        ("[nan nan]", None),
        ("numeric(0)", None),
        ("array([], dtype=float64)", None),
        ("2:4", [2, 3, 4]),
        ("c(first = 1L, second = 6L)", [1, 6]),
        ("list(1, 6)", [1, 6]),
        ("1|6", [1, 6]),
        ("[[1], [6]]", [1, 6]),
        ("{1,6}", [1, 6]),
        ("['00:00:01', '00:00:06']", [1, 6]),
        ("[0, 1]", [0, 1]),
    ],
)
def test_lists_as_programs_print_them(cell, times):
    assert only(f"trial\tA\n1\t{cell}\n", timeline="trial", series=SERIES).get("events", {}).get("A") == times


@pytest.mark.parametrize(("cell", "words"), [("[1 nan 6]", "not recorded"), ("[1 2 ... 8 9]", "NumPy has left out")])
def test_a_list_with_times_lost_is_refused(cell, words):
    assert words in refusal(f"A\n{cell}\n", series=SERIES)


@pytest.mark.parametrize(
    "cell",
    [
        '{"start": 5, "end": 30, "interventions": {"A": [6]}, "events": {"Bé": [7]}, "blocks": {"A": [[8, 9]]}}',
        "{'start': 5, 'end': 30, 'interventions': {'A': [np.float64(6.0)]}, "
        "'events': {'Bé': 7}, 'blocks': {'A': [8, 9]}}",
    ],
)
def test_a_cell_may_hold_a_whole_timeline(cell):
    expected = {"start": 5, "end": 30, "interventions": {"A": [6]}, "events": {"Bé": [7]}, "blocks": {"A": [[8, 9]]}}
    assert only(f"n\tepisode\n1\t{cell}\n", end=None, series=[{"column": "episode"}]) == expected
    assert "'evnets'" in refusal(f"n\tepisode\n1\t{cell.replace('events', 'evnets')}\n", series=[{"column": "episode"}])


def test_a_column_for_each_node():
    series = [{"column": "A", "kind": "intervention"}, {"column": "Bé"}]
    expected = {"start": 0, "end": 20, "interventions": {"A": [1, 6]}, "events": {"Bé": [2.5, 7, 9]}}
    assert only("A;Bé\n1;2,5\n6;7\nNaN;9\n", series=series) == expected


@pytest.mark.parametrize("text", ["A\n[1]\n[2]\n", "A,lap\n4,1\n2,2\n", "timeline,A\n1,2\n2,3\n1,4\n"])
def test_trials_that_share_a_name_are_not_taken_for_a_column_of_times(text):
    assert "was met before" in refusal(text, series=SERIES)


def test_times_of_day_that_pass_midnight_are_refused_and_a_long_day_is_not():
    span = {"start": "$first", "end": "$last"}
    said = refusal(log("23:59:50", "23:59:58", "00:00:01", "00:00:05"), **span)
    assert "midnight" in said and "row 4" in said
    assert only(log("23:59:58", "24:00:01"), **span)["events"] == {"A": [86398, 86401]}
    assert only(log("00:00:01", "23:59:58"), **span)["events"] == {"A": [1, 86398]}
    assert only(log("23:00:00", "12:00:00", "01:00:00"), **span)["events"] == {"A": [3600, 43200, 82800]}


@pytest.mark.parametrize("seconds", [(0, 1.5, 7, 20), (0, 40_001, 200_000, 900_007)])
def test_a_spreadsheets_serial_dates_are_not_taken_for_days_unasked(seconds):
    events = log(*(f"{45382.5 + second / 86400:.15g}" for second in seconds))
    span = {"start": "$first", "end": "$last"}
    assert "`table.serials`" in refusal(events, **span)
    assert only(events, **span, serials="dates")["events"] == {"A": list(seconds)}
    assert only(events, start=45382, end="2024-05-01", serials="dates")["events"]["A"][0] == 43200
    assert only(events, **span, serials="numbers")["start"] == 45382.5


@pytest.mark.parametrize("times", [(45382.5, 45384.25, 45390), (45382.123456, 45383.70012), (45382, 45383)])
def test_seconds_since_midnight_are_not_taken_for_dates(times):
    assert only(log(*times), start=45380, end=45400)["events"] == {"A": list(times)}


def test_an_hour_that_no_twelve_hour_clock_shows_is_refused():
    assert "not a number or a time" in refusal(log("13:05:09 AM"))
