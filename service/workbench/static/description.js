// The `table` part of an upload, which says what the columns hold: a first guess at it, and what it still lacks.

import { list, record } from "./request.js";

export const MEANINGS = [
  ["event", "an event: it happened by itself"],
  ["intervention", "an intervention: it was made to happen"],
  ["block", "a block begins"],
  ["unblock", "a block ends"],
];
/** What each field of `table` is called here, so that the server's advice can be put in the same words. */
export const WORDS = {
  timeline: "Trials are told apart by",
  node: "What happened",
  time: "When",
  kind: "Kind of row",
  kinds: "What each kind means",
  nodes: "The node that each label stands for",
  duration: "Length of a block",
  interventions: "Made to happen",
  series: "Columns of times",
  start: "Each trial starts",
  end: "Each trial ends",
  where: "Read only rows where",
  pool_by: "Score together trials that share",
  keep: "Carry into the results",
  decimal: "Decimal mark",
  serials: "Numbers like Excel's dates",
  tallies: "A column of counts",
  encoding: "Encoding",
  repeats: "Rows written twice",
  unfinished: "An abandoned last trial",
  zeros: "Zeros that pad a list",
};
const LOOKS_LIKE = {
  time: /^(time|onset|t|at|when|timestamp)$|time|onset/i,
  node: /^(node|label|event|what|name|trial_type|type|annotation)$/i,
  person: /^(participant|subject)(_nr|_id)?$/i,
  trial: /^(session|run|trial(_index|_id)?|trials\.thisN)$/i,
};

export const has = (columns, name) =>
  columns.find((column) => column.name.toLowerCase() === String(name).toLowerCase());
export const holdsLists = ({ first }) => first.some((cell) => /^(c\(|\[)[\s\d.-]*\d|^(\[\s*)?\{/.test(cell));

export function meaningOf({ kinds }, value) {
  const given = Object.entries(record(kinds)).find(([kind]) => kind.toLowerCase() === value.toLowerCase());
  return given?.[1] ?? MEANINGS.find(([kind]) => kind === value.toLowerCase())?.[0];
}

/** A first try at describing columns that do not have the usual names. The end of a trial is never guessed. */
export function guessed(columns, listed) {
  const like = (field) => columns.map(({ name }) => name).filter((name) => LOOKS_LIKE[field].test(name));
  const table = {};
  const keys = [...like("person"), ...like("trial")];
  if (!listed && !has(columns, "timeline") && keys.length) table.timeline = keys;
  if (has(columns, "node") && has(columns, "time")) return table;
  const lists = columns.filter(holdsLists);
  if (lists.length) return { ...table, series: lists.map(({ name }) => ({ column: name })) };
  for (const field of ["node", "time"]) if (!has(columns, field) && like(field).length) table[field] = like(field)[0];
  return table;
}

/** Faults for the questions that have yet to be answered. */
export function unanswered({ table }, { events, roster }) {
  if (!events.length) return [];
  const asks = {
    node: !table.series && !table.node && !has(events, "node") && "Choose the column that says what happened.",
    time: !table.series && !table.time && !has(events, "time") && "Choose the column that says when.",
    kinds:
      !table.series &&
      typeof table.kind === "string" &&
      has(events, table.kind)?.values?.some((value) => !meaningOf(table, value)) &&
      !table.where &&
      !table.kinds &&
      "Say what each kind means.",
    series: table.series && !list(table.series).length && "Add a column that holds times.",
    start: table.start === "" && "Give the time at which each trial starts.",
    end:
      (table.end === "" || (!table.series && table.end === undefined && !has([...events, ...roster], "end"))) &&
      "Say when each trial ends. Silence is evidence too, so it is never guessed.",
  };
  return Object.entries(asks).flatMap(([field, detail]) => (detail ? [{ pointer: `/table/${field}`, detail }] : []));
}

/** A fault in the dialog's own words, at the field that it names if it points at none. */
export function inUsersWords({ pointer, detail }) {
  const named = /`table\.(\w+)`/.exec(detail)?.[1];
  return {
    unplaced: !pointer?.startsWith("/request"),
    pointer: /^\/(events|timelines)/.test(pointer) && named in WORDS ? `/table/${named}` : pointer,
    detail: detail
      .replace(/ \(on the command line[^)]*\)/, "")
      .replace(/`table\.(\w+)`/g, (whole, field) => (field in WORDS ? `“${WORDS[field]}”` : whole))
      .replace(/in `table`/g, "here"),
  };
}
