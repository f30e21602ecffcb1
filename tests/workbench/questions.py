MODEL = {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": {"mean": 8}}


def question(cause="A", effect="B", **changes):
    return {
        "timelines": [{"end": 20, "interventions": {cause: [2, 9]}, "events": {effect: [3.4, 10.6, 16]}}],
        "hypotheses": {"causes": [cause], "effects": [effect]},
        "model": MODEL,
        **changes,
    }
