// The timeline: a lane for each node, its marks, and an arc from each event's likely causes.

import { svg } from "../dom.js";
import { chance, counted } from "../format.js";
import {
  COLOURS,
  INK,
  MUTED,
  caption,
  figure,
  legend,
  line,
  readable,
  shortened,
  text,
  textWidth,
  timeAxis,
  tooltip,
} from "./drawing.js";

const AMBER = "#f0b429";
const LEAST_ARC = 0.05;
const MOST_ARCS = 400;

/** Where times and nodes fall in a figure of this width, and back. */
export function geometry(nodes, from, to, width) {
  const left = Math.min(130, Math.max(26, ...nodes.map(textWidth))) + 22;
  const right = width - 20;
  const lane = nodes.length <= 2 ? 64 : nodes.length <= 4 ? 50 : nodes.length <= 6 ? 40 : 30;
  return {
    nodes,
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

const marksInView = ({ from, to }, marks) =>
  marks.filter((mark) => mark.time <= to && (mark.until ?? mark.time) >= from);

/** Whether some lane has too many marks to tell apart. */
export function isCrowded(frame, marks) {
  const inView = marksInView(frame, marks);
  return frame.nodes.some(
    (node) => inView.filter((mark) => mark.node === node).length > (frame.right - frame.left) / 9,
  );
}

/** `borrowed` says that the attributions come from another scheme than the one chosen. */
export function drawTimeline(frame, { marks, counts, start, end }, attributions, borrowed) {
  const { nodes, from, to, left, right, bottom, x, y } = frame;
  const inView = marksInView(frame, marks);
  const [events, interventions, blocks] = ["events", "interventions", "blocks"].map((kind) =>
    inView.filter((mark) => mark.kind === kind),
  );
  const crowded = isCrowded(frame, inView);
  const arcs = attributions.filter(
    (each) => each.cause_node !== null && each.probability >= LEAST_ARC && each.time >= from && each.cause_time <= to,
  );
  const showArcs = !crowded && arcs.length <= MOST_ARCS;
  const background = new Set(
    attributions
      .filter((each) => each.cause_node === null && each.probability > 0.5)
      .map(({ time, node }) => `${time} ${node}`),
  );
  const hollow = ({ time, node }) => !crowded && background.has(`${time} ${node}`);
  const key = legend(
    left,
    bottom + 40,
    right,
    [
      interventions.length && [crowded ? stroke("M0 -7v14", "#b7791f") : diamond(0, 0), "intervention"],
      events.length && [crowded ? stroke("M0 -7v14", INK) : dot(0, 0), "event"],
      events.some(hollow) && [dot(0, 0, true), "probably background"],
      blocks.length && [hatched(-10, -7, 20, 14), "blocked"],
      counts.size && [svg("rect", { x: -5, y: -7, width: 10, height: 14, fill: MUTED }), "events in each bin"],
      arcs.length &&
        showArcs && [
          arc(-10, -5, 10, 6, 0.9),
          `cause to effect, bolder if likelier${borrowed ? " (by the event scheme)" : ""}`,
        ],
      arcs.length && !showArcs && [arc(-10, -5, 10, 6, 0.2), "zoom in to see who caused what"],
    ].filter(Boolean),
  );
  const ticks = (some, colour) =>
    stroke(some.map((mark) => `M${x(mark.time)} ${y(mark.node) - 9}v18`).join(""), colour);
  return figure(
    frame.width,
    key.bottom,
    `${counted(events.length, "event")} and ${counted(interventions.length, "intervention")} from ${from} to ${to}`,
    svg(
      "defs",
      {},
      hatching(),
      svg("clipPath", { id: "lanes" }, svg("rect", { x: left - 8, width: right - left + 16, height: bottom })),
    ),
    timeAxis(from, to, x, 4, bottom),
    nodes.map((node) => [
      line(left, y(node), right, y(node), "#b9c2cc"),
      text(left - 16, y(node), shortened(node, 130), { "text-anchor": "end" }, tooltip(node)),
    ]),
    svg(
      "g",
      { "clip-path": "url(#lanes)" },
      blocks.map(({ node, time, until }) => hatched(x(time), y(node) - 12, Math.max(1, x(until) - x(time)), 24)),
      [...counts].map(([node, bins]) =>
        bars(frame, node, bins, start, end, Math.max(1, ...[...counts.values()].map(highest))),
      ),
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
      crowded
        ? [ticks(events, INK), ticks(interventions, "#b7791f")]
        : [
            events.map((mark) => dot(x(mark.time), y(mark.node), hollow(mark))),
            interventions.map((mark) => diamond(x(mark.time), y(mark.node))),
          ],
    ),
    caption(left - 16, bottom + 14, "time", "end"),
    key.element,
  );
}

/** The editor's cursor, and the block that it has begun. It is left out of downloads. */
export function drawCursor({ x, y, bottom }, { node, time }, anchor) {
  return svg(
    "g",
    { class: "transient", "pointer-events": "none" },
    anchor !== undefined && hatched(x(Math.min(anchor, time)), y(node) - 12, Math.abs(x(time) - x(anchor)), 24),
    line(x(time), 4, x(time), bottom, MUTED, { "stroke-dasharray": "2 3" }),
    svg("circle", { cx: x(time), cy: y(node), r: 10, fill: "none", stroke: COLOURS.generative, "stroke-width": 1.5 }),
  );
}

const highest = (bins) => bins.reduce((most, bin) => Math.max(most, bin), 0);
const stroke = (d, colour) => svg("path", { d, stroke: colour, "stroke-opacity": 0.75 });
const diamond = (x, y) =>
  svg("path", { class: "intervention", d: `M${x} ${y - 7}l7 7-7 7-7-7z`, fill: AMBER, stroke: INK });
const dot = (cx, cy, hollow) =>
  svg("circle", { class: "event", cx, cy, r: 4.5, fill: hollow ? "#fff" : INK, stroke: INK, "stroke-width": 1.5 });
const hatched = (x, y, width, height) =>
  svg("rect", { class: "block", x, y, width, height, rx: 2, fill: "url(#hatch)", stroke: "#9aa5b1" });
const hatching = () =>
  svg(
    "pattern",
    { id: "hatch", width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    line(1, 0, 1, 5, "#b9c2cc", { "stroke-width": 1.5 }),
  );

function arc(x1, y1, x2, y2, probability, ...children) {
  return svg(
    "path",
    {
      class: "arc",
      d: `M${x1} ${y1}Q${x1 + 0.85 * (x2 - x1)} ${y1 + 0.15 * (y2 - y1)} ${x2} ${y2}`,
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
