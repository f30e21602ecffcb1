// Reading tables. They are first tried as they are, and if the server cannot read them, a dialog asks what they hold.

import { Problem, settled, succession, unlessCancelled } from "../api.js";
import { action, check, cross, menu } from "../controls.js";
import { guessed, inUsersWords, unanswered } from "../description.js";
import { $, hint, html, refill, showDialog } from "../dom.js";
import { showFaults } from "../faults.js";
import { table } from "../figures/table.js";
import { parseTyped } from "../files.js";
import { counted, pretty } from "../format.js";
import { preview, readStudy, usesPage } from "../reading.js";
import { amend, commit, refresh, state, watch } from "../store.js";
import { perform } from "../tasks.js";
import { columnFields } from "./columns.js";

const MOST_FILES_LISTED = 6;
const [dialog, form] = [$("#importer"), $("#importer form")];
const [nextCheck, nextPreview] = [succession(), succession()];

/** The columns of the first file of events and of the list of trials. */
let seen = {};
/** Of the draft as it stands: a promise of its reading, and then what that came to. */
let checking, checked;

const revise = (changes) => amend({ importing: { ...state.importing, ...changes, revised: true } });
const close = () => amend({ importing: undefined });

function accept({ work }) {
  close();
  commit(work);
}

/** If anything was filled in, Undo brings the dialog back; but only once, or there would be no getting past it. */
function cancel() {
  if (!state.importing?.revised) return close();
  amend({ importing: { ...state.importing, revised: false } });
  commit({ importing: undefined });
}

/** Read it with no questions asked, if that can be done. */
function tryAsItIs(draft) {
  if (!draft.events.length) return amend({ importing: { ...draft, open: true } });
  async function attempt({ signal }) {
    const { result, problem } = await settled(readStudy(draft, signal));
    if (!problem) return result;
    const columns = await settled(preview(draft.events[0], draft.table.encoding, signal));
    return {
      table: Object.keys(draft.table).length ? draft.table : guessed(columns.result ?? [], Boolean(draft.timelines)),
    };
  }
  const what = draft.events.length > 1 ? counted(draft.events.length, "file") : draft.events[0].name;
  perform(`Reading ${what}…`, attempt, {
    onDone: (result) =>
      result.work ? accept(result) : amend({ importing: { ...draft, table: result.table, open: true } }),
    onCancel: close,
  });
}

async function look() {
  const [signal, { events: [first] = [], timelines, table, open } = {}] = [nextPreview(), state.importing];
  seen = {};
  if (!open) return;
  const columnsOf = async (file) => (file ? ((await settled(preview(file, table.encoding, signal))).result ?? []) : []);
  const [events, roster] = await Promise.all([first, timelines].map(columnsOf));
  signal.throwIfAborted();
  seen = { events, roster };
  refresh();
}

async function reading(draft, signal) {
  if (draft.unparsed !== undefined) throw parseTyped(draft.unparsed, "/json").problem;
  if (!draft.events.length) throw new Problem({ detail: "Add a file of events." });
  const { result, problem } = await settled(readStudy(draft, signal));
  if (result) return result;
  // The server has the last word on what can be read, but a question not yet answered is the plainer reason why not.
  const missing = unanswered(draft, seen);
  throw missing.length ? new Problem({ errors: missing }) : problem;
}

async function recheck() {
  const [signal, draft] = [nextCheck(), state.importing];
  checking = checked = undefined;
  if (!draft?.open || !seen.events) return;
  const outcome = await (checking = settled(reading(draft, signal)));
  signal.throwIfAborted();
  checked = outcome;
  refresh();
}

async function submit(event) {
  event.preventDefault();
  const draft = state.importing;
  const outcome = await checking?.catch(unlessCancelled);
  if (outcome?.result && state.importing === draft) accept(outcome.result);
  else $(".fault", form)?.scrollIntoView({ block: "nearest" });
}

