"""The library as its users meet it."""

import io
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import causaltime as ct
from tests.schemes.asking import ask

matplotlib.use("agg")

TRIAL = ct.Timeline(end=12, interventions={"switch": [1, 6]}, events={"lamp": [2.4, 7.7]})
MODEL = ct.Model(delay=ct.Gamma(mean=1.5, sd=0.5), strength=0.9, background=ct.Poisson(rate=0.05))
GRAPHS = ct.Graphs(["switch", "lamp"])


def test_it_answers_as_the_service_does_and_its_settings_ask_the_same_again():
    model = ct.Model(
        ct.Uniform(1, 2),
        0.9,
        ct.Gamma(9, 3),
        links=[ct.LinkModel("lamp", "switch", ct.Fixed(1), 0.5)],
        nodes=[ct.NodeModel("switch", ct.Exponential(7))],
    )
    answer = ct.posterior([TRIAL], GRAPHS, model, resolution=0.1)
    served = ask(
        answer.settings | {"timelines": {"end": 12, "interventions": TRIAL.interventions, "events": TRIAL.events}}
    )
    assert [vars(link) for link in answer.links] == served["links"] and answer.settings == served["settings"]
    assert answer.settings["model"]["nodes"][0]["background"] == {"law": "poisson", "mean": 7}


