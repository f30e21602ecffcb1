// The participant probes a device, says which switch works, and is told what an ideal observer makes of the same evidence.

import { causaltime } from "./causaltime.js";
import { Device, MODEL, SWITCHES } from "./device.js";
import { keep, participant, parts } from "./session.js";
import { service } from "./settings.js";

/** Chances closer than this are a tie, as when neither switch was pressed. */
const TIE = 1e-9;

const jsPsych = initJsPsych({ on_data_update: (data) => keep(data.part, data), on_finish: showData });
const structures = SWITCHES.map((name) => ({ name, links: [{ cause: name, effect: "lamp" }] }));
let verdict;

/** Ask once, and keep the answer with the judgment. The session goes on without it, as it can be had later. */
function askIdealObserver(episode) {
  verdict ??= causaltime("posterior", { timelines: [episode], hypotheses: { structures }, model: MODEL }, service).then(
    ({ structures: [best, other], version }) => ({
      ideal: best.probability - other.probability < TIE ? "tie" : best.name,
      probability: best.probability,
      version,
    }),
    (error) => ({ error: error.message }),
  );
  return verdict;
}

function told({ ideal, probability, error }) {
  if (error) return "There is no feedback this time.";
  if (ideal === "tie") return "An ideal observer could not tell which it is.";
  return `An ideal observer is ${Math.round(100 * probability)}% sure that it is ${ideal}.`;
}

const instructions = {
  type: jsPsychHtmlButtonResponse,
  stimulus:
    "<p>One of two switches lights the lamp, after a short delay. The lamp also flashes by itself.</p><p>You have 15 seconds to find out which.</p>",
  choices: ["Start"],
  // Chosen once, so that a reload does not change the device.
  on_finish: (data) => (data.connected = jsPsych.randomization.sampleWithoutReplacement(SWITCHES, 1)[0]),
};

const probe = {
  type: Device,
  connected: () => parts.instructions.connected,
  // A probe that a reload cuts short begins again, and the data say so.
  on_start: () => keep("instructions", { probes_begun: (parts.instructions.probes_begun ?? 0) + 1 }),
  // The call is not awaited here, so it runs while the participant decides.
  on_finish: ({ episode }) => void askIdealObserver(episode),
};

const judgment = {
  type: jsPsychHtmlButtonResponse,
  stimulus: "<p>Which switch lights the lamp?</p>",
  choices: SWITCHES,
  on_finish: (data) => (data.choice = SWITCHES[data.response]),
};

const feedback = {
  type: jsPsychHtmlButtonResponse,
  stimulus: () => `<p id="verdict">You chose ${parts.judgment.choice}. <span>Asking an ideal observer…</span></p>`,
  choices: ["Finish"],
  async on_load() {
    const words = document.querySelector("#verdict span");
    const answer = await askIdealObserver(parts.probe.episode);
    // After a reload this is asked again, and the first error must not stay beside the answer.
    keep("judgment", { error: undefined, ...answer, feedback_seen: words.isConnected });
    words.textContent = told(answer);
  },
};

function showData() {
  const text = JSON.stringify(Object.values(parts), null, 2);
  const display = jsPsych.getDisplayElement();
  display.innerHTML = '<p>Thank you. <a>Download the data</a></p><pre id="jspsych-data-display"></pre>';
  const file = { href: URL.createObjectURL(new Blob([text])), download: `${participant}.json` };
  Object.assign(display.querySelector("a"), file);
  display.querySelector("pre").textContent = text;
}

jsPsych.run(
  Object.entries({ instructions, probe, judgment, feedback }).map(([part, trial]) => ({
    timeline: [{ ...trial, data: { participant, part } }],
    conditional_function: () => !parts[part],
  })),
);
