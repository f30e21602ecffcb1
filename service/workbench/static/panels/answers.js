// The cards that show a trial's answers. Each is drawn from the current inquiry, and is marked busy until that has it.

import { action, segments } from "../controls.js";
import { $, hint, html, refill } from "../dom.js";
import { downloadButtons, saveCsv, saveFigure, saveRows } from "../downloads.js";
import { drawBelief } from "../figures/belief.js";
import { drawGraph } from "../figures/graph.js";
import { drawMatrix } from "../figures/matrices.js";
import { delaysIn, drawDelays, drawParameters } from "../figures/parameters.js";
import { drawSchemes } from "../figures/schemes.js";
import { drawStructures } from "../figures/structures.js";
import { inquiry } from "../inquiry.js";
import { SCHEMES, concessions, isTimed, nodesOf } from "../request.js";
import { tableOf } from "../scoring.js";
import { amend, state, watch } from "../store.js";
import { perform } from "../tasks.js";
import { shownNodes, shownTrial, trialName } from "../work.js";

const USUAL_TOP = 64;
const MOST_NODES_IN_GRAPH = 10;

/** The server writes the table, from a batch of one, so it has the same columns as a whole study's. */
export function saveTable(part, by, file = part) {
  const [{ asked }, { id, columns }, name] = [inquiry.outcomes[part], shownTrial(), trialName()];
  const batch = { defaults: { options: { top: USUAL_TOP } }, items: [{ ...asked, id, columns }] };
  perform("Preparing the table…", (following) => tableOf(batch, by, following), {
    onDone: (text) => saveCsv(`${name}-${file}`, text),
  });
}

const outcomesByScheme = () =>
  Object.fromEntries(
    Object.keys(SCHEMES).map((each) => [each, inquiry.outcomes[each === inquiry.scheme ? "main" : each]]),
  );

/** How the question was changed for the schemes that could not take it as it is. */
function conceded() {
  const { asked } = inquiry.outcomes.main;
  const rivals = inquiry.rivals.filter(
    (rival) => asked && inquiry.outcomes[rival]?.result && concessions(asked, rival).length,
  );
  if (!rivals.length) return undefined;
  if (isTimed(rivals[0]))
    return hint("The schemes that read times take no background by chance, so they learn their own.");
  const changes = concessions(asked, rivals[0]).map(([pointer]) =>
    pointer.startsWith("/hypotheses") ? "rules out cycles" : "takes the background as random",
  );
  return hint(`The contingency scheme ${[...new Set(changes)].join(" and ")}.`);
}

function saveComparison() {
  const fields = ["cause", "effect", "generative", "preventative", "none"];
  const rows = Object.entries(outcomesByScheme()).flatMap(([scheme, { result, problem }]) =>
    (result?.links ?? [{}]).map((link) => [scheme, ...fields.map((field) => link[field]), problem?.faults[0].detail]),
  );
  saveRows(`${trialName()}-schemes`, [["scheme", ...fields, "error"], ...rows]);
}

function saveDelays() {
  const fields = ["cause", "effect", "chance", "mean", "low", "high"];
  const rows = delaysIn(inquiry.outcomes.main.result).map((link) => fields.map((field) => link[field]));
  saveRows(`${trialName()}-delays`, [fields, ...rows]);
}

const linksAs = () => state.linksAs ?? (shownNodes().length > MOST_NODES_IN_GRAPH ? "matrix" : "graph");

function drawLinks({ links, settings }, width) {
  const order = [...new Set([...shownNodes(), ...nodesOf(settings)])];
  if (!links.length) return hint("The hypotheses allow no link.");
  return (linksAs() === "matrix" ? drawMatrix : drawGraph)(links, order, width);
}

function linkChoices() {
  const choices = [
    ["graph", "Graph"],
    ["matrix", "Matrix"],
  ];
  const buttons = segments("links-as", choices, linksAs(), (chosen) => amend({ linksAs: chosen }));
  return html("div", { class: "choices", role: "radiogroup", "aria-label": "Show the links as" }, buttons);
}

