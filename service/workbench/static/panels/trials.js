// Moving between a study and its trials, and saying what sets the shown trial apart.

import { browsed } from "../browsing.js";
import { action, segments } from "../controls.js";
import { $, html, refill } from "../dom.js";
import { counted, pretty } from "../format.js";
import { isRecord } from "../request.js";
import { amend, commit, state, watch } from "../store.js";
import { isStudy, ownFields, shownTrial } from "../work.js";

export function showTrial(trial) {
  if (state.view === "study") scrollTo({ top: 0 }); // The table is far down the page, and the timeline at its top.
  amend({ view: "trial", trial, episode: 0 });
}

/** Through the trials as the study's table has them, sorted and filtered. */
function step(by) {
  const listed = browsed();
  const order = listed.includes(state.trial) ? listed : [...state.trials.keys()];
  showTrial(order.at((order.indexOf(state.trial) + by) % order.length));
}

function restore() {
  const { [state.trial]: edited, ...edits } = state.edits;
  commit({ edits, episode: 0 });
}

/** As [name, value]. The fields of `model` and `options` count one by one. */
const ownValues = (trial) =>
  Object.entries(ownFields(trial)).flatMap(([name, value]) =>
    name !== "hypotheses" && isRecord(value) ? Object.entries(value) : [[name, value]],
  );

function drawBar() {
  const { id, columns } = shownTrial();
  const views = [
    ["study", `Study of ${counted(state.trials.length, "trial")}`],
    ["trial", "One trial"],
  ];
  const cells = Object.entries(isRecord(columns) ? columns : {}).filter(([, value]) => value !== "");
  refill(
    $("#trials"),
    isStudy() &&
      html(
        "div",
        { class: "choices", role: "radiogroup", "aria-label": "View" },
        segments("view", views, state.view, (view) => amend({ view })),
      ),
    state.view === "trial" && [
      isStudy() && [
        action("‹", () => step(-1), { "aria-label": "Previous trial" }),
        action("›", () => step(1), { "aria-label": "Next trial" }),
        html("h2", { id: "trial" }, String(id)),
      ],
      state.batch && state.trial in state.edits && action("Edited: restore it", restore, { id: "restore" }),
      cells.length > 0 && html("p", { class: "hint" }, cells.map((cell) => cell.join(" ")).join(" · ")),
    ],
  );
  $("#study").hidden = state.view !== "study";
  $("#one-trial").hidden = state.view !== "trial";
}

function drawOwn() {
  const own = (state.view === "trial" ? [shownTrial()] : state.trials).flatMap(ownValues);
  const item = ([name, value]) => html("li", {}, `${name} `, html("code", {}, pretty(value)));
  const words =
    state.view === "trial"
      ? ["This trial has its own settings, in place of those below:", html("ul", {}, own.map(item))]
      : `Trials have their own ${[...new Set(own.map(([name]) => name))].join(", ")}, in place of what is set below.`;
  refill($("#own"), own.length > 0 && words);
}

export function startTrials() {
  watch(() => [state.view, state.trials, state.trial, shownTrial()], drawBar);
  watch(() => [state.view, state.trials, shownTrial()], drawOwn);
}
