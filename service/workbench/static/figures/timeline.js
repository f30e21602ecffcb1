// The timeline: a lane for each node, its marks, and an arc from each event's likely causes. Where there are too many
// marks to tell apart it is a raster, which costs the same to draw however many there are.

import { svg } from "../dom.js";
import { chance, counted } from "../format.js";
import { POINTS, countBefore, marksOn } from "../marks.js";
import {
  COLOURS,
  EDGE,
  INK,
  MUTED,
  PAPER,
  caption,
  figure,
  legend,
  line,
  nameLabel,
  readable,
  timeAxis,
  tooltip,
  widest,
  wrapped,
} from "./drawing.js";

const AMBER = "var(--intervention)";
const TICKS = { events: INK, interventions: AMBER };
const LEAST_ARC = 0.05;
const MOST_ARCS = 400;

/** Where times and nodes fall in a figure of this width, and back. */
export function geometry(nodes, from, to, width) {
  const labels = nodes.map((node) => wrapped(node, width / 4.5));
  const left = Math.max(26, widest(labels.flat())) + 22;
  const right = width - 20;
  const lane = nodes.length <= 2 ? 64 : nodes.length <= 4 ? 50 : nodes.length <= 6 ? 40 : 28;
  return {
    nodes,
    labels,
    from,
    to,
    width,
    left,
    right,
    lane,
    bottom: lane * nodes.length,
    x: (time) => Math.round((left + ((time - from) / (to - from)) * (right - left)) * 10) / 10,
    y: (node) => lane * (nodes.indexOf(node) + 0.5),
    timeAt: (x) => from + ((x - left) / (right - left)) * (to - from),
    nodeAt: (y) => nodes[Math.floor(y / lane)],
  };
}

const countIn = (times, from, to) => countBefore(times, to, true) - countBefore(times, from);

/** Whether some lane has too many marks to tell apart. */
export const isCrowded = ({ from, to, left, right }, { lanes }) =>
  [...lanes.values()].some((lane) => POINTS.some((kind) => countIn(lane[kind], from, to) > (right - left) / 9));

export function drawTimeline(frame, timeline, attributions) {
  const { nodes, labels, from, to, left, right, bottom, x, y } = frame;
  const { lanes, start, end } = timeline;
  const crowded = isCrowded(frame, timeline);
  const inView = (kind) => nodes.flatMap((node) => marksOn(timeline, node, from, to, [kind]));
  const total = (kind) => [...lanes.values()].reduce((sum, lane) => sum + countIn(lane[kind], from, to), 0);
  const [events, interventions] = ["events", "interventions"].map((kind) => (crowded ? [] : inView(kind)));
  const blocks = inView("blocks");
  const counts = [...lanes].filter(([, lane]) => lane.counts.length).map(([node, lane]) => [node, lane.counts]);
  const mostCounted = Math.max(1, ...counts.map(([, bins]) => highest(bins)));
  const unwatched = [
    [from, Math.min(start, to)],
    [Math.max(end, from), to],
  ].filter(([first, last]) => first < last);
  const arcs = attributions.filter(
    (each) => each.cause_node !== null && each.probability >= LEAST_ARC && each.time >= from && each.cause_time <= to,
  );
  const showArcs = !crowded && arcs.length <= MOST_ARCS;
  const background = new Set(
    (crowded ? [] : attributions)
      .filter((each) => each.cause_node === null && each.probability > 0.5)
      .map(({ time, node }) => `${time} ${node}`),
  );
  const hollow = ({ time, node }) => background.has(`${time} ${node}`);
  const key = legend(
    left,
    bottom + 40,
    right,
    [
      total("interventions") && [crowded ? stroke("M0 -7v14", AMBER) : diamond(0, 0), "intervention"],
      total("events") && (crowded ? [stroke("M0 -7v14", INK), "events, taller if more"] : [dot(0, 0), "event"]),
      events.some(hollow) && [dot(0, 0, true), "probably background"],
      blocks.length && [hatched(-10, -7, 20, 14), "blocked"],
      counts.length && [svg("rect", { x: -5, y: -7, width: 10, height: 14, fill: MUTED }), "events in each bin"],
      unwatched.length && [shade(-10, -7, 20, 14), "outside the watch"],
      arcs.length && showArcs && [arc(-10, -5, 10, 6, 0.9), "cause to effect, bolder if likelier"],
      arcs.length && !showArcs && [arc(-10, -5, 10, 6, 0.2), "zoom in to see who caused what"],
    ].filter(Boolean),
  );
  return figure(
    frame.width,
    key.bottom,
    `${counted(total("events"), "event")} and ${counted(total("interventions"), "intervention")} from ${from} to ${to}`,
    svg(
      "defs",
      {},
      hatching(),
      svg("clipPath", { id: "lanes" }, svg("rect", { x: left - 12, width: right - left + 24, height: bottom })),
    ),
    timeAxis(from, to, x, 4, bottom),
    unwatched.map(([first, last]) => shade(x(first), 4, x(last) - x(first), bottom - 4)),
    nodes.map((node, index) => [
      line(left, y(node), right, y(node), EDGE, { class: "lane" }),
      nameLabel(left - 16, y(node), labels[index], node, "end"),
    ]),
    svg(
      "g",
      { "clip-path": "url(#lanes)" },
      blocks.map(({ node, time, until }) => hatched(x(time), y(node) - 12, Math.max(1, x(until) - x(time)), 24)),
      counts.map(([node, bins]) => bars(frame, node, bins, start, end, mostCounted)),
      showArcs &&
        arcs.map((each) =>
          arc(
            x(each.cause_time),
            y(each.cause_node),
            x(each.time),
            y(each.node),
            each.probability,
            tooltip(
              `${each.cause_node} at ${readable(each.cause_time, frame)} caused ${each.node} at ${readable(each.time, frame)}: ${chance(each.probability)}`,
            ),
          ),
        ),
      crowded && raster(frame, lanes),
      events.map((mark) => dot(x(mark.time), y(mark.node), hollow(mark))),
      interventions.map((mark) => diamond(x(mark.time), y(mark.node))),
    ),
    caption(left - 16, bottom + 14, "time", "end"),
    key.element,
  );
}

