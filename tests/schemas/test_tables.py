import re

import pytest
from marshmallow import ValidationError

from schemas.problems import field_errors
from tests.schemas.samples import first_fault
from tests.schemas.tables import EVENTS, EXPECTED, FIRST, TIMELINES, only, read, refusal, timelines_of


def backwards(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *reversed(rows)])


SAVED = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: re.sub(r"([^,\n]+)", r'"\1"', text).encode("utf-8-sig"),
    "unicode text": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "german excel": lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', text),
    "letter case": lambda text: text.upper().replace("T1", "t1").replace("T2", "t2").replace("T3", "t3"),
    "separate accents": lambda text: text.replace("é", "e\u0301", 1),
    "title and blank rows": lambda text: "Study 2; pilot, final\n\n" + text.replace("\n", "\n,,\n \n"),
    "spaces and empty columns": lambda text: text.replace(",", " , ").replace("\n", ",,\n"),
    "rows backwards": backwards,
    "joined end to end": lambda text: text.replace("\nt2", f"\n{text.splitlines()[0]}\nt2"),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved):
    assert timelines_of(read(saved(EVENTS), saved(TIMELINES))) == EXPECTED


def test_another_encoding_is_asked_for_and_never_guessed():
    assert "line 3" in first_fault(read, EVENTS.encode("cp1252"))[1]
    assert timelines_of(read(EVENTS.encode("cp1252"), table={"encoding": "windows-1252"})) == EXPECTED


@pytest.mark.parametrize(
    ("cell", "decimal", "time"),
    [
        ("1,250", ",", 1.25),
        ("1,250", ".", 1250),
        ("1.250", ",", 1250),
        ("1,250.5", None, 1250.5),
        ("1.250,5", None, 1250.5),
    ],
)
def test_thousands_and_decimals(cell, decimal, time):
    table = {"end": 2000, "kind": None} | ({"decimal": decimal} if decimal else {})
    assert timelines_of(read(f"timeline\tnode\ttime\nt\tA\t{cell}", None, table))["t"][0]["events"] == {"A": [time]}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("2.5", "NA", "row 3: 'time' holds 'NA'"),
        ("2.5", "nan", "row 3: 'time' holds 'nan'"),
        ("2.5", "2_5", "row 3: 'time' holds '2_5'"),
        ("2.5", "", "row 3: 'time' is blank"),
        ("2.5", "2,5", "row 3: it has 5 cells"),
        ("2.5", '"2,5"', "row 3: 'time' holds '2,5', while other numbers"),
        ("1.125,intervention\nt1,Bé,2.5", '"1,125",intervention\nt1,Bé,2', "row 2: 'time' holds '1,125', where"),
        ("2.5", '"2.5', "row 3: a quote"),
        ("event", "flash", "row 3: the kind is 'flash'"),
        ("t1,Bé,2.5", "t1,,2.5", "row 3: no node"),
        ("t1,Bé,4,block\n", "", "row 4: 'Bé' is unblocked at 6"),
        ("t2", "t9", "row 6: 't9' is not in timelines"),
        ("kind", "type", "no column 'kind'"),
        ("kind", "kind,time", "2 columns are named 'time'"),
        (EVENTS, "", "is empty"),
    ],
)
def test_a_doubtful_cell_is_named_by_its_row(old, new, words):
    pointer, detail = first_fault(read, EVENTS.replace(old, new))
    assert pointer == "/events"
    assert words in detail


@pytest.mark.parametrize(
    ("given", "pointer", "words"),
    [
        ((EVENTS, None), "/events", "never inferred"),
        ((EVENTS, TIMELINES + "t1,5,x"), "/timelines", "row 5: the timeline 't1' was met before"),
        ((EVENTS, TIMELINES + "Total,27.5,"), "/timelines", "row 5: 'Total' looks like a summary"),
        ((EVENTS.replace("t2", "T1"), None, {"end": 10}), "/events", "only in letter case"),
        (({"a.csv": EVENTS, "b.csv": EVENTS}, None, {"end": 10}), "/events", "$file"),
        ((EVENTS, TIMELINES, {"pool_by": "groop"}), "/table/pool_by", "no column 'groop'"),
        ((EVENTS, TIMELINES, {"vary": {"group": {"x": {}}}}), "/timelines", "row 4: 'group' is 'y'"),
        ((EVENTS, TIMELINES, {"vary": {"group": {"x": {"modle": {}}}}}), "/table/vary/group/x/modle", "'model'"),
        ((EVENTS, TIMELINES, {"where": {"group": "z"}}), "/table/where/group", "holds 'x', 'y'"),
    ],
)
def test_nothing_is_guessed(given, pointer, words):
    where, detail = first_fault(read, *given)
    assert where == pointer
    assert words in detail


