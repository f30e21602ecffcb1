// The import dialog's questions about a table. Each takes a `form`: the `table` description so far, the columns of the
// `events`, the columns of `either` file, and a way to `change` some of the description's fields.

import { check, cross, labelled, menu, plain, segments, textBox, tickBox, typed } from "../controls.js";
import { MEANINGS, WORDS, has, holdsLists, meaningOf } from "../description.js";
import { html } from "../dom.js";
import { list, lone, record } from "../request.js";

const pairs = Object.entries;
const CHOOSE = [undefined, "choose…"];
const PLACES = pairs({ $file: "the file", $sheet: "the sheet", $row: "the row" });
const SHAPES = pairs({ long: "one event", wide: "one trial, with lists of times" });
const SERIES_KINDS = pairs({ intervention: "interventions", block: "starts of blocks", unblock: "ends of blocks" });
const ENCODINGS = pairs({
  "windows-1252": "Windows, western",
  "windows-1250": "Windows, central European",
  "windows-1251": "Windows, Cyrillic",
  macintosh: "Mac Roman",
  shift_jis: "Japanese",
  gb18030: "Chinese",
});

const namesOf = (columns) => plain(columns.map(({ name }) => name));
const setter = (form, field) => (value) => form.change({ [field]: value });
const unlessEmpty = (entries) => (entries.length ? Object.fromEntries(entries) : undefined);
const toggled = (values, value, on) => (on ? [...values, value] : values.filter((each) => each !== value));
const at = (field) => ({ "data-pointer": `/table/${field}` });
const box = (kind, ...children) => html("div", { class: kind }, children);
const title = (words) => html("b", { title: words }, String(words));

const group = (field, ...controls) =>
  html(
    "div",
    { class: "group", role: "group", "aria-label": WORDS[field], ...at(field) },
    html("span", {}, WORDS[field]),
    controls,
  );

const setting = (form, field, choices, chosen = lone(form.table[field])) =>
  labelled(WORDS[field], menu(choices, chosen, setter(form, field), at(field)));

/** The column in use for a field, which is the one with its name unless another is chosen. */
const columnFor = ({ table, events }, field) =>
  table[field] === null ? undefined : has(events, lone(table[field]) ?? field);

function column(form, field, ...others) {
  const chosen = columnFor(form, field)?.name ?? lone(form.table[field]);
  const pick = (name) => form.change({ [field]: name, ...(field === "kind" && { kinds: undefined }) });
  return labelled(WORDS[field], menu([...others, ...namesOf(form.events)], chosen, pick, at(field)));
}

/** Any number of the `choices`, as chips and a menu that adds one. */
function several(form, field, choices, none, chosen = list(form.table[field])) {
  const said = (value) => new Map(choices).get(value) ?? String(value);
  const put = (values) => form.change({ [field]: values.length ? values : undefined });
  const chip = (value) =>
    html(
      "span",
      { class: "chip" },
      said(value),
      cross(said(value), () => put(toggled(chosen, value, false))),
    );
  const free = [[undefined, chosen.length ? "+" : none], ...choices.filter(([value]) => !chosen.includes(value))];
  const adder = menu(free, undefined, (value) => put([...chosen, value]), { "aria-label": WORDS[field] });
  return group(field, box("several", chosen.map(chip), adder));
}

/** The start or the end: a column, the log's own `extreme`, or one time for all. */
function bound(form, field, extreme, usual) {
  const [value, own, set] = [lone(form.table[field]), has(form.either, field)?.name, setter(form, field)];
  const named = typeof value === "string" && (has(form.either, value)?.name ?? (value === extreme[0] && value));
  const fixed = value !== undefined && !named;
  const columns = form.either.map(({ name }) => [name, `in the column ${name}`]);
  const choices = [
    [undefined, own ? `in the column ${own}` : usual],
    ["", "at a time that I give"],
    extreme,
    ...columns,
  ];
  const picker = menu(choices, fixed ? "" : named || undefined, set, { "aria-label": WORDS[field] });
  const label = { "aria-label": `${WORDS[field]} at`, placeholder: "time" };
  return group(field, box("several", picker, fixed && textBox(value, (text) => set(typed(text) ?? ""), label)));
}

