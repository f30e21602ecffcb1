"""Small requests that are meant to be valid, with values from the far ends of what is permitted."""

import random
from itertools import permutations


def extreme_request(seed):
    """The name of an operation, and its body."""
    draw = Draw(seed)
    operation = draw.choice(["posterior"] * 8 + ["simulate", "interventions"])
    return operation, getattr(draw, operation)()


class Draw(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        # Half are tame in most of their values, so that a single wild one is not hidden by another's refusal.
        self.wildness = self.choice([0.1, 0.5])
        self.unit = self.either(1.0, 1e-40, 1e-9, 1e3, 1e12, 1e40)
        stem = "n" * self.either(1, 1, 1, 990)
        self.nodes = [f"{stem}{index}" for index in range(self.either(self.randint(2, 4), 5, 7, 10, 16, 64))]
        self.vagueness = self.choice([0, 0, 0.3])

    def either(self, tame, *wild):
        return self.choice(wild) if self.random() < self.wildness else tame

    def some(self, chance=0.5, **fields):
        return {name: value for name, value in fields.items() if self.random() < chance}

    def duration(self):
        return min(1e50, max(1e-50, self.unit * self.either(self.uniform(0.5, 3), 1e-60, 1e-9, 1e-3, 1e3, 1e9, 1e60)))

    def chance(self):
        if self.random() < self.vagueness:
            return self.either({"uniform": [0, 1]}, {"log_uniform": [1e-50, 1]}, {"uniform": [1 - 1e-15, 1]})
        return self.either(0.8, 0, 1e-50, 1e-9, 1 - 1e-16, 1, 1)

    def vague(self, number):
        if self.random() >= self.vagueness:
            return number
        wide, narrow = {"log_uniform": [1e-50, 1e50]}, {"uniform": [number * (1 - 1e-12), number]}
        skewed = {"gamma": {"mean": number, "sd": number * self.choice([1e-3, 1, 30])}}
        return self.either({"uniform": [0, number]}, wide, narrow, skewed)

    def law(self, least_shape=1e-3):
        shape = self.either(self.uniform(2, 30), least_shape, max(least_shape, 0.3), 1, 1e4, 1e8)
        spread = {"dispersion": {"uniform": [0, 1]}} if self.random() < self.vagueness else {"shape": shape}
        return {"mean": self.vague(self.duration()), **spread}

    def model(self, scheme):
        model = {"delay": self.law(), "strength": self.chance()}
        poisson = {"mean": self.vague(self.duration())}
        model["background"] = self.choice(["none", poisson, poisson, self.law(least_shape=1)])
        model["prevention"] = self.law() | self.some(0.3, strength=self.chance())
        if scheme == "rate":
            model["strength"] = self.either(model["strength"], 5, 1e50)
        return model | self.some(0.15, sharing="per_link") | self.some(0.05, once=True)

    def times(self, start, end):
        count = self.either(self.randint(0, 5), 0, 1, 25, 60) if len(self.nodes) < 8 else self.randint(0, 3)
        middle = self.uniform(start, end)
        spread = [self.uniform(start, end) for _ in range(count)]
        crowded = [min(end, middle + (end - start) * 1e-13 * index) for index in range(count)]
        return self.either(spread, crowded, [middle] * count, [start, end][:count])

    def timeline(self, causes, effects, blocks=True):
        start = self.either(0, -5 * self.unit, 1.7e9 * self.unit)
        end = start + self.unit * self.either(20, 1e-6, 1e4, 1e9)
        timeline = {"start": start, "end": end, "events": {node: self.times(start, end) for node in effects}}
        timeline["interventions"] = {node: self.times(start, end) for node in causes if self.random() < 0.8}
        if blocks and self.random() < 0.15:
            node = self.choice(self.nodes)
            timeline["blocks"] = {node: [[max(timeline["events"].get(node, []), default=start), end]]}
        return timeline

    def links(self, relations):
        pairs = list(permutations(self.nodes[:8], 2))
        chosen = self.sample(pairs, self.either(min(3, len(pairs)), 0, len(pairs)))
        return [{"cause": cause, "effect": effect, "relation": self.choice(relations)} for cause, effect in chosen]

    def question(self, scheme):
        relations = self.choice([["generative"], ["generative", "preventative"]])
        form = "causes" if scheme == "summary" else self.choice(["nodes", "nodes", "causes", "structures"])
        causes, effects = (self.nodes[:-1], self.nodes[-1:]) if form == "causes" else (self.nodes, self.nodes)
        options = {"tolerance": self.either(0.02, 1e-6, 1e3), "top": self.either(8, 1, 100_000)}
        if form == "structures":
            hypotheses = {"structures": [{"links": self.links(relations)}]}
            named = {link[end] for link in hypotheses["structures"][0]["links"] for end in ("cause", "effect")}
            options["ignore"] = sorted(set(self.nodes) - named)
        else:
            hypotheses = {"nodes": self.nodes} if form == "nodes" else {"causes": causes, "effects": effects}
            hypotheses |= {"relations": relations} | self.some(
                0.2, acyclic=True, link_prior=self.either(0.3, 0, 1e-50, 1)
            )
            hypotheses |= self.some(0.9 if len(self.nodes) > 10 else 0.2, max_parents=self.choice([0, 1, 2, 2, 3]))
        timelines = [self.timeline(causes, effects, scheme != "summary") for _ in range(self.choice([1, 1, 1, 3]))]
        return {"timelines": timelines, "hypotheses": hypotheses, "model": self.model(scheme), "options": options}

    def posterior(self):
        scheme = self.choice(["event", "event", "event", "rate", "rate", "summary"])
        body = self.question(scheme) | {"scheme": scheme}
        first, options = body["timelines"][0], body["options"]
        options |= self.some(0.15, pairs=True)
        if len(body["timelines"]) == 1:
            options |= self.some(0.2, at=self.choice(["events", self.times(first["start"], first["end"])]))
        if scheme == "event":
            options |= self.some(0.2, attribution=True)
        elif scheme == "summary":
            options |= self.some(window=self.duration(), simulations=self.either(1000, 100, 10_000_000))
        elif self.random() < 0.4:
            options["bin_width"] = (first["end"] - first["start"]) / self.either(20, 1, 1e4, 1e7)
            options |= self.some(0.2, lag=self.choice(["start", "middle", "end"]))
            options |= self.some(0.1, extrapolate=self.either(3, 10_000))
        return body

    def simulate(self):
        links = self.links(["generative"] * 3 + ["preventative"])
        timeline = self.timeline(sorted({link["cause"] for link in links}), [], blocks=False)
        body = {"structure": {"links": links}, "model": self.model("event"), "timeline": timeline}
        return body | {"count": self.either(2, 1, 1000, 100_000), "options": {"seed": self.either(1, 2**63 - 1)}}

    def interventions(self):
        body = self.question("event")
        last, horizon = body["timelines"][-1], self.duration()
        plan = {"trial_end": last["end"] + horizon * self.either(3, 1, 1e9), "horizon": horizon}
        plan |= {"step": horizon / self.either(4, 1, 100, 1e6), "futures": self.either(16, 2, 512, 100_000)}
        plan |= self.some(0.3, actions=["activate", "block"], temperature=self.either(1, 1e-50, 1e50))
        plan |= self.some(0.3, cost={"weight": self.either(0.01, 0, 1e50), self.choice(["exponent", "base"]): 2})
        return body | {"plan": plan}
