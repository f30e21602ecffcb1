// Things that the user asks for and waits for, one at a time. A slow one shows a dialog from which to cancel it.

import { settled, succession, unlessCancelled } from "./api.js";
import { refresh, state } from "./store.js";

const nextSignal = succession();

/** `task` is {words, progress, onCancel}. `failure` is {problem, state}, and holds while that state does. */
export const tasks = { task: undefined, failure: undefined };

function report(news) {
  Object.assign(tasks, news);
  refresh();
}

export const fail = (problem) => report({ failure: { problem, state } });

export function cancelTask() {
  nextSignal();
  report({ task: undefined });
}

/**
 * Await `work({signal, onWait})`, and give its result to `onDone` or its Problem to `onProblem`. A task that has been
 * cancelled, or followed by another, calls neither.
 */
export function perform(words, work, { onDone, onProblem = fail, onCancel }) {
  const signal = nextSignal();
  report({ task: { words, onCancel }, failure: undefined });
  const onWait = (job) => signal.aborted || report({ task: { words, onCancel, progress: shareDone(job) } });
  settled(work({ signal, onWait }))
    .finally(() => signal.aborted || report({ task: undefined }))
    .then(({ result, problem }) => signal.aborted || (problem ? onProblem(problem) : onDone(result)))
    .catch(unlessCancelled);
}

/** Of a job or a batch, from 0 to 1, if it says. */
export const shareDone = ({ progress }) =>
  progress?.total ? (progress.done + progress.failed) / progress.total : progress;
