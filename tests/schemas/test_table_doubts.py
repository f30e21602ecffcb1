"""What was not recorded, or was recorded twice, is not scored as it stands. Honest data that looks like it is."""

import pytest

from tests.schemas.tables import only, read, refusal, trials

KEYS = {"timeline": ["who", "n"], "series": [{"column": "key.rt", "node": "A"}, {"column": "Bé"}]}
HEADER = "n,trial.stopped,key.keys,key.rt,Bé,who\n"
WHOLE = "0,16,a,[1],[2],p1\n"


def log(times, name="t"):
    return "".join(f"{name},A,{time}\n" for time in times)


@pytest.mark.parametrize("times", [[1, 1, 2, 2, 5, 5], [1, 2, 5] * 2, [1, 2, 5] * 3])
def test_rows_written_over_again_are_refused_dropped_or_kept(times):
    text = "timeline,node,time\n" + log(times)
    assert "nearly all of the file is written" in refusal(text)
    assert only(text, repeats="drop")["events"] == {"A": [1, 2, 5]}
    assert only(text, repeats="keep")["events"] == {"A": sorted(times)}


def test_one_timeline_written_twice_is_found_among_others_and_keeps_its_true_ties():
    once = [*range(1, 10), 9]
    text = "timeline,node,time\n" + log(range(1, 19), "u") + log(once * 2)
    assert "row 30: this repeats an earlier entry, and nearly all of its timeline" in refusal(text)
    assert trials(text, repeats="drop")["t"] == {"A": once}
    assert "10 times (10 as repeats)" in read(text, None, {"end": 20, "repeats": "drop"}).reading["summary"]


@pytest.mark.parametrize("times", [[1, 1, 2, 3, 4, 4], [1] * 3 + [2] * 5 + [3] * 2 + [4] * 7])
def test_ties_and_daily_counts_are_no_copies(times):
    assert only("timeline,node,time\n" + log(times))["events"] == {"A": times}


def test_counts_by_bin_are_not_read_as_one_event_each():
    binned = "node,time,Event count\nA,1,0\nA,2,4\nA,3,1\n"
    assert "'Event count' seems to count" in refusal(binned).replace('"', "'")
    numbered = "node,time,count\nA,1,1\nA,2,2\nA,3,3\n"
    assert only(binned, tallies="keep")["events"] == only(numbered)["events"] == {"A": [1, 2, 3]}


def test_joined_files_that_each_start_the_clock_are_not_one_timeline():
    assert "starts again" in refusal("node,time\nA,1\nA,7\nnode,time\nA,2\nA,8\n")
    assert only("node,time\nA,1\nA,2\nnode,time\nA,7\nBé,3\n")["events"] == {"A": [1, 2, 7], "Bé": [3]}


@pytest.mark.parametrize(
    "rest",
    [
        "1,,,,,p1\n",
        "1,NA,a,[3],NA,p1\n",
        "1,,,,,p1\n" + WHOLE.replace("p1", "p2"),
        "1,,,,,p1\n" + HEADER + "2" + WHOLE[1:],
    ],
)
def test_an_abandoned_trial_is_refused_dropped_or_kept(rest):
    text = HEADER + WHOLE + rest
    assert "row 3: this trial seems abandoned" in refusal(text, **KEYS)
    assert trials(text, **KEYS, unfinished="keep").keys() - trials(text, **KEYS, unfinished="drop").keys() == {"p1/1"}


def test_with_no_column_for_its_end_an_abandoned_trial_shows_by_what_else_it_lacks():
    assert "has no 'rating'" in refusal("who,n,key.rt,Bé,rating\np,0,[1],[2],4\np,1,,,\n", **KEYS)


@pytest.mark.parametrize(
    "text", [HEADER + WHOLE + "1,32,,,,p1\n", "who,n,key.keys,key.rt,Bé\np1,0,a,[1],[2]\np1,1,,,\n"]
)
def test_a_last_trial_in_which_nothing_happened_is_scored(text):
    assert trials(text, **KEYS) == {"p1/0": {"A": [1], "Bé": [2]}, "p1/1": None}


@pytest.mark.parametrize(
    ("text", "columns", "times"),
    [
        ("a\n[1. 6. 0.]\n", "a", [1, 6]),
        ("a\n[0 1 6 0 0]\n", "a", [0, 1, 6]),
        ("a\n[0 0 1 6]\n", "a", [1, 6]),
        ("a\n1\n6\n0\n", "a", [1, 6]),
        ("a,b,c\n1,6,0\n", "abc", [1, 6]),
    ],
)
def test_zeros_that_pad_are_refused_dropped_or_kept(text, columns, times):
    series = [{"column": column, "node": "A"} for column in columns]
    assert "padded with zeros" in refusal(text, series=series)
    assert only(text, series=series, zeros="drop")["events"] == {"A": times}
    assert len(only(text, series=series, zeros="keep")["events"]["A"]) > len(times)


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("timeline,node,time,kind\nt,A,1,event\nTotal,,1,\n", {}),
        ("timeline,node,time\nt,A,1\nt Total,,1\n" + log(range(2, 9), "u"), {}),
        ("node,time\nA,1\nGrand total:,1\n", {}),
        ("timeline,A\n1,2\n2,4\nMean,3\n", {"series": [{"column": "A"}]}),
    ],
)
def test_a_summary_row_is_called_one(text, table):
    assert "looks like a summary" in refusal(text, **table)


def test_a_condition_may_be_called_average():
    assert list(trials("timeline,node,time\nlow,A,1\naverage,A,2\n")) == ["low", "average"]