/** A tick for each column of pixels that has marks, as tall as they are many for its lane. */
function raster({ left, right, lane: height, timeAt, y, from, to }, lanes) {
  const columns = Math.max(1, Math.round(right - left));
  const ticks = (node, times, colour) => {
    const edge = (column) =>
      column < columns ? countBefore(times, column ? timeAt(left + column) : from) : countBefore(times, to, true);
    const counts = Array.from({ length: columns }, (_, column) => edge(column + 1) - edge(column));
    const most = highest(counts);
    const tick = (count, column) => {
      const half = Math.round(Math.min(height - 6, 30) * (0.1 + (0.4 * count) / most));
      return count ? `M${Math.floor(left + column) + 0.5} ${y(node) - half}v${2 * half}` : "";
    };
    return most > 0 && stroke(counts.map(tick).join(""), colour);
  };
  return [...lanes].map(([node, lane]) =>
    Object.entries(TICKS).map(([kind, colour]) => ticks(node, lane[kind], colour)),
  );
}

/** The editor's cursor, the mark that is selected, and the span that is being drawn. Downloads leave them out. */
export function drawCursor({ x, y, bottom }, { cursor, selected, span }) {
  const outline = { fill: "none", stroke: COLOURS.generative, "stroke-width": 1.5 };
  const box = ({ time, until }, pad) => ({ x: x(time) - pad, width: x(until ?? time) - x(time) + 2 * pad });
  const blocked = selected?.kind === "blocks";
  return svg(
    "g",
    { class: "transient", "pointer-events": "none", "clip-path": "url(#lanes)" },
    span?.node !== undefined && hatched(x(span.time), y(span.node) - 12, x(span.until) - x(span.time), 24),
    span &&
      span.node === undefined &&
      svg("rect", { ...box(span, 0), height: bottom, fill: COLOURS.generative, opacity: 0.2 }),
    cursor && line(x(cursor.time), 4, x(cursor.time), bottom, MUTED, { "stroke-dasharray": "2 3" }),
    cursor && svg("circle", { cx: x(cursor.time), cy: y(cursor.node), r: 10, ...outline, opacity: 0.5 }),
    selected &&
      svg("rect", {
        class: "selected",
        ...box(selected, blocked ? 2 : 10),
        y: y(selected.node) - (blocked ? 14 : 10),
        height: blocked ? 28 : 20,
        rx: blocked ? 4 : 10,
        ...outline,
        "stroke-width": 2.5,
      }),
  );
}

const shade = (x, y, width, height) =>
  svg("rect", { class: "unwatched", x, y, width, height, fill: "var(--fault)", "fill-opacity": 0.12 });
const highest = (bins) => bins.reduce((most, bin) => Math.max(most, bin), 0);
const stroke = (d, colour) => svg("path", { d, stroke: colour, "stroke-opacity": 0.75 });
const diamond = (x, y) =>
  svg("path", { class: "intervention", d: `M${x} ${y - 7}l7 7-7 7-7-7z`, fill: AMBER, stroke: INK });
const dot = (cx, cy, hollow) =>
  svg("circle", { class: "event", cx, cy, r: 4.5, fill: hollow ? PAPER : INK, stroke: INK, "stroke-width": 1.5 });
const hatched = (x, y, width, height) =>
  svg("rect", { class: "block", x, y, width, height, rx: 2, fill: "url(#hatch)", stroke: MUTED });
const hatching = () =>
  svg(
    "pattern",
    { id: "hatch", width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    line(1, 0, 1, 5, EDGE, { "stroke-width": 1.5 }),
  );

function arc(x1, y1, x2, y2, probability, ...children) {
  const control = y1 === y2 ? [(x1 + x2) / 2, y1 - 26] : [x1 + 0.85 * (x2 - x1), y1 + 0.15 * (y2 - y1)];
  return svg(
    "path",
    {
      class: "arc",
      d: `M${x1} ${y1}Q${control.join(" ")} ${x2} ${y2}`,
      fill: "none",
      stroke: COLOURS.generative,
      "stroke-width": (0.7 + 1.6 * probability).toFixed(2),
      "stroke-opacity": (0.15 + 0.75 * probability).toFixed(2),
    },
    children,
  );
}

function bars({ x, y, lane }, node, bins, start, end, most) {
  const edge = (index) => x(start + ((end - start) * index) / bins.length);
  return bins.map((count, index) => {
    const [width, height] = [edge(index + 1) - edge(index), (count / most) * (lane / 2 - 2)];
    return [
      svg("rect", { x: edge(index) + 0.1 * width, y: y(node) - height, width: 0.8 * width, height, fill: MUTED }),
      width > 24 && caption(edge(index) + width / 2, y(node) + 10, String(count), "middle"),
    ];
  });
}