function kinds(form, values) {
  const choices = [CHOOSE, ...MEANINGS, ["ignore", "nothing: leave it out"]];
  const mean = (value) => (kind) => form.change({ kinds: { ...record(form.table.kinds), [value]: kind } });
  const row = (value) =>
    html("label", { class: "inline" }, title(value), menu(choices, meaningOf(form.table, value), mean(value)));
  const blocks = form.table.duration || values.some((value) => meaningOf(form.table, value) === "block");
  const lengths = [[undefined, "up to the row that ends it"], ...namesOf(form.events)];
  return [group("kinds", box("meanings", values.map(row))), blocks && setting(form, "duration", lengths)];
}

/** Each label may stand for a node of another name, and with no column of kinds, be made to happen. */
function labels(form, values, kindless) {
  const [nodes, made] = [pairs(record(form.table.nodes)), list(form.table.interventions)];
  const row = (value) => {
    const others = nodes.filter(([label]) => label !== value);
    const rename = (text) =>
      form.change({ nodes: unlessEmpty(text.trim() ? [...others, [value, text.trim()]] : others) });
    const name = textBox(new Map(nodes).get(value), rename, { placeholder: value, "aria-label": `Node for ${value}` });
    const mark = (on) => form.change({ interventions: toggled(made, value, on) });
    const tick = tickBox(made.includes(value), mark, { "aria-label": `${value} was made to happen` });
    return box("inline", title(value), name, kindless && html("label", { class: "check" }, tick, "made to happen"));
  };
  return values?.length > 0 && group("nodes", box("meanings", values.map(row)));
}

function rowPerEvent(form) {
  const kind = columnFor(form, "kind");
  return [
    box(
      "fields three",
      column(form, "node", CHOOSE),
      column(form, "time", CHOOSE),
      column(form, "kind", [undefined, "not given"], [null, "none: all are events"]),
    ),
    kind?.values && kinds(form, kind.values),
    labels(form, columnFor(form, "node")?.values, !kind),
  ];
}

