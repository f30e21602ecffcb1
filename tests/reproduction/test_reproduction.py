"""The script, with its own service, on made-up studies whose figures can be worked out by hand."""

import itertools
import math
import subprocess
import sys

from tests.servers import ROOT, environment

EVENTS = "timeline,node,time,kind"
GRAPHS = {"chain": "A>B B>C", "loop": "A>B B>A"}


def write(folder, **tables):
    folder.mkdir()
    for name, lines in tables.items():
        (folder / f"{name}.csv").write_text("\n".join(lines))


def write_active(folder):
    """Four people, who all draw the true graph, from evidence that leaves no doubt of it."""
    firings = {"chain": ["ABC", "BC", "C", "ABC"], "loop": ["ABAB", "C", "C", "BABA"]}
    events, timelines = [EVENTS], ["timeline,end,experiment,participant,device,nodes,delays,truth,judgment"]
    for person, delays in enumerate(["reliable", "unreliable"] * 2):
        for device, graph in GRAPHS.items():
            trial = f"{person}-{device}"
            timelines.append(f"{trial},100,1,p{person},{device},3,{delays},{graph},{graph}")
            for probe, nodes in enumerate(firings[device] * 2):
                for step, node in enumerate(nodes):
                    events.append(f"{trial},{node},{1 + 12 * probe + 1.5 * step},{'event' if step else 'intervention'}")
    # In the second experiment, two people each act in two of a trial's six seconds.
    for person, (device, graph) in itertools.product((4, 5), GRAPHS.items()):
        trial = f"{person}-{device}"
        timelines.append(f"{trial},6,2,p{person},{device},3,reliable,{graph},{graph}")
        events += [f"{trial},A,0.4,intervention", f"{trial},B,1.9,event", f"{trial},C,{person}.5,intervention"]
    write(folder, events=events, timelines=timelines)


def write_chain_fork(folder):
    """C keeps time with B, with both or with A, and the ratings for a chain fall in that order."""
    events, timelines = [EVENTS], ["timeline,end,stimulus"]
    for stimulus, share in {"chain": 1, "between": 0.5, "fork": 0}.items():
        for episode, b in enumerate([0.3, 0.7, 0.9, 1.3, 0.5, 1.1]):
            name, c = f"{stimulus}{episode}", 1.6 + share * (b - 0.8) + 0.01 * episode
            timelines.append(f"{name},3,{stimulus}")
            events += [f"{name},A,0,intervention", f"{name},B,{b},event", f"{name},C,{c},event"]
    human = ["stimulus,mean_chain_percent", "fork,20", "chain,80", "between,55"]
    write(folder, events=events, timelines=timelines, human=human)


def ours_by_figure(table):
    rows = [line.strip("| ").split(" | ") for line in table.strip().splitlines()[4:]]
    return {figure: ours for figure, _, ours in rows}


def test_made_up_studies_give_their_known_figures(tmp_path):
    write_active(tmp_path / "active")
    write_chain_fork(tmp_path / "chain_fork")
    command = [sys.executable, "-m", "reproduction", tmp_path, "--only", "active", "--only", "chain_fork"]
    command += ["--only", "choices", "--experiment", "2", "--learners", "2"]
    settings = environment(live_processes=1, bulk_processes=1)
    run = subprocess.run(command, cwd=ROOT, env=settings, capture_output=True, encoding="utf-8", timeout=600)
    assert run.returncode == 0, run.stderr

    accuracies, fits, people, _, chain_fork, choices, *_, learners = map(ours_by_figure, run.stdout.split("### ")[1:])
    assert set(accuracies) == {"reliable", "unreliable", "acyclic", "cyclic"}
    assert all(float(figure.split()[0]) > 95 for figure in accuracies.values())
    guessing = 8 * 3 * math.log(1 / 4)  # Trials, pairs of nodes, and verdicts on a pair.
    assert fits["Random"] == f"{guessing:.0f} / {-2 * guessing:.0f}"
    # A perfect fit leaves the BIC its penalty, log 24. Cross-validation allows for half a slip.
    assert fits["IO"].startswith("-1 / 3 /")
    assert people["Random"] == "0 (0)"
    assert people["IO"].endswith("(4)")
    assert chain_fork["Event"].endswith("/ 1.00")

    # Each of 24 windows offers waiting, and activating or blocking three nodes. People waited in two of every three.
    assert choices["random, BIC"] == f"{2 * 24 * math.log(7):.0f}"
    assert choices["baseline"].endswith(f"/ {1 / math.log(2 * 6):.2f}")
    assert "activations: acyclic, cyclic" in learners