/**
 * `parts` are those of the inquiry that a card needs, if more than the main one. It is drawn from the result of the
 * first, and is left out unless that `has` something for it.
 */
const CARDS = {
  links: { title: "Links", draw: drawLinks, controls: linkChoices, csv: () => saveTable("main", "link", "links") },
  delays: { title: "Delays", has: (result) => delaysIn(result).length, draw: drawDelays, csv: saveDelays },
  structures: {
    title: "Best structures",
    draw: drawStructures,
    csv: () => saveTable("main", "structure", "structures"),
  },
  parameters: {
    title: "Learned parameters",
    has: (result) => result.parameters.length,
    draw: drawParameters,
    csv: () => saveTable("main", "parameter", "parameters"),
  },
  belief: {
    title: "Belief over time",
    parts: () => ["belief"],
    draw: ({ trajectory }, width) =>
      trajectory?.length ? drawBelief(trajectory, width) : hint("No time in `options.at` is on the timeline."),
    csv: () => saveTable("belief", "time"),
  },
  schemes: {
    title: "Every scheme",
    parts: () => ["main", ...inquiry.rivals],
    draw: (_, width) => [drawSchemes(outcomesByScheme(), inquiry.scheme, width), conceded()],
    csv: saveComparison,
  },
};

function content(name, parts, width) {
  const { main, [parts[0]]: own } = inquiry.outcomes;
  const unasked = parts.filter((part) => !inquiry.outcomes[part] && !inquiry.pending.includes(part));
  if (unasked.length && main.result) {
    return [
      hint("On so many events this takes several times as long as the answer did."),
      action("Work it out", () => inquiry.ask(...unasked), { class: "" }),
    ];
  }
  if (parts.some((part) => inquiry.outcomes[part]?.result)) return CARDS[name].draw(own?.result, width);
  const explained = name === "links" || main.result;
  return hint(explained ? `No answer. ${own.problem.faults[0].detail}` : "No answer.");
}

function drawCard(name) {
  const [{ title, has, controls, csv, parts: needs }, card, holder] = [CARDS[name], $(`#${name}-card`), $(`#${name}`)];
  const [parts, { main }] = [needs?.() ?? ["main"], inquiry.outcomes];
  const busy = !main || parts.some((part) => inquiry.pending.includes(part));
  // The comparison is drawn once, unless a scheme is slow enough for the others to be worth seeing first.
  const early = parts.length > 1 && main && inquiry.slow;
  card.ariaBusy = busy && !early;
  if (main) card.hidden = Boolean(has) && !(main.result && has(main.result));
  if ((!busy || early) && !card.hidden) refill(holder, content(name, parts, holder.clientWidth));
  const formats = { CSV: csv, SVG: () => saveFigure(`${trialName()}-${name}`, holder) };
  const buttons = downloadButtons(title.toLowerCase(), !busy && $(":scope > svg, table", holder), formats);
  refill($(".bar", card), html("h2", {}, title), controls?.(), html("div", { class: "buttons" }, buttons));
}

export function startAnswers() {
  const skeleton = ([name, { has }]) =>
    html(
      "section",
      { class: "card answer", id: `${name}-card`, hidden: Boolean(has) },
      html("div", { class: "bar" }),
      html("div", { id: name, class: "figure" }),
    );
  $("#code-card").before(...Object.entries(CARDS).map(skeleton));
  for (const [name, { parts }] of Object.entries(CARDS)) {
    const news = () => (parts?.() ?? []).flatMap((part) => [inquiry.outcomes[part], inquiry.pending.includes(part)]);
    const read = () => [
      inquiry,
      inquiry?.outcomes.main,
      inquiry?.slow,
      state.linksAs,
      $("main").clientWidth,
      ...(inquiry ? news() : []),
    ];
    watch(read, () => inquiry && drawCard(name));
  }
}
