// The study: how its scoring goes, its links by condition, and a table of its trials. Only the rows in view are drawn.

import { browsed, byCondition, columns, conditions, filtered, grouping, shownLinks } from "../browsing.js";
import { action, menu, plain } from "../controls.js";
import { $, hint, html, refill, worded } from "../dom.js";
import { downloadButtons, saveCsv, saveFigure, saveRows } from "../downloads.js";
import { drawConditions } from "../figures/matrices.js";
import { counted } from "../format.js";
import { scoring, studyTable } from "../scoring.js";
import { amend, refresh, state, watch } from "../store.js";
import { perform, shareDone } from "../tasks.js";
import { showTrial } from "./trials.js";

/** A row's height is fixed in the style sheet. */
const [ROW, ROWS_DRAWN, MOST_CHOICES] = [30, 28, 500];
const TABLES = [
  ["link", "a row for each link"],
  ["structure", "a row for each structure"],
  ["parameter", "a row for each learned parameter"],
];
const scroller = $("#rows");

const browse = (changes) => amend({ browsing: { ...state.browsing, ...changes } });
const shown = () => state.view === "study";
const number = (count) => count.toLocaleString("en");

function download() {
  const [by, { name }] = [$("#table-kind").value, state];
  perform("Preparing the table…", (following) => studyTable(by, following), {
    onDone: (text) => saveCsv(`${name}-by-${by}`, text),
  });
}

function drawProgress() {
  const { scores, progress, problem } = scoring;
  const failed = scores?.filter((score) => score.error) ?? [];
  const toggle = () => browse({ failed: !state.browsing.failed });
  refill(
    $("#progress"),
    progress && [
      html("progress", { value: shareDone(scoring), "aria-label": "Trials scored" }),
      html("p", {}, `Scored ${number(progress.done + progress.failed)} of ${counted(progress.total, "trial")}…`),
    ],
    problem && html("p", {}, "The study has not been scored. ", worded(problem.faults[0].detail)),
    scores && html("p", {}, `${counted(scores.length - failed.length, "trial")} scored.`),
    (failed.length > 0 || state.browsing.failed) &&
      action(state.browsing.failed ? "Show all" : `Show the ${number(failed.length)} that failed`, toggle),
  );
  refill(
    $("#failures"),
    failed.length > 0 &&
      html(
        "p",
        { class: "warning" },
        worded(`${counted(failed.length, "trial")} could not be scored. The first: ${failed[0].error}`),
      ),
  );
  $("#download-study").disabled = !scores;
}

function saveConditions() {
  const rows = byCondition(scoring.links).flatMap(({ name, means }) =>
    [...means]
      .filter(([, found]) => found)
      .map(([link, { mean, trials }]) => [name, link.cause, link.effect, link.relation, mean, trials]),
  );
  const titles = [grouping()?.title ?? "trials", "cause", "effect", "relation", "mean_chance", "trials_scored"];
  saveRows(`${state.name}-conditions`, [titles, ...rows]);
}

function drawByCondition() {
  const [holder, column, links] = [$("#conditions"), grouping(), shownLinks()];
  const groups = scoring.scores && links.length ? byCondition(links) : [];
  const choices = [["", "nothing"], ...conditions().map(({ key, title }) => [key, title])];
  const formats = { CSV: saveConditions, SVG: () => saveFigure(`${state.name}-conditions`, holder) };
  refill(
    $("#group"),
    "Group by",
    menu(choices, column?.key ?? "", (group) => browse({ group })),
  );
  refill($("#conditions-card .buttons"), downloadButtons("the links by condition", groups.length, formats));
  const some =
    links.length < scoring.links?.length
      ? ` These are the ${links.length} likeliest of ${scoring.links.length} links.`
      : "";
  refill(
    holder,
    groups.length
      ? [
          drawConditions(column?.title ?? "trials", groups, links, holder.clientWidth),
          hint(
            `The mean chance of each link, over the scored trials in the table below, whose number is in brackets.${some}`,
          ),
        ]
      : hint(scoring.progress ? "These appear once every trial is scored." : "No scored trial is in the table below."),
  );
}

function heading({ key, title, format }) {
  const { sort, descending } = state.browsing;
  const order = sort === key && (descending ? "descending" : "ascending");
  const next = () => browse({ sort: key, descending: sort === key ? !descending : Boolean(format) });
  return html("th", { class: format && "number", "aria-sort": order }, action(title, next, { title }));
}

