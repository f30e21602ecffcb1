// The same question under each scheme: a row for each link, and a column of bars for each scheme.

import { hint, svg } from "../dom.js";
import { capitalised, chance } from "../format.js";
import { chancesIn, inReadingOrder, keyOf, linkName, relationsIn } from "../links.js";
import { COLOURS, FAINT, MUTED, caption, figure, linkLabel, shortened, text, tooltip, widest } from "./drawing.js";

const MOST_ROWS = 10;

const explained = (scheme, detail) =>
  detail.startsWith(`The ${scheme} `) ? detail : `${capitalised(scheme)}: ${detail}`;

/** `outcomes` has a key for each scheme, with no value until it is answered. */
export function drawSchemes(outcomes, chosen, width) {
  const schemes = Object.keys(outcomes);
  const answered = schemes.filter((scheme) => outcomes[scheme]?.result);
  const all = answered.flatMap((scheme) => relationsIn(outcomes[scheme].result.links));
  all.sort((first, second) => first.chance - second.chance); // So that the Map keeps each link's highest.
  const links = [...new Map(all.map((link) => [keyOf(link), link])).values()];
  const shown = inReadingOrder(links, MOST_ROWS);
  const labels = shown.map((link) => linkLabel(link, width * (answered.length > 3 ? 0.3 : 0.4)));
  const left = widest(labels) + 16;
  const drawn = schemes.filter((scheme) => !outcomes[scheme]?.problem);
  const column = (width - left + 10) / drawn.length;
  const step = Math.max(21, Math.min(44, 176 / shown.length));
  const y = (row) => 24 + step * (row + 0.5);
  const columns = drawn.map((scheme, index) => {
    const [x, outcome, length] = [left + index * column, outcomes[scheme], Math.max(0, column - 54)];
    const chances = outcome?.result && chancesIn(outcome.result.links);
    const bar = (link, row) => {
      const value = chances.get(keyOf(link)) ?? 0;
      const box = { x, y: y(row) - 6, height: 12, rx: 2 };
      return [
        svg("rect", { ...box, width: length, fill: FAINT }),
        svg("rect", { ...box, width: value * length, fill: COLOURS[link.relation] }),
        text(x + length + 38, y(row), chance(value), { "font-size": 12, "text-anchor": "end" }),
      ];
    };
    return svg(
      "g",
      { class: `scheme ${scheme}` },
      text(
        x,
        10,
        shortened(capitalised(scheme), column - 10),
        scheme === chosen ? { "font-weight": 700 } : { fill: MUTED },
      ),
      chances ? shown.map(bar) : caption(x, y(0), "working…"),
    );
  });
  return [
    links.length > 0 &&
      figure(
        width,
        y(shown.length - 0.5),
        "The probability of each link under each scheme",
        shown.map((link, row) => text(0, y(row), labels[row], {}, tooltip(linkName(link)))),
        columns,
      ),
    links.length > shown.length && hint(`The ${shown.length} links that are likeliest under some scheme.`),
    answered.length > 0 &&
      schemes
        .filter((scheme) => outcomes[scheme]?.problem)
        .map((scheme) => hint(explained(scheme, outcomes[scheme].problem.faults[0].detail))),
  ];
}
