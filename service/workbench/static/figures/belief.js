// How the chance of each link moved as the evidence came in.

import { hint, svg } from "../dom.js";
import { chance, linkName } from "../format.js";
import { DASHES, caption, chancesIn, figure, keyOf, line, linkLabel, relationsIn, text, textWidth, timeAxis, tooltip } from "./drawing.js";

const PALETTE = ["#0b6aa8", "#c2410c", "#0f7b5f", "#8b4bb0", "#94670a", "#be2f6e", "#475569", "#0e8291"];
const [TOP, BOTTOM, LEFT, ROW] = [10, 190, 46, 16];

export function drawBelief(trajectory, width) {
  const chances = trajectory.map((moment) => chancesIn(moment.links));
  // The start lists every link, while the end leaves out those that have been ruled out.
  const links = relationsIn(trajectory[0].links)
    .map((link) => ({ ...link, chance: chances.at(-1).get(keyOf(link)) ?? 0 }))
    .sort((first, second) => second.chance - first.chance);
  const shown = links.slice(0, PALETTE.length);
  const labels = shown.map((link) => linkLabel(link, width / 3.2));
  const right = width - Math.max(0, ...labels.map(textWidth)) - 18;
  const from = trajectory[0].time;
  const to = trajectory.length > 1 ? trajectory.at(-1).time : from + 1;
  const x = (time) => LEFT + ((time - from) / (to - from)) * (right - LEFT);
  const y = (value) => BOTTOM - value * (BOTTOM - TOP);
  const heights = spread(shown.map((link) => y(link.chance)));
  const curves = shown.map((link, index) => {
    const points = trajectory.map(({ time }, step) => `${x(time).toFixed(1)},${y(chances[step].get(keyOf(link)) ?? 0).toFixed(1)}`);
    return svg("g", { class: "curve" },
      tooltip(`${linkName(link)}: ${chance(link.chance)} at the end`),
      svg("polyline", { points: points.join(" "), fill: "none", stroke: PALETTE[index], "stroke-width": 2, "stroke-linejoin": "round", "stroke-dasharray": DASHES[link.relation] }),
      line(right + 2, y(link.chance), right + 12, heights[index], PALETTE[index], { "stroke-opacity": 0.5 }),
      text(right + 15, heights[index], labels[index], { fill: PALETTE[index] }),
    );
  });
  const title = caption(0, 0, "probability", "middle");
  title.setAttribute("transform", `translate(7 ${y(0.5)}) rotate(-90)`);
  return [
    figure(width, BOTTOM + 38, "The probability of each link over time",
      timeAxis(from, to, x, TOP, BOTTOM),
      [0, 0.5, 1].map((value) => [line(LEFT, y(value), right, y(value)), caption(LEFT - 7, y(value), String(value), "end")]),
      title,
      caption((LEFT + right) / 2, BOTTOM + 30, "time", "middle"),
      curves.reverse(),
    ),
    links.length > shown.length && hint(`The ${shown.length} likeliest of ${links.length} links. The CSV has them all.`),
  ];
}

/** Move rising heights apart, so that labels at them do not overlap. */
function spread(heights) {
  const placed = [];
  for (const height of heights) placed.push(Math.max(height, (placed.at(-1) ?? -Infinity) + ROW));
  return placed.map((height, index) => Math.min(height, BOTTOM - ROW * (placed.length - 1 - index)));
}
