// What was learned: each link's delay as a figure, and every unknown as a table.

import { hint, html, svg } from "../dom.js";
import { rounded } from "../format.js";
import { byName, chancesIn, keyOf, linkName } from "../links.js";
import { COLOURS, FAINT, caption, figure, line, linkLabel, text, timeAxis, tooltip, widest } from "./drawing.js";
import { numberCell, table } from "./table.js";

const MOST_DELAYS = 60;
/** Delays that differ by more than this factor are drawn on a log scale. */
const LINEAR_RANGE = 30;

export function drawParameters({ parameters }) {
  const owner = ({ cause, effect }) => (cause === null ? effect : linkName({ cause, effect }));
  const rows = parameters.map(({ parameter, mean, low, high, ...rest }) => [
    html("td", {}, parameter.replace(".", " "), rest.effect !== null && ` (${owner(rest)})`),
    numberCell(rounded(mean)),
    numberCell(`${rounded(low)} to ${rounded(high)}`),
  ]);
  return table(["Unknown", "Mean", "90% interval"], rows);
}

/** The estimates of each link's own mean delay, with the link's `chance`, likeliest first. */
export function delaysIn({ parameters, links }) {
  const chances = chancesIn(links);
  return parameters
    .filter(({ parameter, cause }) => cause !== null && ["delay.mean", "delay.value"].includes(parameter))
    .map((each) => ({ ...each, chance: chances.get(keyOf({ ...each, relation: "generative" })) ?? 0 }))
    .sort((first, second) => second.chance - first.chance);
}

export function drawDelays(result, width) {
  const all = delaysIn(result);
  const delays = all.slice(0, MOST_DELAYS).sort((first, second) => byName(keyOf(first), keyOf(second)));
  const labels = delays.map((link) => linkLabel(link, width * 0.4));
  const step = Math.max(20, Math.min(36, 400 / delays.length));
  const [left, right, bottom] = [Math.max(30, widest(labels)) + 18, width - 64, step * delays.length + 4];
  const least = Math.min(...delays.map(({ low, mean }) => Math.min(low, mean)));
  const most = Math.max(...delays.map(({ high, mean }) => Math.max(high, mean)));
  const logged = least > 0 && most > LINEAR_RANGE * least;
  const scale = logged ? Math.log10 : (time) => time;
  const [from, to] = logged ? [Math.floor(scale(least)), Math.ceil(scale(most))] : [0, most * 1.05];
  const x = (time) => left + ((scale(time) - from) / (to - from)) * (right - left);
  const every = Math.ceil((to - from) / ((right - left) / 60));
  const decades = () =>
    Array.from({ length: Math.floor((to - from) / every) + 1 }, (_, place) => {
      const time = Number(`1e${from + place * every}`);
      return [line(x(time), 0, x(time), bottom + 4, FAINT), caption(x(time), bottom + 14, String(time), "middle")];
    });
  const rows = delays.map((link, row) => {
    const [y, colour] = [step * (row + 0.5), COLOURS.generative];
    return svg(
      "g",
      { class: "delay" },
      tooltip(`${linkName(link)}: ${rounded(link.mean)} (${rounded(link.low)} to ${rounded(link.high)})`),
      text(0, y, labels[row]),
      svg(
        "g",
        { opacity: (0.25 + 0.75 * link.chance).toFixed(2) },
        line(x(link.low), y, x(link.high), y, colour, { "stroke-width": 2.5, "stroke-linecap": "round" }),
        svg("circle", { cx: x(link.mean), cy: y, r: 4, fill: colour }),
      ),
      text(width, y, rounded(link.mean), { "font-size": 12, "text-anchor": "end" }),
    );
  });
  const axis = logged ? decades() : timeAxis(from, to, x, 0, bottom);
  const some = all.length > delays.length ? ` These are the ${delays.length} likeliest of ${all.length}.` : "";
  return [
    figure(width, bottom + 24, "The mean delay of each link", axis, caption(0, bottom + 14, "delay"), rows),
    hint(`Each link's mean delay and its 90% interval, paler if the link is in doubt.${some}`),
  ];
}
