"""Small requests whose answers are known in closed form."""

import itertools
import math

_fresh = itertools.count()
MODEL = {"delay": {"mean": 1, "sd": 1}, "strength": 0.8, "background": {"rate": 0.1}}
SPACE = {"causes": ["A"], "effects": ["B"]}


def timeline(lag=None):
    """A at 1, then B. Unless a lag is given, no other timeline is the same, so its answer is not cached."""
    lag = 1 + next(_fresh) / 2**20 if lag is None else lag
    return {"end": 10, "interventions": {"A": [1]}, "events": {"B": [1 + lag]}}


def question(lag=None, **fields):
    return {"timelines": [timeline(lag)], "hypotheses": SPACE, "model": MODEL, **fields}


def batch(size, **defaults):
    items = [{"id": f"item-{index}", "timelines": [timeline()]} for index in range(size)]
    return {"defaults": {"hypotheses": SPACE, "model": MODEL, **defaults}, "items": items}


def chance_of_link(asked):
    """With the link, B is either A's effect, or the background's while A's failed or is still to come."""
    import pytest  # Or every process of a faulty service would load it.

    lag = asked["timelines"][0]["events"]["B"][0] - 1
    odds = 0.8 * math.exp(-lag) / 0.1 + 0.2 + 0.8 * math.exp(-9)
    return pytest.approx(odds / (1 + odds), abs=1e-9)


def assert_right(asked, result):
    assert result["links"][0]["generative"] == chance_of_link(asked)
