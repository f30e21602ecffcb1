// The trials in the state: which is shown, and the ways to change or replace them.

import { Problem } from "./api.js";
import { withoutOperation } from "./files.js";
import { nodesIn, readTimeline, withSeriesRenamed } from "./marks.js";
import { list, nodesOf, record, withNodeRenamed, withValue } from "./request.js";
import { BLANK, commit, state } from "./store.js";

export const trialAt = (index) => state.edits[index] ?? state.trials[index];
export const allTrials = () => state.trials.map((_, index) => trialAt(index));
export const shownTrial = () => trialAt(state.trial);
export const givenTimeline = () => shownTrial().timelines[state.episode];
export const shownTimeline = () => readTimeline(givenTimeline());
export const isStudy = () => state.trials.length > 1;
export const trialName = () => (isStudy() ? String(shownTrial().id) : state.name);

/** The fields of the request in which a trial differs from the rest. Only the server lays them over it. */
export const ownFields = ({ id, columns, timelines, ...own }) => own;

/** Whichever of the shown trial and the shared request gives this field. */
export const holderOf = (field) => (field in shownTrial() ? shownTrial() : state.request);

/** The lanes of the shown timeline: the nodes of the question, and then any others that have marks. */
export const shownNodes = () => [...new Set([...nodesOf(holderOf("hypotheses")), ...shownTimeline().lanes.keys()])];

const named = new WeakMap();

/** Every node that has a series in some trial. */
export function nodesWithMarks() {
  const within = (trials) => new Set(trials.flatMap((trial) => trial.timelines.flatMap(nodesIn)));
  if (!isStudy()) return within([shownTrial()]);
  if (!named.has(state.trials)) named.set(state.trials, within(state.trials));
  return new Set([...named.get(state.trials), ...within(Object.values(state.edits))]);
}

/** A plain request, with its fields in the usual order. */
export const withTimelines = ({ scheme, ...rest }, timelines) => ({
  ...(scheme !== undefined && { scheme }),
  timelines,
  ...rest,
});

export const batchOf = (items) => ({ defaults: state.request, items });

/** What `causaltime score` takes. */
export const wholeWork = () =>
  state.batch ? batchOf(allTrials()) : withTimelines(state.request, shownTrial().timelines);

export const editRequest = (request, more) => commit({ request, authored: true, ...more });
export const setValue = (pointer, value) => editRequest(withValue(state.request, pointer, value));

export const withTrial = (trial) => ({ edits: { ...state.edits, [state.trial]: trial } });
export const withTimeline = (timeline, trial = shownTrial()) =>
  withTrial({ ...trial, timelines: trial.timelines.with(state.episode, timeline) });
export const editTimeline = (timeline) => commit(withTimeline(timeline));

/** In the request and in every trial. With no new name, it is removed. */
export function renameNode(name, newName) {
  const renamed = (trial) => ({
    ...withNodeRenamed(trial, name, newName),
    timelines: trial.timelines.map((timeline) => withSeriesRenamed(timeline, name, newName)),
  });
  editRequest(withNodeRenamed(state.request, name, newName), {
    trials: state.trials.map(renamed),
    edits: Object.fromEntries(Object.entries(state.edits).map(([index, trial]) => [index, renamed(trial)])),
    source: state.source && { ...state.source, renamed: true },
    truth: undefined,
  });
}

/** There is always a timeline to show, if only an empty one for the server to find fault with. */
export const someTimelines = (timelines) => (list(timelines).length ? list(timelines) : [{}]);

/** The state for a plain request. */
export function fromRequest({ timelines, ...request }, name) {
  return { ...BLANK, name, request, trials: [{ id: name, timelines: someTimelines(timelines) }] };
}

/** The state for a batch. */
export function fromBatch(batch, name) {
  const { defaults, items, ...unknown } = withoutOperation(batch);
  const refusal =
    (Object.keys(unknown).length && `A batch has no field \`${Object.keys(unknown)[0]}\`.`) ||
    (!list(items).length && "This batch has no `items`.");
  if (refusal) throw new Problem({ detail: refusal });
  const { timelines, ...request } = record(defaults);
  const trials = list(items)
    .map(record)
    .map((item) => ({ ...item, timelines: someTimelines(item.timelines ?? timelines) }));
  return { ...BLANK, name, request, trials, batch: true, view: trials.length > 1 ? "study" : "trial" };
}
