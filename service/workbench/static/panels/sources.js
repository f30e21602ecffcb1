// Where the data come from, an example or files, and saving them again.

import { Problem, run, send, settled } from "../api.js";
import { $, commitFields, html, refill } from "../dom.js";
import { save } from "../downloads.js";
import { isRoster, sortFiles, stem } from "../files.js";
import { pretty } from "../format.js";
import { list } from "../request.js";
import { amend, commit, state, watch } from "../store.js";
import { cancelTask, fail, perform } from "../tasks.js";
import { editRequest, fromBatch, fromRequest, wholeWork } from "../work.js";

const examples = await send("workbench/examples.json");

function fromExample({ name, about, request }, simulated = []) {
  const [{ timelines } = {}] = simulated;
  return { ...fromRequest({ timelines, ...request }, name), example: name, about };
}

/** Each condition was simulated from its own structure, and each timeline is a trial. */
function fromStudyExample({ name, about, request, simulate }, simulated) {
  const items = simulated.flatMap(({ timelines }, index) => {
    const { condition } = simulate[index];
    return timelines.map((timeline, trial) => ({
      id: `${condition}-${trial + 1}`,
      columns: { condition },
      timelines: [timeline],
    }));
  });
  return { ...fromBatch({ defaults: request, items }, name), example: name, about };
}

export const firstExample = () => fromExample(examples[0]);

/** The large examples are recipes for /v1/simulate. */
function loadExample(example) {
  if (!example.simulate) return commit(fromExample(example));
  async function simulateAll(following) {
    const results = [];
    for (const { condition, ...order } of example.simulate) {
      results.push((await run("v1/simulate", { model: example.request.model, ...order }, following)).result);
    }
    return results;
  }
  const build = example.simulate.length > 1 ? fromStudyExample : fromExample;
  perform("Simulating the example…", simulateAll, { onDone: (results) => commit(build(example, results)) });
}

/** Files join those being read. Otherwise a table of events starts afresh, and other files go with the last one. */
function draftWith({ tables, table, request }) {
  const roster = tables.find(isRoster);
  const events = tables.filter((file) => file !== roster);
  const base = state.importing ?? (events.length ? undefined : state.source);
  const { events: held = [], timelines, table: described = {}, request: asked, keep, open } = base ?? {};
  const kept = held.filter((file) => events.every(({ name }) => name !== file.name));
  return {
    events: events.length ? [...kept, ...events] : held,
    timelines: roster ?? timelines,
    table: table?.content ?? described,
    request: request ?? asked,
    keep,
    // What the dialog was waiting for may have come, but tables added to it are looked at first.
    open: open && !table,
  };
}

function takeFiles(sorted) {
  const { tables, table, request, batch } = sorted;
  if (batch && (tables.length || table || request)) {
    throw new Problem({ detail: `${batch.name} is a whole batch. Open it by itself.` });
  }
  const replace = (work, { name }) => {
    amend({ importing: undefined });
    commit({ ...work, about: `From ${name}.`, authored: true });
  };
  const study = batch && fromBatch(batch.content, stem(batch.name));
  cancelTask();
  if (study) return replace(study, batch);
  const { timelines, ...question } = request?.content ?? {};
  const withTables = tables.length > 0 || table || state.importing;
  if (list(timelines).length && !withTables) return replace(fromRequest(request.content, stem(request.name)), request);
  if (withTables || state.source) {
    return amend({ importing: draftWith({ ...sorted, request: request && { ...request, content: question } }) });
  }
  const about = `The data are as they were. The question is that of ${request.name}.`;
  editRequest(question, { example: undefined, about });
}

async function open(files) {
  if (!files.length) return;
  commitFields();
  const { problem } = await settled(sortFiles(files).then(takeFiles));
  if (problem) fail(problem);
}

function acceptDrops() {
  const hover = (on) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", on);
    if (event.type === "drop") open([...event.dataTransfer.files]);
  };
  document.addEventListener("dragover", hover(true));
  document.addEventListener("dragleave", hover(false));
  document.addEventListener("drop", hover(false));
}

export function startSources() {
  const picker = $("#example");
  refill(
    picker,
    html("option", { value: "", hidden: true }, "Choose an example"),
    examples.map(({ name }) => html("option", {}, name)),
  );
  const show = () => {
    picker.value = state.example ?? "";
    $("#about").textContent = state.about;
    $("#summary").textContent = state.source?.summary ?? "";
    $("#describe").hidden = !state.source;
  };
  watch(() => [state], show);
  picker.onchange = () => {
    loadExample(examples.find(({ name }) => name === picker.value));
    show();
  };
  $("#open").onclick = () => $("#file").click();
  $("#file").onchange = ({ target }) => {
    open([...target.files]);
    target.value = ""; // Or choosing the same file again would do nothing.
  };
  $("#describe").onclick = () => {
    const { events, timelines, table } = state.source;
    amend({ importing: { events, timelines, table, open: true } });
  };
  $("#save").onclick = () => save(`${state.name}.json`, "application/json", pretty(wholeWork()), "\n");
  acceptDrops();
}
