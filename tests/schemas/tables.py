"""Reading tables that are given as text."""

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
    return read_batch(request, table, logs, timelines and upload("timelines", timelines))


def timelines_of(batch):
    return {item.id: spelled(batch.request(item))["timelines"] for item in batch.items}


def only(events, **table):
    """The one timeline in a file, which ends at 20 unless `table` says otherwise."""
    ((timeline,),) = timelines_of(read(events, None, _with_end(table))).values()
    return timeline


def trials(events, **table):
    """The events of each timeline."""
    return {name: each.get("events") for name, (each,) in timelines_of(read(events, None, _with_end(table))).items()}


def refusal(events, **table):
    return first_fault(read, events, None, _with_end(table))[1]


def _with_end(table):
    return {key: value for key, value in ({"end": 20} | table).items() if key != "end" or value is not None}
