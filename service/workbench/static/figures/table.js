// Tables: on the page, and as a figure for those who download one.

import { $$, html, svg } from "../dom.js";
import { FAINT, INK, MUTED, figure, line, shortened, text, widest } from "./drawing.js";

const [ROW, GAP, WIDEST_CELL] = [24, 20, 900];

export const numberCell = (...content) => html("td", { class: "number" }, content);

/** Every column but the first holds numbers. */
export function table(titles, rows) {
  const head = titles.map((title, index) => html("th", { class: index > 0 && "number" }, title));
  const body = rows.map((cells) => html("tr", {}, cells));
  return html("table", { class: "listing" }, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body));
}

export const meter = (value) =>
  svg(
    "svg",
    { width: 56, height: 9, "aria-hidden": "true" },
    svg("rect", { width: 56, height: 9, rx: 2, fill: FAINT }),
    svg("rect", { width: 56 * value, height: 9, rx: 2, fill: INK }),
  );

/** The rows of a table on the page, but for those that only make room. */
export function drawTable(element) {
  const rows = $$("tr:not(.spacer)", element).map((row) => [...row.cells]);
  const words = rows.map((cells) => cells.map((cell) => shortened(cell.textContent.trim(), WIDEST_CELL)));
  const widths = words[0].map((_, column) => widest(words.map((row) => row[column] ?? "")) + GAP);
  const edges = widths.reduce((sums, width) => [...sums, sums.at(-1) + width], [0]);
  const entry = (cell, row, column) => {
    const right = cell.matches(".number");
    const style = { "text-anchor": right ? "end" : "start", fill: row ? INK : MUTED };
    return text(
      right ? edges[column + 1] - GAP / 2 : edges[column] + GAP / 2,
      ROW * (row + 0.5),
      words[row][column],
      style,
    );
  };
  return figure(
    Math.ceil(edges.at(-1)),
    ROW * rows.length + 1,
    "A table",
    rows.map((cells, row) => [
      cells.map((cell, column) => entry(cell, row, column)),
      line(0, ROW * (row + 1), edges.at(-1), ROW * (row + 1)),
    ]),
  );
}
