import re

import pytest

from schemas.batch import merged
from schemas.tables import Upload, read_batch
from tests.schemas.samples import first_fault, spelled

REQUEST = {"hypotheses": {"nodes": ["A", "Bé"]}}
EVENTS = """timeline,node,time,kind
t1,A,1.125,intervention
t1,Bé,2.5,event
t1,Bé,4,block
t1,Bé,6,unblock
t2,A,3,block
"""
TIMELINES = "timeline,end,group\nt1,10.5,x\nt2,8,x\nt3,9,y\n"
FIRST = {"start": 0, "end": 10.5, "interventions": {"A": [1.125]}, "events": {"Bé": [2.5]}}
EXPECTED = {
    "t1": [{**FIRST, "blocks": {"Bé": [[4, 6]]}}],
    "t2": [{"start": 0, "end": 8, "blocks": {"A": [[3, 8]]}}],
    "t3": [{"start": 0, "end": 9}],
}


def upload(name, text):
    return Upload(name, text if isinstance(text, bytes) else text.encode())


def read(events=EVENTS, timelines=TIMELINES, table=None, request=REQUEST):
    files = events if isinstance(events, dict) else {"events.csv": events}
    logs = [upload(*file) for file in files.items()]
    return read_batch(request, table, logs, timelines and upload("timelines.csv", timelines))


def timelines_of(batch):
    return {item.id: spelled(merged(batch.defaults, item.fields))["timelines"] for item in batch.items}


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
        ("t2", "t9", "row 6: 't9' is not in timelines.csv"),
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
        ((EVENTS, TIMELINES, None, {}), "/request/hypotheses", "never inferred"),
        ((EVENTS, TIMELINES + "t1,5,x"), "/timelines", "row 5: the timeline 't1' was met before"),
        ((EVENTS, TIMELINES + "Total,27.5,"), "/timelines", "row 5: 'Total' looks like a summary"),
        ((EVENTS.replace("t2", "T1"), None, {"end": 10}), "/events", "only in letter case"),
        (({"a.csv": EVENTS, "b.csv": EVENTS}, None, {"end": 10}), "/events", "$file"),
        ((EVENTS, TIMELINES, {"pool_by": "groop"}), "/table/pool_by", "no column 'groop'"),
        ((EVENTS, TIMELINES, {"vary": {"group": {"x": {}}}}), "/timelines", "row 4: 'group' is 'y'"),
        ((EVENTS, TIMELINES, {"vary": {"group": {"x": {"modle": {}}}}}), "/table/vary/group/x/modle", "'model'"),
        ((EVENTS, TIMELINES, {"where": {"group": "z"}}), "/events", "no timelines"),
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