def test_columns_pass_through_vary_settings_pool_and_filter():
    vary = {"group": {"x": {"model": {"strength": 0.5}}, "y": {"scheme": "rate"}}}
    batch = read(table={"pool_by": "group", "vary": vary})
    assert timelines_of(batch) == {"x": EXPECTED["t1"] + EXPECTED["t2"], "y": EXPECTED["t3"]}
    assert [(item.fields.get("model"), item.fields.get("scheme")) for item in batch.items] == [
        ({"strength": 0.5}, None),
        (None, "rate"),
    ]
    assert [item.columns for item in read().items] == [{"group": "x"}, {"group": "x"}, {"group": "y"}]
    assert timelines_of(read(table={"where": {"group": "y"}})) == {"t3": EXPECTED["t3"]}


def test_the_reading_says_what_was_found():
    reading = read("A title\n" + EVENTS.replace("kind", "kind,rt").replace(",", ";")).reading
    assert {"separator": ";", "header_row": 2, "rows": 5, "columns_unused": ["rt"]}.items() <= reading["tables"][
        1
    ].items()
    assert reading["nodes"][1] == {"node": "Bé", "events": 1, "interventions": 0, "blocks": 1}
    assert (reading["timelines"], reading["timelines_with_nothing"], reading["longest"]) == (3, 1, 10.5)


@pytest.mark.parametrize(
    "cell",
    ["[1.5, 2]", "[1.5,2]", "1.5,2", "1.5 2", "c(1.5, 2)", "1,5; 2", "[1.5 2. ]", "[np.float64(1.5), np.int64(2)]"],
)
def test_lists_of_times_in_a_cell(cell):
    table = {"end": 9, "series": {"column": "times", "node": "A"}}
    assert timelines_of(read(f'timeline,times\nt,"{cell}"', None, table))["t"][0]["events"] == {"A": [1.5, 2]}


def test_a_jspsych_export():
    export = """"trial_type","subject","trial_index","length","clicks","log"
"instructions","s1",0,"","",""
"device","s1",1,10.5,"[1.125]","[{""what"":""flash"",""id"":""Bé"",""t"":2.5}]"
"device","s2",1,10.5,"1.125","{""Bé"":[2.5]}"
"""
    table = {
        "timeline": ["subject", "trial_index"],
        "where": {"trial_type": "device"},
        "end": "length",
        "series": [{"column": "clicks", "node": "A", "kind": "intervention"}, {"column": "log"}],
        **{"node": "id", "time": "t", "kind": "what", "kinds": {"flash": "event"}},
    }
    batch = read(export, None, table)
    assert timelines_of(batch) == {"s1/1": [FIRST], "s2/1": [FIRST]}
    assert batch.items[1].columns == {"subject": "s2", "trial_index": "1"}


def test_a_psychopy_export():
    export = "trials.thisN,key.keys,key.rt,flashes,\n,,,,\n0,\"['left']\",[1.125],[2.5],\n1,None,,[],\n"
    series = [
        {"column": "key.rt", "node_column": "key.keys", "kind": "intervention"},
        {"column": "flashes", "node": "Bé"},
    ]
    table = {"timeline": "trials.thisN", "end": 10.5, "nodes": {"left": "A"}, "series": series}
    assert timelines_of(read(export, None, table)) == {"0": [FIRST], "1": [{"start": 0, "end": 10.5}]}
    assert "lists 2 times" in first_fault(read, export.replace("[1.125]", "[1 2]"), None, table)[1]
    assert "one time, or two" in first_fault(read, export.replace("[2.5]", '"2,5"'), None, table)[1]


def test_bids_events_files():
    run = "onset\tduration\ttrial_type\nn/a\tn/a\tfixation\n1.125\t0\ttap\n2.5\tn/a\ttone\n4\t2\tmute\n"
    table = {
        "timeline": "$file",
        **{"time": "onset", "node": "trial_type", "kind": "trial_type", "duration": "duration"},
        "kinds": {"tap": "intervention", "tone": "event", "mute": "block", "fixation": "ignore"},
        "nodes": {"tap": "A", "tone": "Bé", "mute": "Bé"},
    }
    batch = read({"run-1.tsv": run, "run-2.tsv": run.splitlines()[0]}, "file,end\nrun-1.tsv,10.5\nrun-2.tsv,9", table)
    assert timelines_of(batch) == {"run-1.tsv": EXPECTED["t1"], "run-2.tsv": EXPECTED["t3"]}


def test_the_summary_accounts_for_every_row():
    log = "Pilot\ntimeline,node,time,kind,phase\nt,A,1,event,main\n"
    log += "t,A,2,blink,main\nt,A,3,event,practice\nu,A,,blink,main\n"
    reading = read(log, None, {"end": 9, "where": {"phase": "main"}, "kinds": {"blink": "ignore"}}).reading
    assert reading["summary"] == (
        "Read 1 file: 2 timelines (1 with nothing), 1 event, 0 interventions. Used 1 row; "
        "left out 4 rows (1 above the header, 1 by `where` on 'phase', 2 of a kind to ignore)."
    )


def test_a_log_of_one_recording_needs_only_its_span():
    batch = read(
        "node,time\ntap,2\ntone,3.5\ntone,9\n", None, {"start": "$first", "end": "$last", "interventions": "Tap"}, {}
    )
    assert batch.defaults == {"hypotheses": {"nodes": ["tap", "tone"]}}
    expected = {"start": 2, "end": 9, "interventions": {"tap": [2]}, "events": {"tone": [3.5, 9]}}
    assert timelines_of(batch) == {"events.csv": [expected]}