function fileList({ events, timelines }) {
  const all = [...events, ...(timelines ? [timelines] : [])];
  const arrange = (file, role) => {
    const others = all.filter((each) => each !== file);
    if (role === "timelines") return revise({ events: others, timelines: file });
    const roster = file === timelines ? undefined : timelines;
    revise({ events: [...others.filter((each) => each !== roster), ...(role ? [file] : [])], timelines: roster });
  };
  const roles = [
    ["events", "says what happened"],
    ["timelines", "lists the trials"],
  ];
  const listed = all.filter((file, index) => index < MOST_FILES_LISTED || file === timelines);
  const row = (file) =>
    html(
      "li",
      {},
      html("b", { title: file.name }, file.name),
      menu(roles, file === timelines ? "timelines" : "events", (role) => arrange(file, role), {
        "aria-label": `What ${file.name} holds`,
      }),
      cross(file.name, () => arrange(file)),
    );
  const more = all.length > listed.length && hint(`and ${counted(all.length - listed.length, "more file")}`);
  const adder = action("+ Add files", () => $("#file").click());
  return html("ul", { class: "files" }, listed.map(row), html("li", {}, more, adder));
}

function sample(columns) {
  const cells = (place) => columns.map(({ first }) => html("td", { title: first[place] }, first[place]));
  const rows = columns[0].first.map((_, place) => cells(place));
  const titles = columns.map(({ name }) => name);
  const region = { id: "sample", class: "scroll", tabindex: 0, role: "region", "aria-label": "The first rows" };
  return html("div", region, table(titles, rows));
}

function describeInJson({ target: { value } }) {
  const { object } = parseTyped(value, "/json");
  revise(object ? { table: object, unparsed: undefined } : { unparsed: value });
}

function verdict() {
  if (!checked) return hint("Reading…");
  if (checked.problem) return hint("These cannot be read yet. What is in the way is marked in red.");
  const { nodes } = checked.result.reading;
  const count = (node) =>
    ["interventions", "events", "blocks"]
      .filter((kind) => node[kind])
      .map((kind) => counted(node[kind], kind.slice(0, -1)));
  const losing = state.source?.renamed || (state.source && Object.keys(state.edits).length > 0);
  return [
    html("p", { class: "success" }, checked.result.work.source.summary),
    hint(checked.result.work.about),
    hint(
      nodes
        .slice(0, 24)
        .map((node) => `${node.node}: ${count(node).join(", ")}`)
        .join(" · "),
    ),
    losing &&
      checked.result.work.edits !== state.edits &&
      hint("This replaces what you changed by hand. Undo brings that back."),
  ];
}

function draw() {
  const draft = state.importing;
  showDialog(dialog, Boolean(draft?.open));
  if (!draft?.open) return;
  const json = {
    rows: 6,
    spellcheck: "false",
    "aria-label": "The description as JSON",
    "data-pointer": "/json",
    onchange: describeInJson,
  };
  refill(
    $("#description"),
    fileList(draft),
    seen.events?.length > 0 && sample(seen.events),
    seen.events && columnFields(draft.table, seen, (table) => revise({ table, unparsed: undefined })),
    !draft.request &&
      check("Use the hypotheses and model that are on the page", usesPage(draft), (keep) => revise({ keep })),
    html(
      "details",
      { id: "table-json" },
      html("summary", {}, "All this as JSON"),
      hint("The command line takes the same, as `table`. Settings that differ by condition go here, under `vary`."),
      html("textarea", json, draft.unparsed ?? pretty(draft.table)),
    ),
  );
  refill($("#verdict"), verdict());
  // Rows that have the same fault are many, and the first says it all.
  const faults = Map.groupBy((checked?.problem?.faults ?? []).map(inUsersWords), ({ pointer }) => pointer);
  showFaults(
    [...faults.values()].map(([first]) => first),
    [$("#description")],
    $("#verdict"),
  );
  form.ariaBusy = !checked;
}

export function startImporter() {
  form.onsubmit = submit;
  $("#cancel-import").onclick = cancel;
  dialog.oncancel = (event) => {
    event.preventDefault();
    cancel();
  };
  const files = ({ events, timelines, table, open } = {}) => [events?.[0], timelines, table?.encoding, open];
  watch(
    () => [state.importing],
    () => state.importing && !state.importing.open && tryAsItIs(state.importing),
  );
  watch(
    () => files(state.importing),
    () => look().catch(unlessCancelled),
  );
  watch(
    () => [state.importing, seen],
    () => recheck().catch(unlessCancelled),
  );
  watch(() => [state.importing, seen, checked], draw);
}
