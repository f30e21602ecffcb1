// The shown trial's request as a program to copy.

import { connection } from "../api.js";
import { $ } from "../dom.js";
import { inquiry } from "../inquiry.js";
import { areLong } from "../marks.js";
import { SNIPPETS } from "../snippets.js";
import { refresh, state, watch } from "../store.js";
import { shownTrial, withTimelines } from "../work.js";

/** A batch's trial has its whole request only once the server has put it together. */
const request = () =>
  state.batch ? inquiry?.outcomes.main?.asked : withTimelines(state.request, shownTrial().timelines);
const language = () => $("#language :checked").value;
const written = (asked) =>
  SNIPPETS[language()](asked, new URL("v1/posterior", location.href).href, Boolean(connection.key));

function draw() {
  const asked = state.view === "trial" && request();
  const long = asked && areLong(asked.timelines);
  $("#code").textContent = asked
    ? written(long ? { ...asked, timelines: "(too long to show, but they are copied)" } : asked)
    : "";
  Object.assign($("#copy"), { textContent: "Copy", disabled: !asked });
}

/** The clipboard is closed to pages served over plain HTTP, so there the code is selected instead. */
async function copy() {
  const code = written(request());
  const copied = await navigator.clipboard?.writeText(code).then(
    () => true,
    () => false,
  );
  $("#copy").textContent = copied ? "Copied" : "Press Ctrl+C";
  if (copied) return;
  $("#code").textContent = code;
  getSelection().selectAllChildren($("#code"));
}

export function startCode() {
  watch(() => [inquiry, state.batch && request(), language(), connection.key], draw);
  $("#language").onchange = refresh;
  $("#copy").onclick = copy;
}
