// Asking about the request whenever it changes, and showing the answers as they come.

import { $, $$, hint, html, refill, worded } from "../dom.js";
import { clearFaults, showFaults } from "../faults.js";
import { drawBelief } from "../figures/belief.js";
import { drawGraph } from "../figures/graph.js";
import { drawSchemes } from "../figures/schemes.js";
import { drawStructures } from "../figures/structures.js";
import { capitalised } from "../format.js";
import { inquire } from "../inquiry.js";
import { SCHEMES, rolesOf, schemeOf } from "../request.js";
import { state, subscribe } from "../store.js";
import { refreshCursor } from "./editor.js";
import { redraw, view } from "./viewport.js";

const ROOTS = [$("#question"), $("#timeline-card")];
const NO_ANSWER = "No answer, as the request has a problem.";

let outcomes = {};
let asked;
let began;

/** The outcome for the chosen scheme, or for `belief`, if it has arrived. */
export const outcome = (part = schemeOf(state.request)) => outcomes[part];

const VIEWS = {
  posterior({ result, problem } = outcome()) {
    const order = rolesOf(state.request).map((node) => node.name);
    refill(
      $("#graph"),
      result ? drawGraph(result.links, order, $("#graph").clientWidth) : hint(`No answer. ${problem.faults[0].detail}`),
    );
    refill($("#structures"), result ? drawStructures(result) : hint(NO_ANSWER));
  },
  belief({ result, problem } = outcome("belief")) {
    const reason = outcome().problem
      ? NO_ANSWER
      : (problem?.faults[0].detail ?? "No time in `options.at` is on the timeline.");
    refill(
      $("#belief"),
      result?.trajectory?.length ? drawBelief(result.trajectory, $("#belief").clientWidth) : hint(reason),
    );
  },
  schemes() {
    const none = SCHEMES.every((scheme) => !outcomes[scheme]?.result);
    refill(
      $("#schemes"),
      none ? hint(NO_ANSWER) : drawSchemes(outcomes, schemeOf(state.request), $("#schemes").clientWidth),
    );
  },
};

const setBusy = (name, busy) => $$(`[data-part=${name}]`).forEach((card) => (card.ariaBusy = busy));

function draw(name) {
  VIEWS[name]();
  setBusy(name, false);
}

function showMain({ result, problem }) {
  ROOTS.concat($("header")).forEach(clearFaults);
  refill(
    $("#alerts"),
    result?.warnings.map(({ detail }) => html("p", { class: "warning" }, worded(detail))),
  );
  if (problem) showFaults(problem, ROOTS);
  draw("posterior");
}

function redrawTimeline() {
  const hadCursor = $("#timeline .transient") || $("#timeline:focus-visible");
  redraw();
  if (hadCursor) refreshCursor();
}

function onNews(part, slow) {
  if (slow) return showStatus(`${capitalised(part)}${part === "belief" ? " over time" : " scheme"}: ${slow}`, true);
  const finished = ["belief", ...SCHEMES].every((each) => outcomes[each]);
  if (part === schemeOf(state.request)) showMain(outcome());
  if (part === "event") {
    view.attributions = outcome("event").result?.attributions ?? [];
    redrawTimeline();
  }
  if (part === "belief") draw("belief");
  // The comparison is drawn once, unless a scheme is slow enough for the others to be worth seeing first.
  if (finished || performance.now() - began > 1000) draw("schemes");
  if (finished) showStatus(outcome().problem ? "The request has a problem" : "Up to date", false);
  updateDownloads();
}

function showStatus(words, slow) {
  $("#status [role=status]").textContent = words;
  $("#status progress").hidden = !slow;
  $("#elapsed").textContent = slow ? `${Math.round((performance.now() - began) / 1000)} s` : "";
  if (slow && outcome()?.result) draw("schemes");
}

function updateDownloads() {
  const tables = {
    link: outcome()?.result,
    structure: outcome()?.result,
    time: outcome("belief")?.result,
    attribution: outcome("event")?.result?.attributions,
  };
  for (const button of $$("[data-csv]")) button.disabled = !tables[button.dataset.csv];
  for (const button of $$(".answer [data-svg]")) button.disabled = !$(`[aria-busy=false] #${button.dataset.svg} svg`);
}

export function ask() {
  [asked, began] = [state.request, performance.now()];
  outcomes = inquire(asked, onNews);
  for (const name of Object.keys(VIEWS)) setBusy(name, true);
  showStatus("Working…", false);
  updateDownloads();
}

export function startAnswers() {
  subscribe(() => {
    if (state.request === asked) return;
    view.attributions = []; // They belong to the last request.
    ask();
  });
  new ResizeObserver(() => {
    if (!view.frame || view.frame.width === $("#timeline").clientWidth) return;
    requestAnimationFrame(() => {
      redrawTimeline();
      for (const name of Object.keys(VIEWS)) if ($(`[data-part=${name}]`).ariaBusy === "false") VIEWS[name]();
    });
  }).observe($("main"));
}
