// What can be taken away from the timeline: its marks, its figure, and who caused what.

import { action } from "../controls.js";
import { $, refill } from "../dom.js";
import { downloadButtons, saveFigure, saveRows } from "../downloads.js";
import { inquiry } from "../inquiry.js";
import { NOUNS, marksOn, readTimeline } from "../marks.js";
import { watch } from "../store.js";
import { shownTrial, trialName } from "../work.js";
import { saveTable } from "./answers.js";

/** The trial's marks, in the plain form that the page and the command read. */
function saveMarks() {
  const { timelines } = shownTrial();
  const counted = timelines.some((given) =>
    [...readTimeline(given).lanes.values()].some(({ counts }) => counts.length),
  );
  const rows = timelines.flatMap((given, index) => {
    const timeline = readTimeline(given);
    const { start, end, lanes } = timeline;
    const marks = [...lanes].flatMap(([node, { counts }]) => [
      ...marksOn(timeline, node).flatMap(({ kind, time, until }) => [
        [node, time, NOUNS[kind]],
        ...(kind === "blocks" ? [[node, until, "unblock"]] : []),
      ]),
      ...counts.map((count, bin) => [node, start + ((end - start) * bin) / counts.length, "count", count]),
    ]);
    const name = timelines.length > 1 ? `${trialName()}-${index + 1}` : trialName();
    // A row with no mark says that the timeline was watched and nothing happened.
    return (marks.length ? marks.sort((first, second) => first[1] - second[1]) : [[]]).map(
      ([node, time, kind, count]) => [name, node, time, kind, start, end, ...(counted ? [count] : [])],
    );
  });
  saveRows(`${trialName()}-timeline`, [
    ["timeline", "node", "time", "kind", "start", "end", ...(counted ? ["count"] : [])],
    ...rows,
  ]);
}

function draw() {
  const { causes, main } = inquiry?.outcomes ?? {};
  const unasked = inquiry?.scheme === "event" && main?.result && !causes && !inquiry.pending.includes("causes");
  const formats = { CSV: saveMarks, SVG: () => saveFigure(`${trialName()}-timeline`, $("#timeline")) };
  refill(
    $("#timeline-downloads"),
    unasked && action("Find who caused what", () => inquiry.ask("causes")),
    inquiry?.scheme === "event" &&
      !unasked &&
      action("Causes", () => saveTable("causes", "attribution"), {
        "aria-label": "Download who caused what as CSV",
        title: causes?.problem?.faults[0].detail ?? "Who caused what, as CSV",
        disabled: !causes?.result,
      }),
    downloadButtons("the timeline", true, formats),
  );
}

export const startTimelineDownloads = () => watch(() => [inquiry?.outcomes, inquiry?.pending.length], draw);
