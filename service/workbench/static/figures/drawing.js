// What the figures share. They are styled by attributes, so a downloaded figure needs only its colours filled in.

import { svg } from "../dom.js";
import { arrow } from "../links.js";

export const [INK, MUTED, EDGE, LINE, FAINT, PAPER] = ["ink", "muted", "edge", "line", "faint", "paper"].map(
  (name) => `var(--${name})`,
);
export const COLOURS = { generative: "var(--generative)", preventative: "var(--preventative)" };
export const DASHES = { generative: null, preventative: "7 4" };

const FONT = "Helvetica, Arial, sans-serif";
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `13px ${FONT}` });

export const textWidth = (words) => ruler.measureText(words).width;

export const widest = (labels) => labels.reduce((most, label) => Math.max(most, textWidth(label)), 0);

/** Cut in the middle, since long names often differ only at the end. */
export function shortened(words, width) {
  if (textWidth(words) <= width) return words;
  const letters = [...words];
  const cut = (kept) =>
    `${letters.slice(0, Math.ceil(kept * 0.6)).join("")}…${letters.slice(letters.length - Math.floor(kept * 0.4)).join("")}`;
  let kept = Math.min(letters.length - 1, Math.ceil(width / 3));
  while (kept > 1 && textWidth(cut(kept)) > width) kept--;
  return cut(kept);
}

/** In one line if it fits, and otherwise in two. */
export function wrapped(words, width) {
  if (textWidth(words) <= width) return [words];
  const middle = words.length / 2;
  const breaks = [...words.matchAll(/[\s_./-](?=.)|\p{Ll}(?=\p{Lu})/gu)].map((found) => found.index + found[0].length);
  const at = breaks.sort((first, second) => Math.abs(first - middle) - Math.abs(second - middle))[0];
  return (at ? [words.slice(0, at).trimEnd(), words.slice(at)] : [words]).map((part) => shortened(part, width));
}

/** A short name leaves its room to a long one. */
export function linkLabel({ cause, effect, relation }, width) {
  const room = (other) => width - 22 - Math.min(textWidth(other), width / 2 - 11);
  return `${shortened(cause, room(effect))} ${arrow(relation)} ${shortened(effect, room(cause))}`;
}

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
/** Lines of a name, centred on `y`, with the whole name as a tooltip. */
export const nameLabel = (x, y, lines, name, anchor) =>
  lines.map((words, index) =>
    text(x, y + 13 * (index - (lines.length - 1) / 2), words, { "text-anchor": anchor }, tooltip(name)),
  );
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

/** How far a label may pass the end of an axis. A longer one, such as a timestamp, is turned inwards. */
const AXIS_MARGIN = 20;

/** Grid lines from `top` to `bottom` at round times, labelled below. */
export function timeAxis(from, to, x, top, bottom) {
  const room = Math.max(140, 2.5 * textWidth(String(Math.round(to))) + 30);
  const step = roundStep(((to - from) * room) / (x(to) - x(from)));
  const first = Math.ceil(from / step - 1e-9);
  return Array.from({ length: Math.min(100, Math.floor(to / step + 1e-9) - first + 1) }, (_, index) => {
    const time = snapped((first + index) * step, step);
    const overhang = textWidth(String(time)) / 2 - AXIS_MARGIN;
    const anchor = x(time) - overhang < x(from) ? "start" : x(time) + overhang > x(to) ? "end" : "middle";
    return [line(x(time), top, x(time), bottom + 4, FAINT), caption(x(time), bottom + 14, String(time), anchor)];
  });
}
