// Having the server read tables, exactly as it would for a batch.

import { send } from "./api.js";
import { stem } from "./files.js";
import { counted, listing } from "./format.js";
import { nodesOf, record, valueAt, withValue } from "./request.js";
import { state } from "./store.js";
import { fromBatch } from "./work.js";

function read({ events, timelines, table }, request, signal) {
  const body = new FormData();
  body.append("request", JSON.stringify(request));
  body.append("table", JSON.stringify(table));
  for (const file of events) body.append("events", file);
  if (timelines) body.append("timelines", timelines);
  return send("v1/tables", { body, signal });
}

/** Whether tables are to be read with the request that is on the page. An example's may well be in other units. */
export const usesPage = (draft) => !draft.request && (draft.keep ?? state.authored);

/** Less its nodes, if those were only found in the last tables, since the next have their own. */
function pageRequest() {
  const found =
    state.source?.nodes && String(state.source.nodes) === String(valueAt(state.request, "/hypotheses/nodes"));
  return found ? withValue(state.request, "/hypotheses/nodes", undefined) : state.request;
}

/** Whether the page's request has any of the tables' nodes, or names none. */
function isRelated({ items }, { nodes }) {
  const asked = [state.request, ...items.filter((item) => item.hypotheses)].flatMap((each) => nodesOf(each));
  const folded = new Set(asked.map((name) => name.toLowerCase()));
  return !asked.length || !nodes.length || nodes.some(({ node }) => folded.has(node.toLowerCase()));
}

/** By value, since a reload parts a draft from the source that it was made of. A file's time is when it was dropped. */
function isAsRead(draft, part) {
  const told = (_, value) => (value instanceof File ? [value.name, value.size, value.lastModified] : value);
  return JSON.stringify(draft[part], told) === JSON.stringify(state.source?.[part], told);
}

/**
 * The state that `draft` makes, and the server's account of the reading. A draft is a source, and perhaps the
 * `request` that came with it.
 */
export async function readStudy(draft, signal) {
  let kept = usesPage(draft);
  let request = draft.request?.content ?? (kept ? pageRequest() : {});
  let { batch, reading } = await read(draft, request, signal);
  if (kept && !draft.keep && !isAsRead(draft, "events") && !isRelated(batch, reading)) {
    [kept, request] = [false, {}];
    ({ batch, reading } = await read(draft, request, signal));
  }
  const summary = reading.summary.replaceAll("`where`", "the filter");
  const nodes = nodesOf(request, "cause").length ? undefined : batch.defaults.hypotheses?.nodes;
  const { events, timelines, table } = draft;
  const question = draft.request
    ? `The question is that of ${draft.request.name}.`
    : kept
      ? `The ${nodes ? "settings" : "hypotheses and model"} are as they were.`
      : Object.keys(record(table.vary)).length
        ? "Each trial has the settings of its condition."
        : "Any node may cause any other, and the model is learned.";
  const from = `${counted(batch.items.length, "trial")} from ${listing(events.map((file) => file.name))}.`;
  const work = {
    ...fromBatch(batch, events.length > 1 ? "study" : stem(events[0].name)),
    about: `${from} ${question}`,
    authored: kept || Boolean(draft.request),
    shelf: kept ? state.shelf : {},
    source: { events, timelines, table, nodes, summary },
  };
  const same = ["events", "timelines", "table"].every((part) => isAsRead(draft, part));
  if (!same) return { reading, work };
  // A new question is no reason to lose what was changed by hand, or one's place.
  const { trials, source, edits, trial, episode, view, browsing } = state;
  return {
    reading,
    work: { ...work, edits, trial, episode, view, browsing, ...(source.renamed && { trials, source }) },
  };
}

/** The columns of a file, each with its first cells, and its values if they are few. */
export async function preview(file, encoding = "utf-8", signal) {
  const query = new URLSearchParams({ name: file.name, encoding });
  return (await send(`v1/tables/preview?${query}`, { body: file, signal })).columns;
}
