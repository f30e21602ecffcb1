// Editing the timeline's marks, by pointer and by keyboard. Only the mark that is selected is ever moved or removed.

import { action, textBox } from "../controls.js";
import { $, commitFields, html, refill } from "../dom.js";
import { readable, roundStep, snapped } from "../figures/drawing.js";
import { drawCursor } from "../figures/timeline.js";
import { NOUNS, cleared, hasMark, marksOn, readTimeline, sameMark, withMark } from "../marks.js";
import { amend, commit, refresh, state, watch } from "../store.js";
import { editTimeline, givenTimeline, shownTimeline, withTimeline } from "../work.js";
import { look, view, zoom } from "./viewport.js";

/** In pixels: how near a mark or a block's end counts as on it, and how far a press may slip and still be a click. */
const [REACH, SLIP] = [8, 3];
const holder = $("#timeline");

/** Where the pointer or the keys are: {node, time}, and whether to show that. */
let [cursor, cursorShown] = [{ time: 0 }, false];
let selected;
/** The last mark that the keys moved, and the state that this made. */
let shifted;
/** Where a block that is being drawn began. */
let anchor;
/** The press in progress: {x, time, mark, end, zooming, dragged}. */
let press;

const fineStep = () => roundStep((view.to - view.from) / 500);
const coarseStep = () => roundStep((view.to - view.from) / 40);
const tool = () => $("#tool :checked").value;
const watched = (time) => Math.max(shownTimeline().start, Math.min(time, shownTimeline().end));
const spanBetween = (one, other) => ({ time: Math.min(one, other), until: Math.max(one, other) });

/** Replace a mark, add one or remove one. It never puts one on top of its twin, where it would be lost to sight. */
function change(old, mark, record = commit) {
  if (mark && hasMark(shownTimeline(), mark)) return;
  selected = old && mark;
  record(withTimeline(withMark(givenTimeline(), old, mark)));
}

function add(kind) {
  const [{ node, time }, from] = [cursor, anchor];
  anchor = kind === "blocks" && from === undefined ? watched(time) : undefined;
  if (kind !== "blocks") change(undefined, { kind, node, time: watched(time) });
  else if (from !== undefined && from !== watched(time))
    change(undefined, { kind, node, ...spanBetween(from, watched(time)) });
}

/** The mark moved by about `shift`; or, with `end`, only that end of a block. It does not leave the watch. */
function moved(mark, shift, step, end) {
  const to = (time) => watched(snapped(time + shift, step));
  if (mark.kind !== "blocks") return { ...mark, time: to(mark.time) };
  if (end) {
    const span = spanBetween(to(mark[end]), mark[end === "time" ? "until" : "time"]);
    return span.time < span.until ? { ...mark, ...span } : mark;
  }
  const [length, exact] = [mark.until - mark.time, (time) => Number(time.toPrecision(14))];
  const time = watched(exact(Math.min(to(mark.time), shownTimeline().end - length)));
  return { ...mark, time, until: watched(exact(time + length)) };
}

/** The mark under this spot, and which `end` of it if it is a block. */
function markAt(node, time) {
  const reach = view.frame.timeAt(REACH) - view.frame.timeAt(0);
  const near = marksOn(shownTimeline(), node, time - reach, time + reach);
  const distance = (mark, end = "time") => Math.abs(mark[end] - time);
  const [point] = near
    .filter((mark) => mark.kind !== "blocks")
    .sort((first, second) => distance(first) - distance(second));
  const block = near.findLast(
    (mark) => mark.kind === "blocks" && mark.time - reach / 2 <= time && time <= mark.until + reach / 2,
  );
  if (point || !block) return { mark: point };
  return {
    mark: block,
    end: ["until", "time"].find((end) => distance(block, end) <= Math.min(reach, (block.until - block.time) / 3)),
  };
}

/** The lane and the time under the pointer, in the figure as it is drawn. */
function spotOf({ clientX, clientY }) {
  const { left, top } = holder.getBoundingClientRect();
  const [{ frame }, x] = [view, clientX - left];
  const inside = x > frame.left - REACH && x < frame.right + REACH;
  return {
    node: inside ? frame.nodeAt(clientY - top) : undefined,
    time: Math.max(view.from, Math.min(frame.timeAt(x), view.to)),
  };
}

