// The request as JSON, for whatever has no field. It is applied on leaving the box, and kept if it cannot be.

import { $, commitFields } from "../dom.js";
import { parseTyped } from "../files.js";
import { pretty } from "../format.js";
import { areLong } from "../marks.js";
import { commit, refresh, state, watch } from "../store.js";
import { editRequest, shownTrial, someTimelines, withTimelines, withTrial } from "../work.js";

const box = $("#json");

export const unparsedFaults = () => (state.unparsed === undefined ? [] : parseTyped(state.unparsed, "").problem.faults);

function apply() {
  const { object: given } = parseTyped(box.value, "");
  if (!given) return commit({ unparsed: box.value });
  const { timelines, ...request } = given;
  const same = timelines === undefined || JSON.stringify(timelines) === JSON.stringify(shownTrial().timelines);
  const trial = !same && { ...withTrial({ ...shownTrial(), timelines: someTimelines(timelines) }), episode: 0 };
  editRequest(request, { unparsed: undefined, ...trial });
}

function draw() {
  if (!box.parentElement.open) return;
  const { timelines } = shownTrial();
  const whole = !state.batch && !areLong(timelines);
  box.value = box.defaultValue =
    state.unparsed ?? pretty(whole ? withTimelines(state.request, timelines) : state.request);
}

export function startJson() {
  box.onchange = apply;
  box.parentElement.ontoggle = refresh;
  $("#apply").onclick = commitFields;
  $("#discard").onclick = () => commit({ unparsed: undefined });
  watch(() => [state.request, shownTrial(), state.unparsed, box.parentElement.open], draw);
  watch(
    () => [state.unparsed],
    () => ($("#discard").hidden = state.unparsed === undefined),
  );
}
