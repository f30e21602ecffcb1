// The page's one piece of state: the request, where it came from, and which of its timelines is shown.

import { readTimeline, withMarks } from "./marks.js";
import { list, record } from "./request.js";

const MOST_UNDONE = 100;
const listeners = [];
const past = [];

/** `source` is {example, about}. It is a new object whenever other data are loaded. */
export const state = { request: { timelines: [{}] }, source: {}, episode: 0 };

export const subscribe = (listener) => listeners.push(listener);
export const canUndo = () => past.length > 0;
export const shownTimeline = () => readTimeline(state.request.timelines[state.episode]);

export function edit(given, source = state.source, episode = source === state.source ? state.episode : 0) {
  if (state.request.hypotheses) past.push({ ...state });
  past.splice(0, past.length - MOST_UNDONE);
  const request = { ...record(given), timelines: list(given?.timelines) };
  if (!request.timelines.length) request.timelines = [{}];
  publish({ request, source, episode: episode < request.timelines.length ? episode : 0 });
}

export function editMarks(marks, source = state.source) {
  const timelines = [...state.request.timelines];
  timelines[state.episode] = withMarks(timelines[state.episode], marks);
  edit({ ...state.request, timelines }, source, state.episode);
}

export const showEpisode = (episode) => publish({ episode });
export const undo = () => canUndo() && publish(past.pop());

/** Take up where this tab left off before a reload. */
export function restore() {
  const saved = JSON.parse(sessionStorage.getItem("state"));
  if (saved) publish(saved);
  return Boolean(saved);
}

function publish(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
  try {
    sessionStorage.setItem("state", JSON.stringify(state));
  } catch {
    sessionStorage.removeItem("state"); // Too large to keep. An older request must not come back in its place.
  }
}