def test_hypotheses_may_leave_their_nodes_to_the_tables():
    assert read(request={"hypotheses": {"max_parents": 1}}).defaults == {
        "hypotheses": {"max_parents": 1, "nodes": ["A", "Bé"]}
    }
    assert (
        first_fault(read, EVENTS, TIMELINES, None, {"hypotheses": {"acylic": True}})[0] == "/request/hypotheses/acylic"
    )


@pytest.mark.parametrize(
    ("log", "table", "words"),
    [
        ("trial,node,time\n1,a,1\n2,b,1\n", {}, "'trial' may be it"),
        ("how,node,time\nintervention,a,1\nevent,b,2\n", {}, "'how' may be it"),
        ("node,time\na,1\na,2\n", {}, "they have 1: 'a'"),
        ("node,time\nlamp,1\nLamp,2\n", {}, "nearly 'lamp'"),
        ("node,time\na,1\nn/a,2\n", {}, "stands for a blank"),
        ("node,time\npress,1\nb,2\n", {"interventions": "pres"}, "Did you mean 'press'"),
    ],
)
def test_what_is_left_unsaid_is_not_guessed_against_the_file(log, table, words):
    assert words in first_fault(read, log, None, {"end": 9, **table}, {})[1]


@pytest.mark.parametrize(("cell", "value"), [("1.0", 1), ("1", "1.0"), ("1,0", 1), ("0.50", 0.5), ("TRUE", True)])
def test_where_matches_a_value_however_it_is_spelled(cell, value):
    assert only(f"node\ttime\tphase\nA\t1\t{cell}\nA\t2\t10\n", where={"phase": value})["events"] == {"A": [1]}


def test_whole_numbers_with_a_point_name_the_same_timeline_and_node():
    batch = read("timeline,node,time\n1.0,7.0,2\n", "timeline,end\n1,5\n", {"nodes": {"7": "A"}})
    assert timelines_of(batch) == {"1": [{"start": 0, "end": 5, "events": {"A": [2]}}]}
    assert list(timelines_of(read("timeline,node,time\n1.1,A,2\n1.10,A,2\n", None, {"end": 5}))) == ["1.1", "1.10"]


def test_a_filter_that_leaves_no_event_is_refused_though_the_timelines_are_listed():
    assert "never 'C'" in first_fault(read, EVENTS, TIMELINES, {"where": {"node": "C"}})[1]
    kinds = dict.fromkeys(("event", "intervention", "block", "unblock"), "ignore")
    assert "ignores every row" in first_fault(read, EVENTS, TIMELINES, {"kinds": kinds})[1]


def test_a_filter_does_not_empty_a_listed_timeline():
    log = "timeline,node,time,session\nt1,A,1,1\nt2,A,2,2\n"
    assert "every row of 't2'" in first_fault(read, log, TIMELINES, {"where": {"session": 1}})[1]
    # Here the column tells rows apart within a timeline, so it selects rows.
    assert timelines_of(read(log + "t1,A,3,2\n", TIMELINES, {"where": {"session": 1}}))["t2"] == [
        {"start": 0, "end": 8}
    ]


def test_a_listed_file_that_was_not_sent_is_no_empty_timeline():
    given = {"a.csv": "node,time\nA,1\n"}, "file,end\na.csv,5\nb.csv,5\n", {"timeline": "$file"}
    assert "'b.csv' is not among the files" in first_fault(read, *given)[1]


@pytest.mark.parametrize(
    ("rows", "spans"),
    [
        ("3,block 4,block 5,unblock 8,block 9,unblock 11,unblock", [[3, 11]]),
        ("3,block 4,block 5,unblock", [[3, 20]]),
        ("3,block 5,block 5,unblock 7,unblock", [[3, 5], [5, 7]]),
        ("3,block,8 4,block,0.5 9,block,0.5", [[3, 11]]),
        ("0.1,block,0.2 6,block,n/a 7,unblock", [[0.1, 0.3], [6, 7]]),
    ],
)
def test_a_node_is_blocked_while_any_block_lasts(rows, spans):
    table = {"duration": "length"} if "block,0" in rows else {}
    lines = [f"A,{row}" + "," * (2 - row.count(",")) for row in rows.split()]
    for order in (lines, lines[::-1]):
        assert only("\n".join(["node,time,kind,length", *order, ""]), **table)["blocks"] == {"A": spans}


@pytest.mark.parametrize(("length", "words"), [("n/a", "has no duration"), ("-1", "cannot be negative")])
def test_a_block_needs_its_duration(length, words):
    assert words in refusal(f"node,time,kind,length\nA,3,block,{length}\n", duration="length")


@pytest.mark.parametrize("end", ["soon", ""])
def test_many_bad_ends_are_listed_at_once(end):
    with pytest.raises(ValidationError) as caught:
        read(EVENTS, TIMELINES + "".join(f"u{n},{end},x\n" for n in range(50)))
    assert [fault["detail"].split(":")[0] for fault in field_errors(caught.value)] == [
        f"timelines, row {row}" for row in range(5, 25)
    ]
