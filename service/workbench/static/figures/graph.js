// The graph of link probabilities. A preventative link is dashed and ends in a bar, so colour is not needed.

import { svg } from "../dom.js";
import { chance } from "../format.js";
import { linkName, relationsIn } from "../links.js";
import {
  COLOURS,
  DASHES,
  FAINT,
  INK,
  PAPER,
  caption,
  figure,
  legend,
  nameLabel,
  text,
  tooltip,
  widest,
  wrapped,
} from "./drawing.js";

const LEAST_DRAWN = 0.05;
const HALF_HEIGHT = 17;
const LOOP = 62;

const ends = ({ cause, effect }) => [cause, effect].sort().join("\n");
const within = (value, least, most) => Math.max(least, Math.min(value, most));
const sampled = (point) => Array.from({ length: 121 }, (_, step) => point(step / 120));

export function drawGraph(links, order, width) {
  const likely = relationsIn(links).filter((link) => link.chance >= LEAST_DRAWN);
  // Too many doubtful links make a tangle, so the bar rises. Links that tie go together, and a probable one never goes.
  const bar = Math.min(0.5, Math.ceil(100 * (likely[Math.max(12, 2 * order.length)]?.chance ?? 0) - 1e-6) / 100);
  const drawn = likely.filter((link) => link.chance > bar + 1e-6);
  const looped = drawn.some((link) => link.cause === link.effect);
  const { places, height } = layOut(links, order, width, looped ? 70 : drawn.length > order.length ? 46 : 24);
  const taken = [...places.values()];
  const edges = drawn.map((link) => {
    const siblings = drawn.filter((other) => ends(other) === ends(link));
    const rank = siblings.filter((other) => other.cause === link.cause).indexOf(link);
    const opposed = siblings.some((other) => other.cause !== link.cause);
    const bend = opposed ? 34 + 52 * rank : siblings.length > 1 ? 36 - 72 * rank : 0;
    const [from, to] = [places.get(link.cause), places.get(link.effect)];
    const curve = from === to ? loop(from, from.y < height / 2 ? -1 : 1, rank) : bow(from, to, bend, width, height);
    return edge(link, from, to, curve, taken, width);
  });
  const sample = (relation) =>
    shaft({ relation, chance: 0.7 }, [
      { x: -12, y: 0 },
      { x: -6, y: 0 },
      { x: 0, y: 0 },
      { x: 6, y: 0 },
      { x: 12, y: 0 },
    ]);
  const relations = Object.keys(COLOURS).filter((relation) => links.some((link) => link[relation] > 0));
  const key = legend(
    2,
    height + 10,
    width,
    relations.map((relation) => [sample(relation), relation]),
  );
  const omitted = bar > 0 ? `links up to ${bar} not drawn` : `links under ${LEAST_DRAWN} not drawn`;
  const cramped = width < 440;
  return figure(
    width,
    key.bottom + (cramped ? 18 : 0),
    `Link probabilities. ${drawn.map((link) => `${linkName(link)} ${chance(link.chance)}`).join("; ")}`,
    edges.map((each) => each.line).reverse(),
    edges.map((each) => each.label),
    [...places].map(([node, { x, y, half, label }]) =>
      svg(
        "g",
        { class: "node" },
        svg("rect", {
          x: x - half,
          y: y - HALF_HEIGHT,
          width: 2 * half,
          height: 2 * HALF_HEIGHT,
          rx: HALF_HEIGHT,
          fill: FAINT,
          stroke: INK,
          "stroke-width": 1.2,
        }),
        nameLabel(x, y, label, node, "middle"),
      ),
    ),
    key.element,
    caption(width - 2, height + (cramped ? 28 : 10), omitted, "end"),
  );
}

/** Causes face effects where no node is both. Otherwise the nodes stand in a ring. */
function layOut(links, order, width, margin) {
  const [causes, effects] = ["cause", "effect"].map((end) =>
    order.filter((node) => links.some((link) => link[end] === node)),
  );
  const nodes = order.filter((node) => causes.includes(node) || effects.includes(node));
  const facing = !causes.some((node) => effects.includes(node));
  const rows = facing ? Math.max(causes.length, effects.length) : nodes.length;
  const height = Math.max((nodes.length > 5 ? 292 : 188) + 2 * margin, rows * (facing ? 42 : 24));
  const labels = nodes.map((node) => wrapped(node, width / (nodes.length > 6 ? 6 : nodes.length > 4 ? 4.5 : 3.6)));
  const halves = labels.map((label) => Math.max(HALF_HEIGHT, widest(label) / 2 + 11));
  const reach = Math.min(width / 2 - Math.max(...halves) - 4, (nodes.length > 5 ? 210 : 125) + Math.max(...halves));
  const place = (node, index) => {
    if (facing) {
      const side = causes.includes(node) ? causes : effects;
      return {
        x: width / 2 + (side === causes ? -reach : reach),
        y: (height * (side.indexOf(node) + 0.5)) / side.length,
      };
    }
    const turn = (2 * Math.PI * index) / nodes.length - (nodes.length % 2 ? 0 : Math.PI / nodes.length);
    const lowest = Math.cos(Math.PI / nodes.length);
    // Stretch the ring so that its highest and lowest nodes reach the margins.
    const depth =
      nodes.length === 2
        ? 0.5
        : nodes.length % 2
          ? (1 - Math.cos(turn)) / (1 + lowest)
          : (1 - Math.cos(turn) / lowest) / 2;
    return { x: width / 2 + reach * Math.sin(turn), y: margin + depth * (height - 2 * margin - 8) };
  };
  return {
    height,
    places: new Map(
      nodes.map((node, index) => [node, { ...place(node, index), half: halves[index], label: labels[index] }]),
    ),
  };
}

