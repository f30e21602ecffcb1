// How the chance of each link moved as the evidence came in. Each link has a strip of its own, from 0 to 1.

import { hint, svg } from "../dom.js";
import { chance } from "../format.js";
import { chancesIn, inReadingOrder, keyOf, linkName, relationsIn } from "../links.js";
import { COLOURS, DASHES, INK, caption, figure, line, linkLabel, text, timeAxis, tooltip, widest } from "./drawing.js";

const MOST_LINKS = 10;
const GAP = 7;

export function drawBelief(trajectory, width) {
  const chances = trajectory.map((moment) => chancesIn(moment.links));
  // The start lists every link, while the end leaves out those that have been ruled out.
  const links = relationsIn(trajectory[0].links).map((link) => ({
    ...link,
    chance: chances.at(-1).get(keyOf(link)) ?? 0,
  }));
  const shown = inReadingOrder(links, MOST_LINKS);
  const labels = shown.map((link) => linkLabel(link, width * 0.42));
  const height = Math.max(20, Math.min(130, 184 / shown.length - GAP));
  const scaled = height > 50;
  const [left, right] = [Math.max(26, widest(labels)) + (scaled ? 26 : 14), width - 44];
  const from = trajectory[0].time;
  const to = trajectory.length > 1 ? trajectory.at(-1).time : from + 1;
  const x = (time) => left + ((time - from) / (to - from)) * (right - left);
  const bottom = shown.length * (height + GAP);

  const strips = shown.map((link, row) => {
    const y = (value) => (row + 1) * (height + GAP) - value * height;
    const colour = COLOURS[link.relation];
    const points = trajectory
      .map(({ time }, step) => `${x(time).toFixed(1)},${y(chances[step].get(keyOf(link)) ?? 0).toFixed(1)}`)
      .join(" ");
    return svg(
      "g",
      { class: "strip" },
      tooltip(linkName(link)),
      svg("rect", { x: left, y: y(1), width: right - left, height, fill: INK, "fill-opacity": 0.045 }),
      height > 60 && line(left, y(0.5), right, y(0.5)),
      svg("polygon", {
        points: `${left},${y(0)} ${points} ${x(trajectory.at(-1).time)},${y(0)}`,
        fill: colour,
        "fill-opacity": 0.2,
      }),
      svg("polyline", {
        points,
        fill: "none",
        stroke: colour,
        "stroke-width": 1.6,
        "stroke-linejoin": "round",
        "stroke-dasharray": DASHES[link.relation],
      }),
      text(0, y(0.5), labels[row]),
      scaled && [caption(left - 5, y(1) + 4, "1", "end"), caption(left - 5, y(0) - 4, "0", "end")],
      text(width, y(0.5), chance(link.chance), { "font-size": 12, "text-anchor": "end" }),
    );
  });
  return [
    figure(
      width,
      bottom + 24,
      "The probability of each link over time",
      timeAxis(from, to, x, GAP, bottom),
      caption(0, bottom + 14, "time"),
      strips,
    ),
    hint(
      `Each link's probability, from 0 to 1, given the evidence so far.${links.length > shown.length ? ` These are the ${shown.length} likeliest of ${links.length}.` : ""}`,
    ),
  ];
}
