// Taking things away: the request as code, results as CSV and figures as SVG.

import { credentials, run, send } from "../api.js";
import { $, $$, html } from "../dom.js";
import { attempt } from "../faults.js";
import { SNIPPETS } from "../snippets.js";
import { state, subscribe } from "../store.js";
import { outcome } from "./answers.js";

const USUAL_TOP = 64;

function save(blob, download) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function saveFigure(name) {
  const figure = $(`#${name} svg`).cloneNode(true);
  $(".transient", figure)?.remove();
  save(new Blob([new XMLSerializer().serializeToString(figure)], { type: "image/svg+xml" }), `${name}.svg`);
}

/** The server writes the table, from a batch of one, so it has the same columns as a whole study's. */
async function saveTable(by) {
  const { asked } = outcome({ time: "belief", attribution: "event" }[by]);
  const batch = await run("v1/batches", {
    defaults: { options: { top: USUAL_TOP } },
    items: [{ ...asked, id: "workbench" }],
  });
  save(await (await send(`${batch.url}/results?format=csv&by=${by}`)).blob(), `by-${by}.csv`);
  await send(batch.url, { method: "DELETE" });
}

export function showCode() {
  const write = SNIPPETS[$("#language :checked").value];
  $("#code").textContent = write(state.request, new URL("v1/posterior", location.href).href, Boolean(credentials.key));
  $("#copy").textContent = "Copy";
}

/** The clipboard is closed to pages served over plain HTTP, so the code is selected too. */
async function copy() {
  getSelection().selectAllChildren($("#code"));
  const copied = await navigator.clipboard?.writeText($("#code").textContent).then(
    () => true,
    () => false,
  );
  $("#copy").textContent = copied ? "Copied" : "Press Ctrl+C";
}

export function startExports() {
  subscribe(showCode);
  $("#language").addEventListener("change", showCode);
  $("#copy").addEventListener("click", copy);
  for (const button of $$("[data-svg]")) button.addEventListener("click", () => saveFigure(button.dataset.svg));
  for (const button of $$("[data-csv]"))
    button.addEventListener("click", () => attempt(() => saveTable(button.dataset.csv)));
}
