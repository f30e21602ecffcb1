// Tables of events. The server reads them, in a batch's dry run, so they mean the same here as in a batch.

import { Problem, parseJson, send } from "../api.js";
import { $, html, refill } from "../dom.js";
import { onSubmit } from "../faults.js";
import { counted } from "../format.js";
import { rolesOf } from "../request.js";
import { edit, state, subscribe } from "../store.js";

const MOST_TRIALS = 500;
const form = $("#importer form");
/** So cheap a question that no trial is refused for its size. It is checked, and never scored. */
const CHEAP = { scheme: "rate", model: { delay: { mean: 1, sd: 1 }, strength: 1, background: { rate: 1 } } };

let trials = [];

export function importTables(files) {
  const roster = files.length > 1 ? files.find((file) => /timelines/i.test(file.name)) : undefined;
  const choose = (input, chosen) => {
    const transfer = new DataTransfer();
    for (const file of chosen) transfer.items.add(file);
    input.files = transfer.files;
  };
  choose(
    form.elements.events,
    files.filter((file) => file !== roster),
  );
  choose(form.elements.timelines, roster ? [roster] : []);
  form.requestSubmit();
}

function tableOf({ timeline, node, time, kind, start, end, more }) {
  const given = (field) => field.value.trim() || undefined;
  const bound = (field) => (Number.isFinite(Number(given(field))) ? Number(given(field)) : given(field));
  const columns = {
    timeline: given(timeline) ?? "$file",
    node: given(node),
    time: given(time),
    kind: given(kind) ?? null,
  };
  return { ...columns, start: bound(start), end: bound(end), ...parseJson(given(more) ?? "{}", "/table") };
}

async function dryRun(fields, nodes, show) {
  const body = new FormData();
  body.append("request", JSON.stringify({ ...CHEAP, hypotheses: { nodes, max_parents: 1 } }));
  body.append("table", JSON.stringify(tableOf(fields)));
  for (const part of ["events", "timelines"]) for (const file of fields[part].files) body.append(part, file);
  return (await send(`v1/batches?dry_run=true&show=${show}`, { body })).json();
}

async function read(fields) {
  const current = rolesOf(state.request).map((node) => node.name);
  // A first reading finds the nodes. The question on the page is kept if it has them all.
  const found = (await dryRun(fields, current.length > 1 ? current : ["A", "B"], 0)).reading.nodes.map(
    ({ node }) => node,
  );
  const same = found.every((node) => current.includes(node));
  if (!same && found.length < 2)
    throw new Problem({ detail: `The table has only the node ${found[0]}. A link needs two.` });
  const { first_items, errors, total, invalid } = await dryRun(fields, same ? current : found, MOST_TRIALS);
  const refusal = errors[0] && `${errors[0].id}: ${new Problem(errors[0].error).faults[0].detail}`;
  if (!first_items.length) throw new Problem({ detail: refusal });
  trials = first_items;
  refill(
    $("#trial"),
    trials.map(({ id }) => html("option", {}, String(id))),
  );
  // An example's model may be in another unit than the table, and would then give a confident wrong answer.
  const ownModel = same && !state.source.example && !state.source.truth;
  const { model, ...question } = same ? state.request : { hypotheses: { nodes: found } };
  const about = [
    `${counted(total, "trial")} from ${[...fields.events.files].map((file) => file.name).join(", ")}.`,
    invalid > 0 && `${invalid} could not be used, such as ${refusal}`,
    total - invalid > trials.length && `${trials.length} are listed here. Send a batch to score them all.`,
    ownModel ? "The hypotheses and model are as they were." : "The model starts with everything unknown.",
  ];
  showTrial(ownModel ? state.request : question, 0, about.filter(Boolean).join(" "));
}

function showTrial(request, trial, about) {
  edit({ ...request, timelines: trials[trial].request.timelines }, { about, trial });
}

export function startImporter() {
  onSubmit($("#importer"), read);
  $("#trial").addEventListener("change", ({ target }) =>
    showTrial(state.request, target.selectedIndex, state.source.about),
  );
  subscribe(() => {
    $("#trial-field").hidden = trials.length < 2 || state.source.trial === undefined;
    $("#trial").selectedIndex = state.source.trial;
  });
}
