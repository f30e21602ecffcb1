// The best structures.

import { hint, html } from "../dom.js";
import { share } from "../format.js";
import { keyOf, linkName } from "../links.js";
import { meter, numberCell as cell, table } from "./table.js";

const MOST_STRUCTURES = 6;
const MOST_LINKS_REPEATED = 4;

const chip = (link) => [html("span", { class: `chip ${link.relation}` }, linkName(link)), " "];

export function drawStructures({ structures, entropy_bits, log_evidence, log_evidence_se, exact }) {
  const scored = log_evidence !== null;
  const rows = structures
    .slice(0, MOST_STRUCTURES)
    .map((structure) => [
      html("td", {}, html("div", { class: "chips" }, described(structure, structures[0]))),
      cell(meter(structure.probability), html("span", { class: "chance" }, share(structure.probability))),
      scored && cell(structure.log_likelihood?.toFixed(2) ?? "none"),
    ]);
  const evidence = scored
    ? ` · log evidence ${log_evidence.toFixed(2)}${log_evidence_se >= 0.005 ? ` ± ${log_evidence_se.toFixed(2)}` : ""}`
    : "";
  return [
    table(["Structure", "Probability", ...(scored ? ["Log-likelihood"] : [])], rows),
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