/** A curve between two nodes, which bends no further than the figure has room for. */
function bow(from, to, bend, width, height) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const sideways = Math.min(1, length / 160) * (bend / length);
  const control = {
    x: within((from.x + to.x) / 2 + (to.y - from.y) * sideways, 0, width),
    y: within((from.y + to.y) / 2 - (to.x - from.x) * sideways, 0, height),
  };
  const along = (t, axis) => (1 - t) ** 2 * from[axis] + 2 * t * (1 - t) * control[axis] + t * t * to[axis];
  return sampled((t) => ({ x: along(t, "x"), y: along(t, "y") }));
}

/** From a node to itself, above it or below. */
const loop = ({ x, y }, side, rank) =>
  sampled((t) => ({
    x: x - (22 - 9 * rank) * Math.sin(2 * Math.PI * t),
    y: y + side * (LOOP - 6 - 16 * rank) * Math.sin(Math.PI * t),
  }));

function edge(link, from, to, curve, taken, width) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const outside = (point, node) =>
    Math.hypot(Math.max(0, Math.abs(point.x - node.x) - node.half + HALF_HEIGHT), point.y - node.y) > HALF_HEIGHT + 4;
  const clear = curve.filter((point) => outside(point, from) && outside(point, to));
  const points = clear.length > 4 ? clear : curve;
  const free = ({ x, y }) =>
    taken.every((other) => Math.abs(x - other.x) > other.half + 19 || Math.abs(y - other.y) > 20);
  const spots = [0.45, 0.33, 0.6, 0.22, 0.72].map((share) => points[Math.floor(share * points.length)]);
  const { x, y } = spots.find(free) ?? spots[0];
  taken.push({ x, y, half: 19 });
  // On a short link a label would hide the arrow, so it stands beside it.
  const short = length > 0 && Math.hypot(points.at(-1).x - points[0].x, points.at(-1).y - points[0].y) < 75;
  const shift = short ? 1 / length : 0;
  const labelX = within(x + 24 * shift * (to.y - from.y), 20, width - 20);
  const labelY = Math.max(9, y - 15 * shift * (to.x - from.x));
  const title = `${linkName(link)}: ${link.chance.toPrecision(4)}`;
  return {
    line: svg("g", { class: `link ${link.relation}` }, tooltip(title), shaft(link, points)),
    label: svg(
      "g",
      {},
      tooltip(title),
      svg("rect", { x: labelX - 19, y: labelY - 8, width: 38, height: 16, rx: 4, fill: PAPER }),
      text(labelX, labelY, chance(link.chance), {
        "text-anchor": "middle",
        "font-size": 12,
        "font-weight": link.chance > 0.5 ? 700 : 400,
        fill: COLOURS[link.relation],
      }),
    ),
  };
}

function shaft({ relation, chance: weight }, points) {
  const [colour, tip, before] = [COLOURS[relation], points.at(-1), points.at(-4)];
  const size = 7 + 4 * weight;
  const body =
    relation === "generative" ? points.filter(({ x, y }) => Math.hypot(x - tip.x, y - tip.y) > size - 5) : points;
  const degrees = (Math.atan2(tip.y - before.y, tip.x - before.x) * 180) / Math.PI;
  return svg(
    "g",
    { opacity: (0.3 + 0.7 * weight).toFixed(2) },
    svg("polyline", {
      points: body.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" "),
      fill: "none",
      stroke: colour,
      "stroke-width": (1 + 2 * weight).toFixed(2),
      "stroke-dasharray": DASHES[relation],
    }),
    svg("path", {
      d:
        relation === "generative"
          ? `M1 0l${-size - 2} ${-size / 2}v${size}z`
          : `M0 ${-size * 0.8}v${size * 1.6}h-3.5v${-size * 1.6}z`,
      transform: `translate(${tip.x.toFixed(1)} ${tip.y.toFixed(1)}) rotate(${degrees.toFixed(1)})`,
      fill: colour,
    }),
  );
}
