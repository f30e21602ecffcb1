"""The PsychoPy example against a real server. PsychoPy needs a display, so stand-ins take its place."""

import importlib
import sys
import threading
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tests.clients.lab import EXAMPLES, SECRET_KEY


@pytest.fixture
def trial(monkeypatch):
    """The example, at 50 frames a second of make-believe time, with a key press every two seconds."""
    window = Mock()
    psychopy = SimpleNamespace(
        core=Mock(Clock=lambda: Mock(getTime=lambda: window.flip.call_count / 50)),
        event=Mock(getKeys=lambda keys: keys if window.flip.call_count % 100 == 50 else []),
        visual=Mock(),
    )
    monkeypatch.setitem(sys.modules, "psychopy", psychopy)
    monkeypatch.syspath_prepend(EXAMPLES / "python")
    monkeypatch.delitem(sys.modules, "psychopy_trial", raising=False)
    example = importlib.import_module("psychopy_trial")
    monkeypatch.setattr(example, "random", example.random.Random(1))
    return example, window


def test_frames_go_on_while_the_verdict_is_fetched(trial, lab):
    example, window = trial
    timeline = example.probe(window, connected=True)
    assert timeline["interventions"] == {"switch": [1, 3, 5, 7, 9, 11, 13]}

    # The reply is held back until a frame has been drawn, which a call on the frame loop would never allow.
    service, drawn = example.Causaltime(lab.url, SECRET_KEY), threading.Event()
    window.flip.side_effect = drawn.set
    service.session.hooks["response"].append(lambda *_, **__: None if drawn.wait(30) else pytest.fail("no frame"))
    text = example.feedback(window, service, timeline)
    [link] = lab.post("/v1/posterior", {"timelines": [timeline], **example.QUESTION}).json()["result"]["links"]
    assert link["generative"] > 0.9 and f"is {link['generative']:.0%} sure" in text


def test_the_session_survives_a_refusal(trial, lab):
    example, window = trial
    assert "no feedback" in example.feedback(window, example.Causaltime(lab.url, "wrong"), {"end": 1})