const dragged = ({ clientX }) =>
  moved(press.mark, view.frame.timeAt(clientX) - view.frame.timeAt(press.x), fineStep(), press.end);

const POINTER = {
  pointerdown(event) {
    const { node, time } = spotOf(event);
    if (event.button !== 0 || node === undefined) return;
    // What was pressed is what was on screen. A field that is still being typed in may yet rename or move it.
    const [lane, step, seen] = [view.frame.nodes.indexOf(node), fineStep(), view.crowded ? {} : markAt(node, time)];
    commitFields();
    const was = cursor.node;
    cursor = { node: view.frame.nodes[lane], time: snapped(time, step) };
    const mark = seen.mark && { ...seen.mark, node: cursor.node };
    if (cursor.node === undefined || (mark && !hasMark(shownTimeline(), mark))) return;
    if (cursor.node !== was) anchor = undefined;
    holder.setPointerCapture(event.pointerId);
    press = { x: event.clientX, time: cursor.time, mark, end: seen.end, zooming: view.crowded };
    selected = mark;
  },
  /** The first click of two may have zoomed in, and the second is not meant to add a mark there. */
  mousedown({ detail }) {
    if (detail > 1 && !press?.zooming && !press?.mark) press = undefined;
  },
  pointermove(event) {
    const { node, time } = spotOf(event);
    if (press) press.dragged ||= Math.abs(event.clientX - press.x) > SLIP;
    if (press && !press.dragged) return;
    cursorShown = Boolean(press) || node !== undefined;
    if (!press && node !== undefined && node !== cursor.node) anchor = undefined;
    if (cursorShown) cursor = { node: press ? cursor.node : node, time: snapped(time, fineStep()) };
    if (press?.mark) {
      selected = dragged(event);
      view.preview = readTimeline(withMark(givenTimeline(), press.mark, selected));
      cursorShown = false;
    }
    const { mark, end } = press ?? (cursorShown && !view.crowded ? markAt(node, time) : {});
    holder.dataset.over = end ? "end" : mark ? "mark" : "";
  },
  pointerup(event) {
    if (!press) return;
    const { time, mark, zooming, dragged: isDrag } = press;
    const dropped = mark && isDrag && dragged(event);
    [press, view.preview, selected] = [undefined, undefined, mark];
    if (zooming && isDrag) look(Math.min(time, cursor.time), Math.abs(cursor.time - time));
    else if (zooming)
      zoom(8, time); // A click here would edit a mark that nobody can see.
    else if (dropped) change(mark, dropped);
    else if (mark?.kind === "blocks" && tool() === "interventions") add(tool());
    else if (!mark) {
      if (tool() === "blocks" && isDrag) anchor = watched(time);
      add(tool());
    }
  },
  pointercancel: drop,
  pointerleave: () => (cursorShown = false),
  blur: () => (cursorShown = false),
  focus: () => (cursorShown ||= holder.matches(":focus-visible")),
};

function drop() {
  press = anchor = selected = view.preview = undefined;
}

function moveCursor(node, time) {
  if (node !== cursor.node) anchor = undefined;
  [cursor, selected] = [{ node, time }, undefined];
}

/** A run of these is one step of Undo, or a key that is held down would push out all the others. */
function shift(by, end) {
  const [before, running] = [state, shifted?.state === state && shifted.mark === selected];
  change(selected, moved(selected, by, fineStep(), end), running ? amend : commit);
  if (state !== before) shifted = { state, mark: selected };
}

/** The selected mark, or else the cursor. */
function nudge(direction, { shiftKey }) {
  const step = shiftKey ? fineStep() : coarseStep();
  if (!selected) return moveCursor(cursor.node, watched(snapped(cursor.time + direction * step, step)));
  shift(direction * step);
  cursor = { node: selected.node, time: selected.time };
}

function stretch(direction, { shiftKey }) {
  if (selected?.kind !== "blocks") return;
  shift(direction * (shiftKey ? fineStep() : coarseStep()), "until");
}

function changeLane(direction) {
  const { nodes } = view.frame;
  moveCursor(nodes[nodes.indexOf(cursor.node) + direction] ?? cursor.node, cursor.time);
}

/** Marks may share a time, so from one that is selected this goes by their order. */
function selectNext(direction) {
  const marks = marksOn(shownTimeline(), selected?.node ?? cursor.node);
  if (direction < 0) marks.reverse();
  const place = marks.findLastIndex((mark) => sameMark(mark, selected));
  const mark = selected ? marks[place + 1] : marks.find(({ time }) => direction * (time - cursor.time) >= 0);
  if (mark) [cursor, selected] = [{ node: mark.node, time: mark.time }, mark];
}

