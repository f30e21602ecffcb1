// Where the data come from: an example, or a file that is chosen or dropped.

import { parseJson, run, send } from "../api.js";
import { $, html, refill } from "../dom.js";
import { attempt } from "../faults.js";
import { edit, restore, state, subscribe } from "../store.js";
import { importTables } from "./importer.js";

const picker = $("#example");

/** The large examples are recipes for /v1/simulate. */
async function loadExample({ name, about, request, simulate }) {
  const simulated =
    simulate && (await run("v1/simulate", { ...simulate, model: simulate.model ?? request.model })).result;
  edit({ timelines: simulated?.timelines, ...request }, { example: name, about });
}

async function openFiles(files) {
  const [first] = files;
  if (!first) return;
  if (!/\.json$/i.test(first.name)) return importTables(files);
  const content = parseJson(await first.text(), null);
  if (Array.isArray(content) && content.length) return importTables(files); // An export's records.
  edit(content, { about: `From ${first.name}.` });
}

function acceptDrops() {
  const hover = (on) => (event) => {
    if (!event.dataTransfer.types.includes("Files") || $("dialog[open]")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", on);
    if (event.type === "drop") attempt(() => openFiles([...event.dataTransfer.files]));
  };
  document.addEventListener("dragover", hover(true));
  document.addEventListener("dragleave", hover(false));
  document.addEventListener("drop", hover(false));
}

export async function startSources() {
  const examples = await (await send("workbench/examples.json")).json();
  refill(
    picker,
    html("option", { value: "", hidden: true }, "Choose an example"),
    examples.map(({ name }) => html("option", {}, name)),
  );
  subscribe(() => {
    picker.value = state.source.example ?? "";
    $("#about").textContent = state.source.about ?? "";
  });
  picker.addEventListener("change", () =>
    attempt(() => loadExample(examples.find(({ name }) => name === picker.value))),
  );
  $("#open").addEventListener("click", () => $("#file").click());
  $("#file").addEventListener("change", ({ target }) => {
    const files = [...target.files];
    target.value = ""; // Or choosing the same file again would do nothing.
    attempt(() => openFiles(files));
  });
  acceptDrops();
  if (!restore()) await loadExample(examples[0]);
}
