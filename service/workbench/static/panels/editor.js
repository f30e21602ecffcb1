// Editing the timeline's marks, by pointer and by keyboard. Both move one cursor.

import { $ } from "../dom.js";
import { readable, roundStep, snapped } from "../figures/drawing.js";
import { drawCursor } from "../figures/timeline.js";
import { canUndo, editMarks, subscribe, undo } from "../store.js";
import { look, redraw, view, zoom } from "./viewport.js";

const REACH = 8;
const NOUNS = { events: "event", interventions: "intervention", blocks: "block" };
const holder = $("#timeline");

let cursor = { node: null, time: 0 };
/** Where a block that is being drawn began. */
let anchor;
/** The press in progress: where it began, the mark under it, and whether it has become a drag. */
let press;

const fineStep = () => roundStep((view.to - view.from) / 500);
const coarseStep = () => roundStep((view.to - view.from) / 40);
const others = (mark) => view.timeline.marks.filter((each) => each !== mark);

function markAt({ node, time }, blocksToo) {
  const { x } = view.frame;
  const own = view.timeline.marks.filter((mark) => mark.node === node);
  const distance = (mark) => Math.abs(x(mark.time) - x(time));
  const near = own.filter((mark) => mark.kind !== "blocks" && distance(mark) <= REACH);
  near.sort((first, second) => distance(first) - distance(second));
  return near[0] ?? (blocksToo ? own.find((mark) => mark.time <= time && time <= mark.until) : undefined);
}

function moveCursor(node, time) {
  const { start, end } = view.timeline;
  if (node !== cursor.node) anchor = undefined;
  cursor = { node: node ?? view.frame.nodes[0], time: Math.max(start, Math.min(time, end)) };
  if (cursor.time < view.from || cursor.time > view.to) look(cursor.time - (view.to - view.from) / 2);
  hideCursor();
  $("svg", holder).append(drawCursor(view.frame, cursor, anchor));
  const mark = !press?.dragged && markAt(cursor, true);
  const span =
    mark && (mark.until === undefined ? `at ${readable(mark.time, view)}` : `from ${mark.time} to ${mark.until}`);
  $("#cursor").value = mark
    ? `${cursor.node}: ${NOUNS[mark.kind]} ${span}`
    : `${cursor.node} at ${readable(cursor.time, view)}`;
}

function hideCursor() {
  $(".transient", holder)?.remove();
  $("#cursor").value = "";
}

function add(kind) {
  const { node, time } = cursor;
  const from = anchor;
  anchor = kind === "blocks" && from === undefined ? time : undefined;
  if (kind !== "blocks") editMarks([...view.timeline.marks, { kind, node, time }]);
  else if (from !== undefined && from !== time) {
    editMarks([...view.timeline.marks, { kind, node, time: Math.min(from, time), until: Math.max(from, time) }]);
  }
}

function remove(mark) {
  if (mark) editMarks(others(mark));
}

/** Bring the cursor to the pointer, and say whether that is over a lane. */
function follow({ clientX, clientY }) {
  const { left, top } = holder.getBoundingClientRect();
  const [x, node] = [clientX - left, press ? cursor.node : view.frame.nodeAt(clientY - top)];
  const over = node !== undefined && (press || (x > view.frame.left - REACH && x < view.frame.right + REACH));
  const time = Math.max(view.from, Math.min(view.frame.timeAt(x), view.to));
  if (over) moveCursor(node, snapped(time, fineStep()));
  else hideCursor();
  return over;
}

const tool = () => $("#tool :checked").value;
const moved = (mark) => [...others(mark), { ...mark, time: cursor.time }];

const POINTER = {
  pointerdown(event) {
    if (event.button !== 0 || !follow(event)) return;
    if (view.crowded) return zoom(8, cursor.time); // A click here would edit a mark that nobody can see.
    holder.setPointerCapture(event.pointerId);
    const mark = markAt(cursor, tool() === "blocks");
    press = { x: event.clientX, mark, opens: !mark && tool() === "blocks" && anchor === undefined };
    if (press.opens) add("blocks");
  },
  pointermove(event) {
    if (press && Math.abs(event.clientX - press.x) > 3) press.dragged = true;
    const over = follow(event);
    if (press?.dragged && press.mark && press.mark.kind !== "blocks")
      redraw({ ...view.timeline, marks: moved(press.mark) });
    holder.classList.toggle("over-mark", Boolean(over && markAt(cursor, false)));
  },
  pointerup() {
    if (!press) return;
    const { mark, dragged, opens } = press;
    press = undefined;
    if (mark && !dragged) remove(mark);
    else if (mark && mark.kind !== "blocks") editMarks(moved(mark));
    else if (!mark && (dragged || !opens)) add(tool());
  },
  pointercancel() {
    press = anchor = undefined;
    redraw();
  },
  pointerleave: hideCursor,
  blur: hideCursor,
  focus: () => holder.matches(":focus-visible") && refreshCursor(),
};

function step(direction, { shiftKey }) {
  const size = shiftKey ? fineStep() : coarseStep();
  cursor.time = snapped(cursor.time + direction * size, size);
}

function changeLane(direction) {
  const { nodes } = view.frame;
  moveCursor(nodes[nodes.indexOf(cursor.node) + direction] ?? cursor.node, cursor.time);
}

const laneTimes = () => view.timeline.marks.filter((mark) => mark.node === cursor.node).map((mark) => mark.time);

const KEYS = {
  arrowleft: (event) => step(-1, event),
  arrowright: (event) => step(1, event),
  arrowup: () => changeLane(-1),
  arrowdown: () => changeLane(1),
  home: () => (cursor.time = view.timeline.start),
  end: () => (cursor.time = view.timeline.end),
  "[": () => (cursor.time = laneTimes().findLast((time) => time < cursor.time) ?? cursor.time),
  "]": () => (cursor.time = laneTimes().find((time) => time > cursor.time) ?? cursor.time),
  "+": () => zoom(2, cursor.time),
  "-": () => zoom(1 / 2, cursor.time),
  e: () => add("events"),
  i: () => add("interventions"),
  b: () => add("blocks"),
  enter: () => add(tool()),
  delete: () => remove(markAt(cursor, true)),
  backspace: () => remove(markAt(cursor, true)),
  escape: () => (anchor = undefined),
};

/** Put the cursor back on a figure that has been redrawn. */
export function refreshCursor() {
  const { nodes } = view.frame;
  if (nodes.length) moveCursor(nodes.includes(cursor.node) ? cursor.node : nodes[0], cursor.time);
}

export function startEditor() {
  for (const [name, listener] of Object.entries(POINTER)) holder.addEventListener(name, listener);
  holder.addEventListener("keydown", (event) => {
    const action = KEYS[event.key.toLowerCase()];
    // Many keyboards type brackets with AltGr, which Windows reports as Ctrl and Alt.
    if (!action || event.metaKey || event.ctrlKey !== event.altKey) return;
    event.preventDefault();
    refreshCursor();
    action(event);
    refreshCursor();
  });
  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("textarea, input:not([type=radio], [type=checkbox]), dialog *");
    if (event.key === "z" && (event.ctrlKey || event.metaKey) && !typing) undo();
  });
  $("#undo").addEventListener("click", undo);
  $("#clear").addEventListener("click", () => editMarks([]));
  subscribe(hideCursor);
  subscribe(() => ($("#undo").disabled = !canUndo()));
}
