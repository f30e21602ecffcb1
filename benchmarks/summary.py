"""The summary scheme's tables, the timelines scored by them, and the simulator behind both."""

from benchmarks.devices import median_ms, question_of, simulated
from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from causaltime.schemes.summary.designs import designs
from causaltime.schemes.summary.tables import build_table

HYPOTHESES = {"causes": ["A", "B"], "effects": ["E"], "relations": ["generative", "preventative"]}
MODEL = {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 1, "prevention": {"mean": 3, "sd": 0.5}}
MODELS = {
    "regular background": MODEL | {"background": {"mean": 5, "sd": 0.5}},
    "Poisson background": MODEL | {"background": {"mean": 5}},
}


def trials(count):
    placed = {"counts": {"A": 3, "B": 3}}
    links, timeline = ["AE", ("B", "E", "preventative")], {"end": 20, "events": {"E": [0]}}
    model = MODELS["regular background"]
    return simulated(links, model, 20, 1, count=count, timeline=timeline, random_interventions=placed)


def main():
    timelines = trials(500)
    for name, model in (MODELS | {"no model": {}}).items():
        (design,) = designs(question_of(timelines[:1], HYPOTHESES, model, "summary"))
        span = median_ms(lambda design=design: build_table(design, Meter()))
        print(f"a table of 90,000 episodes, {name}: {span:.0f} ms" + (" (target 100 or less)" if model else ""))
    questions = [question_of([each], HYPOTHESES, MODELS["regular background"], "summary") for each in timelines]
    span = median_ms(lambda: [posterior(question, Meter()) for question in questions]) / len(questions)
    print(f"then the posterior of one timeline: {span:.2f} ms (target under 0.5)")
    print(f"simulating 10,000 such timelines as stimuli: {median_ms(lambda: trials(10_000), 3):.0f} ms")
