// A timeline as it is drawn and edited. A mark is {kind, node, time}, and a block also has `until`.

import { list, lone, record } from "./request.js";

export const POINTS = ["interventions", "events"];
const KINDS = [...POINTS, "blocks"];
export const NOUNS = { events: "event", interventions: "intervention", blocks: "block" };
const BY_NODE = [...KINDS, "counts"];
const MOST_MARKS = 5000;

const finite = (value, otherwise) => (Number.isFinite(lone(value)) ? lone(value) : otherwise);
const spans = (value) => (Array.isArray(list(value)[0]) || !list(value).length ? list(value) : [value]);
const entriesOf = (timeline, kind) => Object.entries(record(record(timeline)[kind]));

/** Nothing is changed in place, so what was made of an object holds for as long as the object does. */
function remembered(make) {
  const made = new WeakMap();
  return (given) => {
    if (typeof given !== "object" || given === null) return make(given);
    if (!made.has(given)) made.set(given, make(given));
    return made.get(given);
  };
}

const sortedTimes = remembered((times) => Float64Array.from(list(times).map(lone).filter(Number.isFinite)).sort());

/**
 * `lanes` has each node's sorted `events` and `interventions`, and its `blocks`. `from` and `to` take in the watch,
 * which runs from `start` to `end`, and any marks outside it.
 */
export const readTimeline = remembered((given) => {
  const lanes = new Map();
  const lane = (node) =>
    lanes.get(node) ?? lanes.set(node, { events: [], interventions: [], blocks: [], counts: [] }).get(node);
  for (const kind of POINTS) for (const [node, times] of entriesOf(given, kind)) lane(node)[kind] = sortedTimes(times);
  for (const [node, blocks] of entriesOf(given, "blocks")) {
    lane(node).blocks = spans(blocks)
      .map((span) => list(span).map(lone))
      .filter((span) => span.length === 2 && span.every(Number.isFinite));
  }
  for (const [node, bins] of entriesOf(given, "counts")) lane(node).counts = list(bins).map((bin) => finite(bin, 0));
  const start = finite(record(given).start, 0);
  const end = finite(record(given).end, start);
  let [from, to, size] = [start, end, 0];
  for (const each of lanes.values()) {
    const extremes = [...POINTS.flatMap((kind) => [each[kind][0], each[kind].at(-1)]), ...each.blocks.flat()];
    for (const time of extremes) [from, to] = [Math.min(from, time ?? from), Math.max(to, time ?? to)];
    size += KINDS.reduce((sum, kind) => sum + each[kind].length, 0);
  }
  if (to <= from) to = from + Math.max(1, Math.abs(from) / 1e6);
  return { start, end: end > start ? end : to, from, to, lanes, size };
});

/** Whether these have too many marks to write out on the page, or to score again for each view unasked. */
export const areLong = (timelines) => timelines.reduce((sum, each) => sum + readTimeline(each).size, 0) > MOST_MARKS;
export const nodesIn = (timeline) => BY_NODE.flatMap((kind) => entriesOf(timeline, kind).map(([node]) => node));

/** How many of these sorted times come before this one; with `orAt`, or at it. */
export function countBefore(times, time, orAt) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] < time || (orAt && times[middle] === time)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A lane's marks that touch this span, in order of time. */
export function marksOn({ lanes }, node, from = -Infinity, to = Infinity, kinds = KINDS) {
  const lane = lanes.get(node);
  const ofKind = (kind) =>
    kind === "blocks"
      ? lane.blocks.filter((span) => span[0] <= to && span[1] >= from).map(([time, until]) => ({ time, until }))
      : Array.from(lane[kind].slice(countBefore(lane[kind], from), countBefore(lane[kind], to, true)), (time) => ({
          time,
        }));
  const marks = lane ? kinds.flatMap((kind) => ofKind(kind).map((mark) => ({ kind, node, ...mark }))) : [];
  return marks.sort((first, second) => first.time - second.time);
}

export const sameMark = (one, other) => ["kind", "node", "time", "until"].every((key) => one[key] === other?.[key]);
export const hasMark = (timeline, mark) =>
  marksOn(timeline, mark.node, mark.time, mark.time).some((each) => sameMark(each, mark));

/** With one mark taken out and one put in, either of which may be missing. All else stays as it was given. */
export function withMark(given, removed, added) {
  const { kind, node } = removed ?? added;
  const byNode = new Map(entriesOf(given, kind)); // A Map, since a node may be named "__proto__".
  const series = [...(kind === "blocks" ? spans : list)(byNode.get(node))];
  const written = ({ time, until }) => (kind === "blocks" ? [time, until] : time);
  if (removed) {
    const [time, until] = list(written(removed));
    const place = series.findIndex((each) => lone(list(each)[0]) === time && lone(list(each)[1]) === until);
    if (place >= 0) series.splice(place, 1);
  }
  if (added) series.splice(series.findLastIndex((each) => list(each)[0] <= added.time) + 1, 0, written(added));
  if (series.length) byNode.set(node, series);
  else byNode.delete(node);
  return withSeries(given, kind, [...byNode]);
}

/** With all of one kind replaced by these [node, series]. */
export function withSeries(given, kind, entries) {
  const timeline = { ...record(given), [kind]: Object.fromEntries(entries) };
  if (!entries.length) delete timeline[kind];
  return timeline;
}

export const cleared = (given) =>
  [...BY_NODE, "at_risk"].reduce((timeline, kind) => withSeries(timeline, kind, []), given);

/** With a node's series renamed, or removed if there is no new name. */
export const withSeriesRenamed = (given, name, newName) =>
  BY_NODE.filter((kind) => Object.hasOwn(record(record(given)[kind]), name)).reduce((timeline, kind) => {
    const renamed = entriesOf(given, kind).map(([node, series]) => [node === name ? newName : node, series]);
    return withSeries(
      timeline,
      kind,
      renamed.filter(([node]) => node !== undefined),
    );
  }, given);
