// Handing the user a file: a table as CSV, a figure as SVG, or the work as JSON.

import { action } from "./controls.js";
import { $, html, svg } from "./dom.js";
import { drawTable } from "./figures/table.js";

const FORMULA = /^(?![-+](\d*[.,])?\d+([eE][-+]?\d+)?$)([\t\r\n]|\s*[-+=@＋－＝＠])/;

export function save(name, type, ...content) {
  const href = URL.createObjectURL(new Blob(content, { type }));
  html("a", { href, download: name.replace(/[\\/:*?"<>|]+/g, "_") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Without a byte-order mark, Excel would garble every accent. */
export const saveCsv = (name, text) => save(`${name}.csv`, "text/csv", "\ufeff", text);

/** As in the server's tables, an apostrophe keeps a spreadsheet from running text as a formula. */
function cell(value) {
  const text = typeof value === "string" && FORMULA.test(value) ? `'${value}` : String(value ?? "");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const saveRows = (name, rows) => saveCsv(name, rows.map((row) => `${row.map(cell).join(",")}\r\n`).join(""));

/** The figure or the table in `holder`. It is on white whatever the theme, since it is bound for paper. */
export function saveFigure(name, holder) {
  const figure = $(":scope > svg", holder)?.cloneNode(true) ?? drawTable($("table", holder));
  $(".transient", figure)?.remove();
  figure.prepend(svg("rect", { width: "100%", height: "100%", fill: "var(--paper)" }));
  const swatch = document.body.appendChild(html("span", { class: "on-paper" }));
  const colours = new Map();
  for (const element of figure.querySelectorAll("*")) {
    for (const paint of [...element.attributes].filter(({ value }) => value.startsWith("var(--"))) {
      if (!colours.has(paint.value)) {
        swatch.style.color = paint.value;
        colours.set(paint.value, getComputedStyle(swatch).color);
      }
      paint.value = colours.get(paint.value);
    }
  }
  swatch.remove();
  save(`${name}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(figure));
}

/** A button for each format that is given a function. */
export const downloadButtons = (what, ready, formats) =>
  Object.entries(formats).map(([format, onclick]) =>
    action(format, onclick, { "aria-label": `Download ${what} as ${format}`, disabled: !ready }),
  );
