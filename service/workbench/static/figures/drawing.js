// What the figures share. They are styled by attributes, so a downloaded figure needs no style sheet.

import { svg } from "../dom.js";
import { arrow } from "../format.js";

export const INK = "#1c2733";
export const MUTED = "#5b6875";
export const LINE = "#dde2e8";
export const COLOURS = { generative: "#0b6aa8", preventative: "#c2410c" };
export const DASHES = { generative: null, preventative: "7 4" };

const FONT = "Helvetica, Arial, sans-serif";
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `13px ${FONT}` });

export const textWidth = (words) => ruler.measureText(words).width;

export function shortened(words, width) {
  if (textWidth(words) <= width) return words;
  const letters = [...words].slice(0, 60);
  while (letters.length > 1 && textWidth(`${letters.join("")}…`) > width) letters.pop();
  return `${letters.join("")}…`;
}

export const linkLabel = ({ cause, effect, relation }, width) =>
  `${shortened(cause, width / 2 - 10)} ${arrow(relation)} ${shortened(effect, width / 2 - 10)}`;

export const figure = (width, height, label, ...children) =>
  svg(
    "svg",
    {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": label,
      "font-family": FONT,
      "font-size": 13,
    },
    children,
  );

export const text = (x, y, words, attributes = {}, ...children) =>
  svg("text", { x, y, dy: "0.35em", fill: INK, ...attributes }, words, children);
export const caption = (x, y, words, anchor) =>
  text(x, y, words, { fill: MUTED, "font-size": 12, "text-anchor": anchor });
export const line = (x1, y1, x2, y2, stroke = LINE, attributes = {}) =>
  svg("line", { x1, y1, x2, y2, stroke, ...attributes });
export const tooltip = (words) => svg("title", {}, words);

/** A row of [symbol, words] from the left, wrapping at `right`. Each symbol is drawn about the origin. */
export function legend(left, top, right, entries) {
  let [x, y] = [left, top];
  const element = svg(
    "g",
    {},
    entries.map(([symbol, words]) => {
      const width = 50 + textWidth(words) * (12 / 13);
      if (x > left && x + width - 20 > right) [x, y] = [left, y + 20];
      x += width;
      return svg("g", { transform: `translate(${x - width + 11} ${y})` }, symbol, caption(17, 0, words));
    }),
  );
  return { element, bottom: y + 12 };
}

/** The largest of 1, 2 and 5 times a power of ten that is no more than `size`. */
export function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * ([5, 2].find((factor) => factor * power <= size) ?? 1);
}

export function snapped(time, step) {
  const decimals = Math.min(100, Math.max(0, -Math.floor(Math.log10(step))));
  return Number((Math.round(time / step) * step).toFixed(decimals));
}

/** A time with as many digits as can matter in a view of this span. */
export const readable = (time, { from, to }) => snapped(time, 10 ** Math.floor(Math.log10((to - from) / 1e4)));

/** Grid lines from `top` to `bottom` at round times, labelled below. */
export function timeAxis(from, to, x, top, bottom) {
  const room = Math.max(140, 2.5 * textWidth(String(Math.round(to))) + 30);
  const step = roundStep(((to - from) * room) / (x(to) - x(from)));
  const first = Math.ceil(from / step - 1e-9);
  return Array.from({ length: Math.floor(to / step + 1e-9) - first + 1 }, (_, index) => {
    const time = snapped((first + index) * step, step);
    return [line(x(time), top, x(time), bottom + 4, "#edf0f3"), caption(x(time), bottom + 14, String(time), "middle")];
  });
}

/** A result's links as one record for each relation that has a chance, likeliest first. */
export const relationsIn = (links) =>
  links
    .flatMap((link) =>
      Object.keys(COLOURS).map((relation) => ({
        cause: link.cause,
        effect: link.effect,
        relation,
        chance: link[relation],
      })),
    )
    .filter((link) => link.chance > 0)
    .sort((first, second) => second.chance - first.chance);

/** The likeliest few, sorted by name so that a row stays where it is as the evidence changes. */
export const inReadingOrder = (links, most) =>
  links
    .toSorted((first, second) => second.chance - first.chance)
    .slice(0, most)
    .sort((first, second) => keyOf(first).localeCompare(keyOf(second), "en", { numeric: true }));

export const keyOf = ({ cause, effect, relation }) => JSON.stringify([cause, effect, relation]);
export const chancesIn = (links) => new Map(relationsIn(links).map((link) => [keyOf(link), link.chance]));
