// Drawing new events from a structure that the user chooses.

import { Problem, run } from "../api.js";
import { $, $$, html, refill } from "../dom.js";
import { clearFaults, onSubmit } from "../faults.js";
import { linkName, rounded } from "../format.js";
import { readTimeline, withMarks } from "../marks.js";
import { rolesOf } from "../request.js";
import { editMarks, shownTimeline, state } from "../store.js";
import { outcome } from "./answers.js";
import { typed } from "./settings.js";

const dialog = $("#simulator");
const CHOICES = { "": "·", generative: "→ causes", preventative: "⊣ prevents" };

const having = (role) =>
  rolesOf(state.request)
    .filter((node) => node[role])
    .map((node) => node.name);

/** The table starts from the structure last simulated, or else the best one. */
function open() {
  const links = state.source.truth ?? outcome()?.result?.structures[0].links ?? [];
  const picker = (cause, effect) => {
    const chosen = links.find((link) => link.cause === cause && link.effect === effect)?.relation;
    return html(
      "select",
      { "aria-label": `${cause} to ${effect}`, "data-cause": cause, "data-effect": effect },
      Object.entries(CHOICES).map(([value, words]) => html("option", { value, selected: value === chosen }, words)),
    );
  };
  refill(
    $("#truth"),
    html(
      "tr",
      {},
      html("td", {}),
      having("effect").map((effect) => html("th", { scope: "col" }, `to ${effect}`)),
    ),
    having("cause").map((cause) =>
      html(
        "tr",
        {},
        html("th", { scope: "row" }, `from ${cause}`),
        having("effect").map((effect) => html("td", {}, cause !== effect && picker(cause, effect))),
      ),
    ),
  );
  clearFaults(dialog);
  dialog.showModal();
}

async function simulate({ seed }) {
  const links = $$("#truth select")
    .filter(({ value }) => value)
    .map(({ dataset, value }) => ({ ...dataset, relation: value }));
  const { start, end, marks } = shownTimeline();
  const effects = having("effect");
  // Nothing explains an event at the start, or on a node that is only a cause, so those are given.
  const given = marks.filter((mark) => mark.kind !== "events" || mark.time === start);
  const outside = marks.filter((mark) => !given.includes(mark) && !effects.includes(mark.node));
  const { result } = await run("v1/simulate", {
    structure: { links },
    effects,
    model: state.request.model,
    timeline: withMarks({ start, end }, [...given, ...outside.map((mark) => ({ ...mark, kind: "interventions" }))]),
    options: { seed: typed(seed.value) },
  });
  if (result.runaways.length) {
    throw new Problem({
      detail: `These links run away by time ${rounded(result.runaways[0].time)}. Break a loop, or lower the strength.`,
    });
  }
  const drawn = readTimeline(result.timelines[0]).marks.filter((mark) => mark.kind === "events" && mark.time > start);
  const values = result.parameters.map(
    ({ parameter, effect, value }) => `${parameter}${effect ? ` (${effect})` : ""} ${rounded(value)}`,
  );
  const settings = [`seed ${result.seed}`, ...values].join(", ");
  const about = `Simulated from ${links.map(linkName).join(", ") || "no links"}, with ${settings}.`;
  editMarks([...given, ...outside, ...drawn], { about, truth: links });
}

export function startSimulator() {
  $("#simulate").addEventListener("click", open);
  onSubmit(dialog, simulate);
}