function rowPerTrial(form) {
  const [entries, set] = [list(form.table.series).map(record), setter(form, "series")];
  const sources = [
    [undefined, "are all of the node"],
    ...form.events.map(({ name }) => [name, `have their nodes in ${name}`]),
  ];
  const row = (entry, index) => {
    const put = (fields) => set(entries.with(index, { ...entry, ...fields }));
    const label = (words) => ({ "aria-label": `${words} ${entry.column}` });
    const naming = { placeholder: entry.column, disabled: Boolean(entry.node_column), ...label("Node for") };
    const kind = entry.kind === "event" ? undefined : entry.kind;
    return html(
      "div",
      { class: "series", ...at(`series/${index}`) },
      title(entry.column),
      menu([[undefined, "events"], ...SERIES_KINDS], kind, (chosen) => put({ kind: chosen }), label("Kind of")),
      menu(sources, entry.node_column, (node_column) => put({ node_column, node: undefined }), label("Nodes of")),
      textBox(entry.node, (text) => put({ node: text.trim() || undefined }), naming),
      cross(`the column ${entry.column}`, () => set(entries.toSpliced(index, 1))),
    );
  };
  const add = (name) => set([...entries, { column: name }]);
  const choices = [[undefined, "+ Add a column"], ...namesOf(form.events)];
  const adder = menu(choices, undefined, add, { class: "adder", "aria-label": "Add a column of times" });
  const cells = entries
    .flatMap((entry) => has(form.events, entry.node_column) ?? [])
    .flatMap(({ values, first }) => values ?? first);
  const words = new Set(cells.flatMap((cell) => cell.match(/[^[\]'",]+/g) ?? []).map((word) => word.trim()));
  return [
    group("series", entries.map(row), adder),
    labels(
      form,
      [...words].filter((word) => word && word !== "None"),
    ),
  ];
}

function where(form) {
  const [filters, put] = [pairs(record(form.table.where)), (all) => form.change({ where: unlessEmpty(all) })];
  const row = ([name, given], index) => {
    const [chosen, remove] = [list(given).map(String), () => put(filters.toSpliced(index, 1))];
    const keep = (values) => (values.length ? put(filters.with(index, [name, values])) : remove());
    const tick = (value) => check(value, chosen.includes(value), (on) => keep(toggled(chosen, value, on)));
    const values = [...new Set([...(has(form.either, name)?.values ?? []), ...chosen])];
    return box("several", title(`${name} is`), values.map(tick), cross(`the filter on ${name}`, remove));
  };
  const free = form.either.filter(({ name, values }) => values?.length && filters.every(([used]) => used !== name));
  const choices = [[undefined, filters.length ? "+ and" : "(read them all)"], ...namesOf(free)];
  const add = (name) => put([...filters, [name, has(free, name).values]]);
  return group("where", filters.map(row), menu(choices, undefined, add, { "aria-label": WORDS.where }));
}

function trials(form, wide, listed) {
  const keys = list(form.table.timeline ?? has(form.events, "timeline")?.name);
  return html(
    "div",
    { class: "fields", "data-key": "trials" },
    several(form, "timeline", [...namesOf(form.events), ...PLACES], "nothing: a file is one trial", keys),
    several(form, "pool_by", [...namesOf(form.either), PLACES[0]], "nothing: score each alone"),
    bound(form, "start", ["$first", "at its first time"], wide ? "at 0, or as its cell says" : "at 0"),
    bound(form, "end", ["$last", "at its last time"], wide ? "as its cell says" : CHOOSE[1]),
    where(form),
    several(form, "keep", namesOf(form.either), listed ? "all that the list of trials has" : "no more columns"),
  );
}

function oddities(form) {
  const doubt = (field) => setting(form, field, [[undefined, "ask me"], ...plain(["drop", "keep"])]);
  const fields = [
    setting(form, "decimal", [[undefined, "as it seems"], ...pairs({ ".": "point", ",": "comma" })]),
    setting(form, "serials", [[undefined, "ask me"], ...plain(["dates", "numbers"])]),
    setting(form, "tallies", [
      [undefined, "ask me"],
      ["keep", "each row is one event"],
    ]),
    setting(form, "encoding", [[undefined, "UTF-8"], ...ENCODINGS]),
    ["repeats", "unfinished", "zeros"].map(doubt),
  ];
  return html("details", { id: "oddities" }, html("summary", {}, "Odd files"), box("fields three", fields));
}

/** `events` and `roster` are the columns of a file of events and of the list of trials. */
export function columnFields(table, { events, roster }, onChange) {
  const change = (fields) =>
    onChange(Object.fromEntries(pairs({ ...table, ...fields }).filter(([, value]) => value !== undefined)));
  const form = { table, events, either: [...roster, ...events.filter(({ name }) => !has(roster, name))], change };
  // With no columns to choose from, the other questions would only push the fault out of sight.
  if (!events.length) return oddities(form);
  const wide = table.series !== undefined;
  const series = events.filter(holdsLists).map(({ name }) => ({ column: name }));
  const unset = Object.fromEntries(
    ["node", "time", "kind", "kinds", "interventions"].map((field) => [field, undefined]),
  );
  const reshape = (shape) => change(shape === "wide" ? { ...unset, series } : { series: undefined });
  const shapes = segments("shape", SHAPES, wide ? "wide" : "long", reshape);
  return [
    html(
      "div",
      { class: "choices", role: "radiogroup", "aria-label": "A row is" },
      html("span", {}, "A row is"),
      shapes,
    ),
    wide ? rowPerTrial(form) : rowPerEvent(form),
    trials(form, wide, roster.length > 0),
    oddities(form),
  ];
}
