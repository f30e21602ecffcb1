"""A chain against a fork, simulated, with a delay of its own for each link.

A switch starts a fan after about 1 s, and a bell rings after about 3 s. In the chain the fan rings the bell; in the
fork the switch does. Order and mean times are the same in both, so only this tells them apart: in the chain, a late fan
makes a late bell. Run it with `python chain_or_fork.py`.
"""

import causaltime as ct

CHAIN = ct.Structure([("switch", "fan"), ("fan", "bell")], name="chain")
FORK = ct.Structure([("switch", "fan"), ("switch", "bell")], name="fork")

# An entry applies in whichever structure has its link. The fork's slow link has the mean and spread of the whole chain.
MODEL = ct.Model(
    delay=ct.Gamma(mean=1, sd=0.4),
    strength=1,
    background="none",
    links=[
        ct.LinkModel("fan", "bell", delay=ct.Gamma(mean=2, sd=0.3)),
        ct.LinkModel("switch", "bell", delay=ct.Gamma(mean=3, sd=0.5)),
    ],
)


def main():
    clip, answers = ct.Timeline(end=8, interventions={"switch": [0]}), {}
    print(f"{'truth':8}{'clips':>6}{'P(chain)':>10}")
    for truth in (CHAIN, FORK):
        clips = ct.simulate(truth, MODEL, clip, count=12, seed=1).timelines
        for seen in (1, 4, 12):
            answer = answers[truth.name, seen] = ct.posterior(clips[:seen], ct.StructureList([CHAIN, FORK]), MODEL)
            chain = next(each for each in answer.structures if each.name == "chain")
            print(f"{truth.name:8}{seen:6}{chain.probability:10.3f}")
    return answers


if __name__ == "__main__":
    main()
