// The best structures, and what was learned of the unknown parameters.

import { hint, html, svg } from "../dom.js";
import { chance, linkName, rounded } from "../format.js";
import { INK, keyOf } from "./drawing.js";

const MOST_STRUCTURES = 6;
const MOST_PARAMETERS = 12;
const MOST_LINKS_REPEATED = 4;

/** In a large space every structure may be improbable, and they must still be told apart. */
const share = (value) => (value > 0 && value < 0.005 ? value.toExponential(0) : chance(value));
const cell = (...content) => html("td", { class: "number" }, content);
const chip = (link) => html("span", { class: `chip ${link.relation}` }, linkName(link));
const table = ([first, ...others], rows) =>
  html(
    "table",
    {},
    html(
      "thead",
      {},
      html(
        "tr",
        {},
        html("th", {}, first),
        others.map((name) => html("th", { class: "number" }, name)),
      ),
    ),
    html(
      "tbody",
      {},
      rows.map((cells) => html("tr", {}, cells)),
    ),
  );

export function drawStructures({ structures, parameters, entropy_bits, log_evidence, log_evidence_se, exact }) {
  const scored = log_evidence !== null;
  const rows = structures
    .slice(0, MOST_STRUCTURES)
    .map((structure) => [
      html("td", { title: structure.name }, described(structure, structures[0])),
      cell(meter(structure.probability), html("span", { class: "chance" }, share(structure.probability))),
      scored && cell(structure.log_likelihood?.toFixed(2) ?? "impossible"),
    ]);
  const estimates = parameters
    .slice(0, MOST_PARAMETERS)
    .map(({ parameter, cause, effect, mean, low, high }) => [
      html(
        "td",
        {},
        parameter.replace(".", " "),
        effect !== null && ` (${cause === null ? effect : linkName({ cause, effect })})`,
      ),
      cell(rounded(mean)),
      cell(`${rounded(low)} to ${rounded(high)}`),
    ]);
  const evidence = scored
    ? ` · log evidence ${log_evidence.toFixed(2)}${log_evidence_se >= 0.005 ? ` ± ${log_evidence_se.toFixed(2)}` : ""}`
    : "";
  return [
    table(["Structure", "Probability", ...(scored ? ["Log-likelihood"] : [])], rows),
    estimates.length > 0 && table(["Unknown", "Mean", "90% interval"], estimates),
    parameters.length > estimates.length && hint(`The first ${estimates.length} of ${parameters.length} unknowns.`),
    hint(`Entropy ${entropy_bits.toFixed(2)} bits${evidence} · ${exact ? "exact" : "estimated"}`),
  ];
}

/** A large structure is easier to read by how it differs from the best. */
function described(structure, best) {
  const { name, links } = structure;
  const givenName = links.length ? !/->|-\|/.test(name) : name !== "(no links)";
  if (givenName) return [html("b", {}, name), " ", links.map(chip)];
  const beyond = (some, others) => some.filter((link) => !others.some((other) => keyOf(other) === keyOf(link)));
  const [added, dropped] = [beyond(links, best.links), beyond(best.links, links)];
  if (structure === best || links.length <= Math.max(MOST_LINKS_REPEATED, added.length + dropped.length)) {
    return links.length ? links.map(chip) : "no links";
  }
  return [
    "the best",
    added.length > 0 && [" with ", added.map(chip)],
    dropped.length > 0 && [" without ", dropped.map(chip)],
  ];
}

const meter = (value) =>
  svg(
    "svg",
    { width: 56, height: 9, "aria-hidden": "true" },
    svg("rect", { width: 56, height: 9, rx: 2, fill: "#edf0f3" }),
    svg("rect", { width: 56 * value, height: 9, rx: 2, fill: INK }),
  );
