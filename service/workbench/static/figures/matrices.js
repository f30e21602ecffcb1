// Chances as a grid of cells, darker if likelier: of every link at once, and of each link by condition.

import { hint, svg } from "../dom.js";
import { chance, counted } from "../format.js";
import { linkName, relationsIn } from "../links.js";
import {
  COLOURS,
  FAINT,
  INK,
  PAPER,
  caption,
  figure,
  legend,
  linkLabel,
  shortened,
  text,
  textWidth,
  tooltip,
  widest,
} from "./drawing.js";

const [WIDEST_CELL, LEAST_WRITTEN] = [84, 0.05];

/** `rows` and `columns` are {name, label}, and `cellAt` gives {chance, relation, title}, or nothing. */
function drawGrid({ title, corner, rows, columns, cellAt, sparse }, width) {
  const left = Math.max(textWidth(corner[0]), widest(rows.map((row) => row.label))) + 12;
  const longest = widest(columns.map((column) => column.label));
  const step = Math.min(Math.max(WIDEST_CELL, longest + 16), (width - left) / columns.length);
  const turned = longest > step - 6;
  const top = (turned ? longest + 10 : 22) + (corner[1] ? 18 : 0);
  const height = Math.max(14, Math.min(step, sparse ? 40 : 28));
  const fontSize = Math.min(13, height - 2, turned ? step : 13);
  const written = (value) => (step >= 38 ? chance(value) : step >= 21 && chance(value).replace("0.", "."));
  const cell = (row, column) => {
    const [found, x, y] = [cellAt(row, column), left + column * step, top + row * height];
    if (!found) return undefined;
    const box = { x, y, width: step - 1, height: height - 1, rx: 2 };
    const words = (!sparse || found.chance >= LEAST_WRITTEN) && written(found.chance);
    const style = {
      "text-anchor": "middle",
      "font-size": Math.min(12, step / 2.4),
      fill: found.chance > 0.62 ? PAPER : INK,
    };
    return svg(
      "g",
      { class: "cell" },
      tooltip(`${found.title}: ${found.chance.toPrecision(4)}`),
      svg("rect", { ...box, fill: FAINT }),
      svg("rect", { ...box, fill: COLOURS[found.relation], "fill-opacity": found.chance.toFixed(3) }),
      words && text(x + step / 2, y + height / 2, words, style),
      sparse && found.relation === "preventative" && found.chance >= LEAST_WRITTEN && bar(x, y + height - 4, step - 1),
    );
  };
  const heading = ({ name, label }, column) => {
    const [x, y] = [left + (column + 0.5) * step, top - (turned ? 6 : 12)];
    const style = turned ? { transform: `rotate(-90 ${x} ${y})` } : { "text-anchor": "middle" };
    return text(x, y, label, { ...style, "font-size": fontSize }, tooltip(name));
  };
  const relations = new Set(rows.flatMap((_, row) => columns.map((_, column) => cellAt(row, column)?.relation)));
  const swatch = (relation) => [
    svg("rect", { x: -8, y: -7, width: 16, height: 14, rx: 2, fill: COLOURS[relation] }),
    sparse && relation === "preventative" && bar(-8, 4, 16),
  ];
  const shown = relations.has("preventative") ? Object.keys(COLOURS).filter((each) => relations.has(each)) : [];
  const key = legend(
    left,
    top + rows.length * height + 16,
    width,
    shown.map((each) => [swatch(each), each]),
  );
  return figure(
    width,
    shown.length ? key.bottom : top + rows.length * height + 2,
    title,
    caption(left - 10, top - 12, corner[0], "end"),
    corner[1] && caption(left + (columns.length * step) / 2, 8, corner[1], "middle"),
    columns.map(heading),
    rows.map(({ name, label }, row) => [
      text(
        left - 10,
        top + (row + 0.5) * height,
        label,
        { "text-anchor": "end", "font-size": fontSize },
        tooltip(name),
      ),
      columns.map((_, column) => cell(row, column)),
    ]),
    key.element,
  );
}

/** So that a preventative link is not told by its colour alone. */
const bar = (x, y, width) => svg("rect", { x, y, width, height: 3, fill: INK });

/** A row for each cause, and a column for each effect. A cell shows the likelier relation. */
export function drawMatrix(links, order, width) {
  const [causes, effects] = ["cause", "effect"].map((end) => {
    const present = new Set(links.map((link) => link[end]));
    return order.filter((node) => present.has(node));
  });
  const cells = new Map(
    links.map((link) => {
      const [likelier = { ...link, relation: "generative", chance: 0 }] = relationsIn([link]);
      return [`${link.cause}\n${link.effect}`, { ...likelier, title: linkName(likelier) }];
    }),
  );
  const named = (name) => ({ name, label: shortened(name, Math.min(170, width / 3.5)) });
  const grid = {
    title: "The chance of each link, from the cause in its row to the effect in its column",
    corner: ["cause", "effect"],
    rows: causes.map(named),
    columns: effects.map(named),
    cellAt: (row, column) => cells.get(`${causes[row]}\n${effects[column]}`),
    sparse: true,
  };
  return drawGrid(grid, width);
}

const MOST_CONDITIONS = 200;

/** Each of `groups` is {name, trials, means}, with a mean for each of `links` that any of its trials has. */
export function drawConditions(column, groups, links, width) {
  const shown = groups.slice(0, MOST_CONDITIONS);
  const grid = {
    title: `The mean chance of each link by ${column}`,
    corner: [shortened(column, width / 3)],
    rows: shown.map(({ name, trials }) => ({
      name: `${name}: ${counted(trials, "trial")}`,
      label: `${shortened(name, width / 4)} (${trials.toLocaleString("en")})`,
    })),
    columns: links.map((link) => ({ name: linkName(link), label: linkLabel(link, 200) })),
    cellAt(row, place) {
      const [{ name, means }, link] = [shown[row], links[place]];
      const mean = means.get(link)?.mean;
      return mean === undefined
        ? undefined
        : { chance: mean, relation: link.relation, title: `${name}, ${linkName(link)}` };
    },
  };
  return [
    drawGrid(grid, width),
    groups.length > shown.length && hint(`The first ${shown.length} of ${groups.length}. The CSV has them all.`),
  ];
}
