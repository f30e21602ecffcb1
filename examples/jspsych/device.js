// A jsPsych plugin: two switches and a lamp, which also flashes by itself. It records a causaltime timeline, in ms.

export const SWITCHES = ["left", "right"];
export const MODEL = { delay: { mean: 1000, shape: 16 }, strength: 0.9, background: { mean: 8000 } };

const { ParameterType } = jsPsychModule;
const exponential = (mean) => -mean * Math.log(1 - Math.random());
/** For a whole-numbered shape. */
const gamma = ({ mean, shape }) =>
  Array.from({ length: shape }, () => exponential(mean / shape)).reduce((sum, part) => sum + part);

export class Device {
  static info = {
    name: "device",
    version: "1.0.0",
    parameters: { connected: { type: ParameterType.STRING }, duration: { type: ParameterType.INT, default: 15000 } },
    data: { connected: { type: ParameterType.STRING }, episode: { type: ParameterType.OBJECT } },
  };

  constructor(jsPsych) {
    this.jsPsych = jsPsych;
  }

  trial(display, { connected, duration }) {
    display.innerHTML = `<div id="lamp"></div>${SWITCHES.map((name) => `<button class="jspsych-btn">${name}</button>`).join("")}`;
    const lamp = display.querySelector("#lamp");
    const later = (action, delay) => this.jsPsych.pluginAPI.setTimeout(action, delay);
    // The clock runs from page load, so `start` is needed. Record when things happened, not when they were due.
    const episode = { start: performance.now(), interventions: { left: [], right: [] }, events: { lamp: [] } };
    const flash = () => {
      episode.events.lamp.push(performance.now());
      lamp.classList.add("lit");
      later(() => lamp.classList.remove("lit"), 200);
    };
    const flashByItself = () => later(() => [flash(), flashByItself()], exponential(MODEL.background.mean));
    flashByItself();
    for (const button of display.querySelectorAll("button")) {
      button.addEventListener("click", () => {
        episode.interventions[button.textContent].push(performance.now());
        if (button.textContent === connected && Math.random() < MODEL.strength) later(flash, gamma(MODEL.delay));
      });
    }
    later(() => this.jsPsych.finishTrial({ connected, episode: { ...episode, end: performance.now() } }), duration);
  }
}
