// The participant probes a device, says which switch works, and is told what an ideal observer makes of the same evidence.

import { causaltime } from "./causaltime.js";
import { Device, MODEL, SWITCHES } from "./device.js";
import { service } from "./settings.js";

const jsPsych = initJsPsych({ on_finish: () => jsPsych.data.displayData("json") });
const structures = SWITCHES.map((name) => ({ name, links: [{ cause: name, effect: "lamp" }] }));
let verdict;

const instructions = {
  type: jsPsychHtmlButtonResponse,
  stimulus:
    "<p>One of two switches lights the lamp, after a short delay. The lamp also flashes by itself.</p><p>You have 15 seconds to find out which.</p>",
  choices: ["Start"],
};

const probe = {
  type: Device,
  connected: jsPsych.randomization.sampleWithoutReplacement(SWITCHES, 1)[0],
  // The call is not awaited here, so it runs while the participant decides.
  on_finish({ episode }) {
    verdict = causaltime("posterior", { timelines: [episode], hypotheses: { structures }, model: MODEL }, service).then(
      (result) => ({
        ideal: result.structures[0].name,
        probability: result.structures[0].probability,
        version: result.version,
      }),
      (error) => ({ error: error.message }), // The session goes on, and the episode can be scored later.
    );
  },
};

const judgment = {
  type: jsPsychHtmlButtonResponse,
  stimulus: "<p>Which switch lights the lamp?</p>",
  choices: SWITCHES,
  async on_finish(data) {
    Object.assign(data, { choice: SWITCHES[data.response] }, await verdict);
  },
};

const feedback = {
  type: jsPsychHtmlButtonResponse,
  stimulus() {
    const { choice, ideal, probability, error } = jsPsych.data.get().last().values()[0];
    const told = error
      ? "There is no feedback this time."
      : `An ideal observer is ${Math.round(100 * probability)}% sure that it is ${ideal}.`;
    return `<p id="verdict">You chose ${choice}. ${told}</p>`;
  },
  choices: ["Finish"],
};

jsPsych.run([instructions, probe, judgment, feedback]);