const remove = () => selected && change(selected, undefined);

const KEYS = {
  arrowleft: (event) => nudge(-1, event),
  arrowright: (event) => nudge(1, event),
  arrowup: () => changeLane(-1),
  arrowdown: () => changeLane(1),
  home: () => moveCursor(cursor.node, shownTimeline().start),
  end: () => moveCursor(cursor.node, shownTimeline().end),
  "[": () => selectNext(-1),
  "]": () => selectNext(1),
  ",": (event) => stretch(-1, event),
  ".": (event) => stretch(1, event),
  "+": () => zoom(2, cursor.time),
  "-": () => zoom(1 / 2, cursor.time),
  0: () => look(0, Infinity),
  e: () => add("events"),
  i: () => add("interventions"),
  b: () => add("blocks"),
  enter: () => add(tool()),
  delete: remove,
  backspace: remove,
  escape: drop,
};

function onKey(event) {
  const act = KEYS[event.key.toLowerCase()];
  // Many keyboards type brackets with AltGr, which Windows reports as Ctrl and Alt.
  if (!act || event.metaKey || event.ctrlKey !== event.altKey || !view.frame.nodes.length) return;
  event.preventDefault();
  if (press && act !== drop) return;
  act(event);
  cursorShown = true;
  if (cursor.time < view.from || cursor.time > view.to) look(cursor.time - (view.to - view.from) / 2);
}

/** Whatever the state no longer has is let go. */
function reconcile() {
  const { from, to } = shownTimeline();
  if (press?.mark && !hasMark(shownTimeline(), press.mark)) drop();
  if (selected && !press && !hasMark(shownTimeline(), selected)) selected = undefined;
  const { nodes = [] } = view.frame ?? {};
  const [node, time] = [
    nodes.includes(cursor.node) ? cursor.node : nodes[0],
    Math.max(from, Math.min(cursor.time, to)),
  ];
  if (node !== cursor.node || time !== cursor.time) cursor = { node, time };
}

function drawOverlay() {
  const drawing = press?.dragged && !press.mark && (press.zooming || tool() === "blocks");
  const from = drawing ? press.time : anchor;
  const span = from !== undefined && {
    node: press?.zooming ? undefined : cursor.node,
    ...spanBetween(from, cursor.time),
  };
  const shown = cursorShown && cursor.node !== undefined && cursor;
  $(".transient", holder)?.remove();
  $("svg", holder)?.append(drawCursor(view.frame, { cursor: shown, selected, span: span || undefined }));
  $("#cursor").value = shown ? `${cursor.node} at ${readable(cursor.time, view)}` : "";
  $("#mouse").textContent = view.crowded
    ? "Click or drag to zoom in."
    : "Click to add a mark. Drag one to move it, or click it for more.";
}

/** The selected mark's exact times, to read or type. */
function drawSelection() {
  const mark = selected;
  const box = (words, end) => {
    const retime = (text) => {
      const changed = { ...mark, [end]: Number(text) };
      if (text.trim() && Number.isFinite(changed[end]) && !(changed.until <= changed.time)) change(mark, changed);
      $(`#mark-${end}`).value = selected[end];
    };
    return html("label", { class: "inline" }, words, textBox(mark[end], retime, { id: `mark-${end}` }));
  };
  refill(
    $("#selection"),
    mark && [
      html("b", {}, `${mark.node}: ${NOUNS[mark.kind]}`),
      mark.kind === "blocks" ? [box("from", "time"), box("to", "until")] : box("at", "time"),
      action("Remove", remove, { id: "remove" }),
    ],
  );
}

export function startEditor() {
  for (const [name, listener] of Object.entries({ ...POINTER, keydown: onKey })) {
    holder.addEventListener(name, (event) => {
      listener(event);
      refresh();
    });
  }
  $("#clear").onclick = () => editTimeline(cleared(givenTimeline()));
  watch(() => [state.trial, state.episode, state.name], drop);
  watch(() => [shownTimeline(), view.frame], reconcile);
  watch(() => [view.frame, cursor, cursorShown, selected, anchor, press], drawOverlay);
  watch(() => [selected], drawSelection);
}
