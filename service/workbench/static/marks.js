// A timeline as a flat list of marks, {kind, node, time}, which is easier to draw and edit. A block also has `until`.

import { isRecord, list, lone, record } from "./request.js";

const KINDS = ["interventions", "events", "blocks"];
const finite = (value, otherwise) => (Number.isFinite(lone(value)) ? lone(value) : otherwise);

export function readTimeline(given) {
  const timeline = record(given);
  const series = (kind) => Object.entries(record(timeline[kind]));
  const spans = (value) => (Array.isArray(list(value)[0]) ? value : [value]).map(list);
  const marks = [
    ...["interventions", "events"].flatMap((kind) =>
      series(kind).flatMap(([node, times]) => list(times).map((time) => ({ kind, node, time }))),
    ),
    ...series("blocks").flatMap(([node, blocks]) =>
      spans(blocks).map(([time, until]) => ({ kind: "blocks", node, time, until: finite(until, time) })),
    ),
  ].filter((mark) => Number.isFinite(mark.time));
  marks.sort((first, second) => first.time - second.time);
  const counts = new Map(series("counts").map(([node, bins]) => [node, list(bins).map((bin) => finite(bin, 0))]));
  const start = finite(timeline.start, 0);
  const end = finite(timeline.end, start);
  return { start, end: end > start ? end : Math.max(start, marks.at(-1)?.time ?? start) + 1, marks, counts };
}

export function withMarks(given, marks) {
  const timeline = { ...record(given) };
  const sorted = marks.toSorted((first, second) => first.time - second.time);
  for (const kind of KINDS) {
    // A Map, since a node may be named "constructor".
    const byNode = new Map();
    for (const { node, time, until } of sorted.filter((mark) => mark.kind === kind)) {
      if (!byNode.has(node)) byNode.set(node, []);
      byNode.get(node).push(kind === "blocks" ? [time, until] : time);
    }
    if (byNode.size) timeline[kind] = Object.fromEntries(byNode);
    else delete timeline[kind];
  }
  return timeline;
}

/** The request with a node's series renamed in every timeline, or removed if there is no new name. */
export function withSeriesRenamed(request, name, newName) {
  const renamed = (byNode) =>
    Object.entries(byNode)
      .map(([node, series]) => [node === name ? newName : node, series])
      .filter(([node]) => node !== undefined);
  const timelines = request.timelines.map((given) => {
    const timeline = { ...given };
    for (const kind of [...KINDS, "counts", "at_risk"]) {
      if (isRecord(timeline[kind])) timeline[kind] = Object.fromEntries(renamed(timeline[kind]));
    }
    return timeline;
  });
  return { ...request, timelines };
}
