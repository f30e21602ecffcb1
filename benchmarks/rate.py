"""The rate scheme on long recordings, beside one maximum-likelihood fit by `tick` (pip install tick numpydoc six)."""

from importlib.util import find_spec

from benchmarks.devices import median_ms, posterior_ms, question_of, simulated

NODES = list("ABCDE")
LINKS = ["AB", "BC", "CA", "CD", "AE", "DE"]
STRENGTH, BACKGROUND = 0.4, 0.3
EVENTS_A_SECOND = 2.71
BOTH = {"nodes": NODES, "relations": ["generative", "preventative"]}
PREVENTION = {"mean": 2, "shape": 4, "strength": 0.5}


def recording(events, mean, shape):
    model = {"delay": {"mean": mean, "shape": shape}, "strength": STRENGTH, "background": {"rate": BACKGROUND}}
    return simulated(LINKS, model, events / EVENTS_A_SECOND, 1), model


def tick_ms(timeline):
    from tick.hawkes import HawkesExpKern

    def fit():
        learner = HawkesExpKern(1.0, gofit="likelihood", solver="gd", step=0.1)
        learner.fit([timeline["events"][node] for node in NODES], start=0.1)

    return median_ms(fit)


def beside_tick():
    for mean, shape in ((1, 1), (10, 1), (1, 2.5), (10, 2.5)):
        timelines, model = recording(100_000, mean, shape)
        ours = posterior_ms(question_of(timelines, {"nodes": NODES}, model, "rate"))
        events = sum(map(len, timelines[0]["events"].values()))
        line = f"all 2^20 graphs, {events:,} events, delays of mean {mean} s and shape {shape}: {ours:.0f} ms"
        if find_spec("tick"):
            theirs = tick_ms(timelines[0])
            print(f"{line}; one fit by tick {theirs:.0f} ms; ratio {ours / theirs:.2f} (target 0.2 or less)")
        else:
            print(f"{line}; install tick to compare")


def growth():
    for name, mean, hypotheses, options, sizes in (
        ("delays of 1 s", 1.0, {"nodes": NODES}, {}, (10_000, 100_000, 1_000_000)),
        ("delays of 1,000 s", 1000.0, {"nodes": NODES}, {}, (10_000, 100_000, 1_000_000)),
        ("bins of 0.5 s", 1.0, {"nodes": NODES}, {"bin_width": 0.5}, (10_000, 100_000)),
        ("prevention, all 3^20 graphs", 1.0, BOTH, {}, (1_000, 10_000)),
    ):
        spans = []
        for events in sizes:
            timelines, model = recording(events, mean, 2.5)
            model["prevention"] = PREVENTION
            spans.append(posterior_ms(question_of(timelines, hypotheses, model, "rate", **options), 1))
        figures = ", ".join(f"{span:,.0f} ms for {events:,}" for span, events in zip(spans, sizes, strict=True))
        print(f"{name}: {figures} events (target: in step with the events)")


def prevention():
    timelines, model = recording(10_000, 1.0, 2.5)
    model["prevention"] = PREVENTION
    plain, both = (posterior_ms(question_of(timelines, each, model, "rate")) for each in ({"nodes": NODES}, BOTH))
    print(f"10,000 events with prevention: {both:.0f} ms, {both / plain:.0f} times as long as without (target 25)")


def main():
    beside_tick()
    growth()
    prevention()