function filter({ key, title, values }) {
  const { filters } = state.browsing;
  const others = filters.filter(([other]) => other !== key);
  const change = (value) => browse({ filters: value === undefined ? others : [...others, [key, value]] });
  const choices = [[undefined, "all"], ...plain(values)];
  const picker = menu(choices, new Map(filters).get(key), change, { "aria-label": `Filter by ${title}` });
  return html("label", { class: "inline" }, title, picker);
}

function drawFilters() {
  const useful = conditions().filter(({ values }) => values.length > 1 && values.length <= MOST_CHOICES);
  refill($("#filters"), useful.map(filter));
}

function drawHead() {
  const widths = columns().map(({ key, title, at, values }) => {
    const sample = key === "id" ? [...state.trials.keys()].slice(-200).map(at) : (values?.slice(0, 200) ?? []);
    const letters = Math.max(title.length + 2, ...sample.map((words) => words.length + 2), 7);
    return key === "note" ? 480 : Math.min(250, 16 + 7.6 * (key === "best" ? 26 : letters));
  });
  refill(
    $("colgroup", scroller),
    widths.map((width) => html("col", { width: Math.round(width) })),
  );
  refill($("thead", scroller), html("tr", {}, columns().map(heading)));
  const [count, total] = [filtered().length, state.trials.length];
  $("#count").textContent = count < total ? `${number(count)} of ${number(total)}` : "";
  $("#search").value = state.browsing.search;
  const formats = { CSV: saveTrials, SVG: () => saveFigure(`${state.name}-trials`, scroller) };
  refill($("#trials-card .buttons"), downloadButtons("the table of trials", scoring.scores, formats));
}

function saveTrials() {
  const rows = browsed().map((index) => columns().map(({ at }) => at(index)));
  saveRows(`${state.name}-trials`, [columns().map(({ title }) => title), ...rows]);
}

function cell({ key, at, format, link }, index) {
  const value = at(index);
  if (key === "id") {
    const edited = index in state.edits && html("span", { class: "edited", title: "Edited" }, " ✎");
    return html("th", { scope: "row", title: value }, html("button", { class: "quiet" }, value), edited);
  }
  if (value === undefined) return html("td", {});
  if (!format) return html("td", { title: value }, value);
  const depth = link && `${link.relation} depth-${Math.round(4 * value)}`;
  return html("td", { class: `number ${depth || ""}`, title: value }, format(value));
}

const firstRow = () => Math.max(0, Math.min(Math.floor(scroller.scrollTop / ROW) - 4, browsed().length - ROWS_DRAWN));

function drawRows() {
  const [order, first] = [browsed(), firstRow()];
  const some = order.slice(first, first + ROWS_DRAWN);
  const spacer = (key, rows) =>
    html("tr", { class: "spacer", "data-key": key, "aria-hidden": "true" }, html("td", { height: rows * ROW }));
  const row = (index) =>
    html(
      "tr",
      { "data-key": index, class: scoring.scores?.[index].error && "failed", onclick: () => showTrial(index) },
      columns().map((column) => cell(column, index)),
    );
  refill(
    $("tbody", scroller),
    spacer("above", first),
    some.map(row),
    spacer("below", order.length - first - some.length),
  );
}

export function startStudy() {
  const whileShown = (read, draw) =>
    watch(
      () => [shown(), ...(shown() ? read() : [])],
      () => shown() && draw(),
    );
  refill(
    $("#table-kind"),
    TABLES.map(([value, words]) => html("option", { value }, words)),
  );
  $("#download-study").onclick = download;
  $("#search").oninput = ({ target }) => browse({ search: target.value });
  scroller.onscroll = refresh;
  whileShown(() => [scoring, state.browsing.failed], drawProgress);
  whileShown(() => [filtered(), scoring.problem, state.browsing.group, $("#conditions").clientWidth], drawByCondition);
  whileShown(() => [conditions(), state.browsing.filters], drawFilters);
  whileShown(() => [browsed(), state.browsing], drawHead);
  watch(
    () => [state.browsing],
    () => scroller.scrollTo({ top: 0 }),
  );
  whileShown(() => [browsed(), firstRow(), state.edits], drawRows);
}