def test_times_may_come_in_any_order_and_any_sequence():
    shuffled = ct.Timeline(12, events={"lamp": np.array([7.7, 2.4])}, interventions={"switch": pd.Series([6, 1])})
    assert ct.posterior(shuffled, GRAPHS, MODEL).log_evidence == ct.posterior([TRIAL], GRAPHS, MODEL).log_evidence


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ct.posterior(TRIAL, GRAPHS, MODEL, scheme="Rate"), "^scheme: Give one of"),
        (lambda: ct.posterior(TRIAL, GRAPHS, MODEL, sede=1), "^sede: Unknown field. Did you mean 'seed'"),
        (lambda: ct.posterior(TRIAL, GRAPHS, MODEL, bin_width=1), "^options.bin_width: Only the rate"),
        (lambda: ct.posterior(TRIAL, ["switch", "lamp"], MODEL), "^hypotheses: Give Graphs"),
        (lambda: ct.posterior([{"end": 3}], GRAPHS, MODEL), r"^timelines\[0\]: Give a Timeline"),
        (lambda: ct.posterior(TRIAL, ct.Graphs(["switch", "Lamp"]), MODEL), r"^timelines\[0\].events.lamp"),
        (lambda: ct.posterior(TRIAL, GRAPHS, ct.Model(MODEL.delay, 9, "none")), "^model.strength: This is a chance"),
        (lambda: ct.Timeline(5, events={"E": [1, np.nan]}), r"^events.E\[1\]"),
        (lambda: ct.Timeline(5, events={"E": [6]}), "^events.E: 6 lies outside"),
        (lambda: ct.Timeline(5, events=[1, 2]), "^events: Give a mapping"),
        (lambda: ct.Gamma(-1, 1), "^mean: Give a number above 0"),
        (lambda: ct.Uniform(2, 1), "^high"),
        (lambda: ct.Model(delay=1.5), "^delay: Give a law"),
        (lambda: ct.Model(background=ct.Uniform(1, 2)), "^background"),
        (lambda: ct.Graphs(["A", "A"]), r"^nodes\[1\]"),
        (lambda: ct.Plan(45, 0, 1), "^horizon"),
        (lambda: ct.simulate([("A", "B")], MODEL, ct.Timeline(5), count=0), "^count"),
        (
            lambda: ct.fit([{"model": "m", "trial": 1, "choice": "a", "probability": 2}], []),
            r"^predictions\[0\].probability",
        ),
        (lambda: ct.posterior(pd.DataFrame({"node": ["lamp"], "time": [1]}), GRAPHS, MODEL), "no `end`"),
    ],
)
def test_bad_input_names_its_field(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_simulated_timelines_become_a_data_frame_that_scores_the_same():
    start = ct.Timeline(20, 2, interventions={"switch": [3, 9]}, blocks={"lamp": [[10, 12]]})
    made = ct.simulate([("switch", "lamp")], MODEL, start, count=5, seed=1)
    frame = pd.read_csv(io.StringIO(made.to_frame().to_csv()))
    assert ct.posterior(frame, GRAPHS, MODEL).log_evidence == pytest.approx(
        ct.posterior(made.timelines, GRAPHS, MODEL).log_evidence
    )


def test_answers_print_and_become_frames_and_plots():
    odd = "<b>$\\oops$"
    trial = ct.Timeline(12, events={odd: [2.4, 7.7]}, interventions={"_switch": [1, 6]}, blocks={odd: [9, 10]})
    answer = ct.posterior(trial, ct.Graphs(["_switch", odd], self_links=True), MODEL, at=[3, 12])
    assert f"_switch->{odd}" in repr(answer) and "<b>" not in answer._repr_html_()
    assert answer.to_frame().generative.tolist() == [link.generative for link in answer.links]
    assert answer.to_frame("trajectory").groupby("time").size().to_dict() == {3: 4, 12: 4}
    graph, belief, timeline = answer.plot_graph(), answer.plot_belief(), ct.plot_timeline(trial)
    for axes in (graph, belief, timeline):
        axes.figure.savefig(io.BytesIO())
    assert odd in [text.get_text() for text in graph.texts] and len(belief.get_legend().texts) == 4


def test_fits_take_data_frames():
    predictions = pd.DataFrame(
        [("ideal", trial, *each) for trial in range(12) for each in (("x", 0.9), ("y", 0.1))],
        columns=["model", "trial", "choice", "probability"],
    )
    judgments = pd.DataFrame({"participant": "p", "trial": range(12), "choice": ["x"] * 11 + ["y"]})
    fits = ct.fit(predictions, judgments)
    assert fits.to_frame("participants").query("best_by_cv").model.tolist() == ["ideal"]
    assert fits.models[1].temperature == pytest.approx(0.8 / np.log(11))


def test_long_work_can_show_a_bar(capsys):
    ct.posterior(TRIAL, GRAPHS, MODEL, progress=True)
    assert "100%" in capsys.readouterr().err


GUEST = """
import sys, causaltime as ct
assert "numba" not in sys.modules and "pandas" not in sys.modules
import numba, numpy as np
seed, draw = numba.njit(lambda: np.random.seed(1)), numba.njit(lambda: np.random.random())
folder = numba.config.CACHE_DIR
seed(); expected = draw(); seed()
model = ct.Model(ct.Gamma(1.5, 0.5), 0.9, ct.Poisson(rate=0.05), ct.Prevention(ct.Gamma(2, 1)))
ct.posterior(ct.Timeline(9, 0, {"B": [5]}, {"A": [1]}), ct.Graphs(["A", "B"], relations="preventative"), model)
assert (draw(), numba.config.CACHE_DIR) == (expected, folder)
assert not {"schemas", "workers", "service", "marshmallow"} & sys.modules.keys()
"""


def test_it_is_a_good_guest_in_a_folder_with_modules_of_the_same_names(tmp_path):
    for name in ("schemas", "workers", "service"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the lab has its own')")
    subprocess.run([sys.executable, "-c", GUEST], cwd=tmp_path, check=True)
    request = Path(__file__).parents[2] / "examples/requests/prevention.json"
    (tmp_path / "batch.json").write_text(f'{{"defaults": {request.read_text()}, "items": [{{"id": 1}}, {{"id": 2}}]}}')
    command = [Path(sys.executable).with_name("causaltime"), "score", "batch.json", "--format", "jsonl"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout.count(b'"log_evidence"') == 2
