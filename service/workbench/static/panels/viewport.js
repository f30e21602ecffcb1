// Which timeline and which stretch of it is in view, and drawing it.

import { menu, textBox, typed } from "../controls.js";
import { $, html, refill } from "../dom.js";
import { drawTimeline, geometry, isCrowded } from "../figures/timeline.js";
import { inquiry } from "../inquiry.js";
import { lone, record, withValue } from "../request.js";
import { amend, refresh, state, watch } from "../store.js";
import { editTimeline, givenTimeline, shownNodes, shownTimeline, shownTrial } from "../work.js";

const MOST_ZOOM = 1e7;
const MOST_LISTED = 1000;
const NONE = [];
const [holder, pan] = [$("#timeline"), $("#pan")];

/** `frame` is as last drawn. While a mark is dragged, `preview` is the timeline that dropping it would make. */
export const view = { from: 0, to: 1, whole: true, frame: undefined, crowded: false, preview: undefined };

function place(from, span) {
  const extent = shownTimeline();
  view.whole = span >= (extent.to - extent.from) * 0.999;
  view.from = view.whole ? extent.from : Math.max(extent.from, Math.min(from, extent.to - span));
  view.to = view.whole ? extent.to : view.from + span;
  Object.assign(pan, { hidden: view.whole, min: extent.from, max: extent.to - span }).value = view.from;
  $("#zoom-out").disabled = $("#zoom-all").disabled = view.whole;
}

export function look(from, span = view.to - view.from) {
  const extent = shownTimeline();
  place(from, Math.max(span, (extent.to - extent.from) / MOST_ZOOM));
  refresh();
}

export const zoom = (factor, about = (view.from + view.to) / 2) =>
  look(about - (about - view.from) / factor, (view.to - view.from) / factor);

const attributions = () => inquiry?.outcomes.causes?.result?.attributions ?? NONE;

function draw() {
  if (state.view !== "trial") return;
  const timeline = view.preview ?? shownTimeline();
  view.frame = geometry(shownNodes(), view.from, view.to, holder.clientWidth);
  view.crowded = isCrowded(view.frame, timeline);
  const arcs = view.preview ? NONE : attributions().filter((each) => each.timeline === state.episode);
  refill(holder, drawTimeline(view.frame, timeline, arcs));
  holder.classList.toggle("crowded", view.crowded);
}

function episodePicker() {
  const { length } = shownTrial().timelines;
  const [label, show] = [{ id: "episode", "aria-label": "Timeline shown" }, (episode) => amend({ episode })];
  if (length > MOST_LISTED) {
    const go = (text) => show(Math.max(1, Math.min(Math.round(Number(text)) || 1, length)) - 1);
    return html("label", { class: "inline" }, textBox(state.episode + 1, go, label), `of ${length}`);
  }
  return (
    length > 1 &&
    menu(
      shownTrial().timelines.map((_, index) => [index, `${index + 1} of ${length}`]),
      state.episode,
      show,
      label,
    )
  );
}

function drawControls() {
  const bound = (words, name, placeholder) => {
    const change = (text) => editTimeline(withValue(givenTimeline(), `/${name}`, typed(text)));
    const attributes = { id: name, placeholder, "data-pointer": `/timelines/${state.episode}/${name}` };
    return html("label", { class: "inline" }, words, textBox(lone(record(givenTimeline())[name]), change, attributes));
  };
  refill($("#watch"), episodePicker(), bound("From", "start", "0"), bound("to", "end"));
}

function wheel(event) {
  const span = view.to - view.from;
  const sideways = event.shiftKey
    ? event.deltaX + event.deltaY
    : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
  if (event.ctrlKey || event.metaKey) {
    zoom(event.deltaY < 0 ? 1.25 : 0.8, view.frame.timeAt(event.clientX - holder.getBoundingClientRect().left));
  } else if (sideways && !view.whole) look(view.from + (span * sideways) / holder.clientWidth);
  else return;
  event.preventDefault();
}

export function startViewport() {
  watch(
    () => [state.trials, state.trial, state.episode],
    () => (view.whole = true),
  );
  watch(
    () => [shownTimeline(), state.trials, state.trial, state.episode],
    () => place(view.from, view.whole ? Infinity : view.to - view.from),
  );
  watch(() => [shownTrial(), state.episode], drawControls);
  watch(
    () => [
      state.view,
      state.request,
      shownTimeline(),
      view.preview,
      view.from,
      view.to,
      attributions(),
      holder.clientWidth,
    ],
    draw,
  );
  $("#zoom-in").onclick = () => zoom(2);
  $("#zoom-out").onclick = () => zoom(1 / 2);
  $("#zoom-all").onclick = () => look(0, Infinity);
  pan.oninput = () => look(pan.valueAsNumber);
  holder.addEventListener("wheel", wheel, { passive: false });
}
