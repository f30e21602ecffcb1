"""Appendix B.2: simulated learners probe the experiment's devices, choosing and judging by the fitted models."""

import heapq
import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import sem

from reproduction import active
from reproduction.agreement import chosen
from reproduction.client import Client, Json
from reproduction.figures import Table
from reproduction.studies import read_rows

ACTIVATIONS = 6
_FUTURES = 128
"""The noise that so few leave is small beside the fitted temperature."""

CLAIMS = [
    ("activations", "acyclic", "cyclic", "more in acyclic"),
    ("activations", "4 nodes", "3 nodes", "more with 4 nodes"),
    ("seconds between activations", "acyclic", "cyclic", "longer in cyclic"),
    ("blocks", "acyclic", "cyclic", "more in cyclic"),
    ("accuracy, %", "acyclic", "cyclic", "higher in acyclic"),
    ("accuracy, %", "unlinked", "acyclic", "no higher in unlinked, unlike people's"),
]


def plan_for(experiment: str) -> Json:
    actions = ["activate"] if experiment == "1" else ["activate", "block"]
    return {"horizon": 6, "step": 1, "act_after": 0.5, "actions": actions, "most_activations": ACTIVATIONS}


class Device:
    """One trial of the experiment, played second by second."""

    def __init__(self, trial: Json, rng: np.random.Generator) -> None:
        self.trial, self._rng = trial, rng
        self.request = active.VARY["nodes"][trial["nodes"]] | active.VARY["delays"][trial["delays"]]
        self.log: list[Json] = []
        self._due: list[tuple[float, str, str]] = []
        self._blocked: set[str] = set()

    def act(self, time: float, action: str, node: str) -> None:
        heapq.heappush(self._due, (time, node, "intervention" if action == "activate" else action))

    def run_until(self, end: float) -> None:
        delay, strength = self.request["model"]["delay"], active.MODELS["Event"]["model"]["strength"]
        while self._due and self._due[0][0] <= end:
            time, node, kind = heapq.heappop(self._due)
            if kind == "event" and node in self._blocked:
                continue
            self.log.append({"node": node, "time": time, "kind": kind})
            if kind in ("block", "unblock"):
                self._blocked ^= {node}
                continue
            for cause, effect in (link.split(">") for link in self.trial["truth"].split()):
                if cause == node and self._rng.random() < strength:
                    lag = self._rng.gamma(delay["shape"], delay["mean"] / delay["shape"])
                    heapq.heappush(self._due, (time + lag, effect, "event"))

    def item(self, name: int, now: float) -> Json:
        """The question as it stands."""
        timeline: Json = {field: defaultdict(list) for field in ("events", "interventions", "blocks")}
        for row in self.log:
            if row["kind"] == "block":
                timeline["blocks"][row["node"]].append([row["time"], now])
            elif row["kind"] == "unblock":
                timeline["blocks"][row["node"]][-1][1] = row["time"]
            else:
                timeline[f"{row['kind']}s"][row["node"]].append(row["time"])
        return {"id": str(name), "timelines": [{"start": 0, "end": now, **timeline}], **self.request}


def reproduce(client: Client, folder: Path, experiment: str, plan: Json, learners: int) -> Table:
    """`learners` meet every device in each condition of delays."""
    trials, rng = read_rows(folder / "timelines.csv", experiment=experiment), np.random.default_rng(0)
    kinds = {(trial["device"], trial["delays"]): trial for trial in trials}
    devices, end = [Device(trial, rng) for trial in kinds.values() for _ in range(learners)], float(trials[0]["end"])
    _play(client, devices, plan | {"trial_end": end, "futures": _FUTURES}, rng)
    seen = client.score(active.MODELS["Event"], [device.item(name, end) for name, device in enumerate(devices)]).results
    noise, simulated = active.judgment_noise(client, folder, experiment), []
    for name, device in enumerate(devices):
        temperature = (noise["temperature"] or 0) + (noise["density_slope"] or 0) * active.density(device.log, end)
        pairs = seen[str(name)]["pairs"]
        chances = chosen([[pair[way] for way in active.WAYS] for pair in pairs], {"temperature": temperature})
        truth = [active.WAYS.index(active.way_in(device.trial["truth"], pair)) for pair in pairs]
        simulated.append(_measures(device.trial, device.log, chances[range(len(pairs)), truth].tolist()))
    logs, people = active.logs(folder), []
    for trial in trials:
        pairs = [{"first": a, "second": b} for a, b in itertools.combinations("ABCD"[: int(trial["nodes"])], 2)]
        right = [active.way_in(trial["judgment"], pair) == active.way_in(trial["truth"], pair) for pair in pairs]
        people.append(_measures(trial, logs[trial["timeline"]], right))
    rows = [
        (f"{measure}: {first}, {second}", f"{claim}. People: {theirs}", ours)
        for measure, first, second, claim in CLAIMS
        if (ours := _contrast(simulated, measure, first, second))
        and (theirs := _contrast(people, measure, first, second))
    ]
    return Table(f"Appendix B.2, Experiment {experiment}: simulated learners' means ± SE", rows)


def _play(client: Client, devices: list[Device], plan: Json, rng: np.random.Generator) -> None:
    """A batch for each second. As in the fits, a learner with no activations left makes no more choices."""
    defaults = {"model": active.MODELS["Event"]["model"], "plan": plan}
    for now in range(int(plan["trial_end"])):
        items = [
            device.item(name, now) | {"options": {"seed": now}}
            for name, device in enumerate(devices)
            if len(active.activations(device.log)) < ACTIVATIONS
        ]
        for name, result in client.score(defaults, items, operation="interventions").results.items() if items else ():
            actions: list[Json] = result["actions"]
            choice = actions[int(rng.choice(len(actions), p=[action["probability"] for action in actions]))]
            if choice["node"]:
                devices[int(name)].act(now + rng.random(), choice["action"], choice["node"])
        for device in devices:
            device.run_until(now + 1)


def _measures(trial: Json, log: list[Json], accuracy: list) -> Json:
    times = active.activations(log)
    return {
        "groups": (active.loops(trial["truth"]) if trial["truth"] else "unlinked", f"{trial['nodes']} nodes"),
        "activations": len(times),
        "seconds between activations": np.diff(times).mean() if len(times) > 1 else None,
        "blocks": sum(row["kind"] == "block" for row in log),
        "accuracy, %": 100 * np.mean(accuracy),
    }


def _contrast(trials: list[Json], measure: str, *groups: str) -> str:
    """Empty where the experiment has no such trials, or no such action."""
    samples = [
        [each[measure] for each in trials if group in each["groups"] and each[measure] is not None] for group in groups
    ]
    if min(map(len, samples)) < 2 or not any(map(any, samples)):
        return ""
    return ", ".join(f"{np.mean(sample):.2f} ± {sem(sample):.2f}" for sample in samples)
