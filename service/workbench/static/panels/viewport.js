// Which timeline and which stretch of it is in view, and drawing it.

import { $, html, refill } from "../dom.js";
import { drawTimeline, geometry, isCrowded } from "../figures/timeline.js";
import { rolesOf, schemeOf } from "../request.js";
import { showEpisode, shownTimeline, state, subscribe } from "../store.js";

const MOST_ZOOM = 1e6;
const [holder, pan] = [$("#timeline"), $("#pan")];

/** `frame` and `timeline` are those last drawn. */
export const view = { from: 0, to: 1, attributions: [], frame: null, timeline: null, crowded: false };
let shown = [];

export function redraw(timeline = view.timeline) {
  const named = [...rolesOf(state.request).map((node) => node.name), ...timeline.marks.map((mark) => mark.node)];
  view.frame = geometry([...new Set([...named, ...timeline.counts.keys()])], view.from, view.to, holder.clientWidth);
  view.crowded = isCrowded(view.frame, timeline.marks);
  const attributions = view.attributions.filter((each) => each.timeline === state.episode);
  refill(holder, drawTimeline(view.frame, timeline, attributions, schemeOf(state.request) !== "event"));
  holder.classList.toggle("crowded", view.crowded);
  $("#mouse").textContent = view.crowded ? "Click to zoom in." : "Drag a mark to move it, or click it to remove it.";
}

export function look(from, span = view.to - view.from) {
  const { start, end } = view.timeline;
  const whole = span >= (end - start) * 0.999;
  view.from = whole ? start : Math.max(start, Math.min(from, end - span));
  view.to = whole ? end : view.from + span;
  Object.assign(pan, { hidden: whole, min: start, max: end - span }).value = view.from;
  $("#zoom-out").disabled = whole;
  redraw();
}

export function zoom(factor, about = (view.from + view.to) / 2) {
  const span = (view.to - view.from) / factor;
  if (span * MOST_ZOOM > view.timeline.end - view.timeline.start) look(about - (about - view.from) / factor, span);
}

function render() {
  view.timeline = shownTimeline();
  const { start, end } = view.timeline;
  const now = [state.source, state.episode, start, end];
  if (now.some((value, index) => value !== shown[index])) look(start, end - start);
  else redraw();
  shown = now;
  const { length } = state.request.timelines;
  $("#episode").hidden = length < 2;
  if ($("#episode").length !== length) {
    refill(
      $("#episode"),
      state.request.timelines.map((_, index) => html("option", {}, `${index + 1} of ${length}`)),
    );
  }
  $("#episode").selectedIndex = state.episode;
}

export function startViewport() {
  subscribe(render);
  $("#episode").addEventListener("change", ({ target }) => showEpisode(target.selectedIndex));
  $("#zoom-in").addEventListener("click", () => zoom(2));
  $("#zoom-out").addEventListener("click", () => zoom(1 / 2));
  pan.addEventListener("input", () => look(pan.valueAsNumber));
  holder.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom(event.deltaY < 0 ? 1.25 : 0.8, view.frame.timeAt(event.clientX - holder.getBoundingClientRect().left));
    },
    { passive: false },
  );
}
