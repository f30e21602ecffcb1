"""A free-operant trial, simulated: does pressing a key light the lamp, which also lights by itself?

Someone presses 60 times in two minutes. A press works three times in four, at once or after exactly two seconds, and
the log is kept to a tenth of a second. Run it with `python free_operant.py`.
"""

import causaltime as ct

CLOCK = 0.1
SPACE = ct.Graphs(causes=["key"], effects=["lamp"])


def device(delay, strength=0.75):
    return ct.Model(delay=ct.Fixed(delay), strength=strength, background=ct.Poisson(rate=0.1))


def trial(model):
    presses = ct.Placement({"key": 60})
    made = ct.simulate(
        [("key", "lamp")], model, ct.Timeline(end=120), random_interventions=presses, resolution=CLOCK, seed=1
    )
    return made.timelines[0]


def judge(timeline, delay):
    """The observer expects this delay, and learns the strength and the background's rate."""
    return ct.posterior(timeline, SPACE, ct.Model(delay=ct.Fixed(delay), background=ct.Poisson()), resolution=CLOCK)


def main():
    conditions = {
        "no delay": (device(0), 0),
        "2 s, expected": (device(2), 2),
        "2 s, unexpected": (device(2), 0),
        "key disconnected": (device(0, strength=0), 0),
    }
    answers = {name: judge(trial(model), expected) for name, (model, expected) in conditions.items()}
    print(f"{'condition':18}{'P(link)':>8}{'log odds':>10}{'strength':>10}")
    for name, answer in answers.items():
        (link,) = answer.links
        strength = next(each.mean for each in answer.parameters if each.parameter == "strength")
        print(f"{name:18}{link.generative:8.2f}{link.log_odds:10.1f}{strength:10.2f}")
    return answers


if __name__ == "__main__":
    main()
