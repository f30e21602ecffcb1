// The service's public API. Paths are relative, so the page also works under a prefix.

import { tabNotes } from "./notes.js";
import { refresh } from "./store.js";

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS, POLL_MS] = [250, 4000, 250];
const PASSING = [429, 502, 503, 504];
const UNREACHABLE = "The service cannot be reached.";

/** `trouble` says why calls are being held up, and `locked` that they wait for a key. */
export const connection = { key: tabNotes.get("key"), trouble: undefined, locked: false };
let keyGiven = Promise.withResolvers();

export function setKey(key) {
  tabNotes.set("key", key);
  keyGiven.resolve();
  keyGiven = Promise.withResolvers();
  report({ key, locked: false });
}

function report(news) {
  if (Object.entries(news).every(([name, value]) => connection[name] === value)) return;
  Object.assign(connection, news);
  refresh();
}

/** An error as the API words it: a detail, and perhaps faults that point into the request. */
export class Problem extends Error {
  constructor({ status, detail, errors }) {
    super(detail);
    this.status = status;
    this.faults = errors?.length ? errors : [{ pointer: null, detail }];
  }
}

/** What `promise` gives as {result}, or the Problem that it meets as {problem}. */
export const settled = (promise) =>
  promise.then(
    (result) => ({ result }),
    (problem) => (problem instanceof Problem ? { problem } : Promise.reject(problem)),
  );

/** For work that nobody awaits: being cancelled is no error. */
export const unlessCancelled = (error) => error?.name === "AbortError" || reportError(error);

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function call(path, { body, method = body ? "POST" : "GET", wait = 1, ...rest }) {
  const headers = { Prefer: `wait=${wait}` };
  // No key has other characters than these, and a header cannot carry them.
  if (connection.key) headers.Authorization = `Bearer ${connection.key.replace(/[^ -~]/g, "?")}`;
  if (body && !(body instanceof FormData || body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  return fetch(path, { method, headers, body, ...rest });
}

/**
 * What `read` makes of the answer. It outlasts a service that is down, full or wants a key. With `finish`, a call that
 * is on its way is heard out in spite of `signal`.
 */
export async function send(path, { signal, finish, read = (response) => response.json(), ...options } = {}) {
  let [delay, cutOff] = [FIRST_PAUSE_MS, 0];
  for (; ; delay = Math.min(2 * delay, LONGEST_PAUSE_MS)) {
    signal?.throwIfAborted();
    const nextKey = keyGiven.promise;
    let problem;
    try {
      const response = await call(path, { ...options, signal: finish ? undefined : signal });
      if (response.status !== 401 && !PASSING.includes(response.status)) report({ trouble: undefined });
      if (response.ok) return await read(response);
      problem = { ...(await response.json().catch(() => ({}))), status: response.status };
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      // A service that is up and still hangs up is refusing what it is sent, unread.
      cutOff = (await fetch("healthz").catch(() => ({}))).ok ? cutOff + 1 : 0;
      if (cutOff > 2) {
        report({ trouble: undefined });
        throw new Problem({ detail: "The service hung up each time that this was sent. It may be too large." });
      }
      problem = { status: 503 };
    }
    signal?.throwIfAborted();
    if (problem.status === 401) {
      report({ trouble: undefined, locked: nextKey === keyGiven.promise });
      await nextKey;
    } else if (PASSING.includes(problem.status) && !(problem.status === 504 && problem.title)) {
      report({ trouble: `${problem.detail ?? UNREACHABLE} Trying again…` });
      await pause(delay);
      if (signal?.aborted) report({ trouble: undefined }); // There may be no other call to say when it is over.
    } else throw new Problem({ detail: `The service answered ${problem.status}.`, ...problem });
  }
}

/** Cancel a job, or cancel and erase a batch. If that fails, the service lets it expire. */
export async function discard(url) {
  const remove = () => call(url, { method: "DELETE", keepalive: true }).catch(() => undefined);
  if ((await remove())?.status === 200 && url.includes("/batches/")) await remove();
}

const underWay = (job) => job.status === "queued" || job.status === "running";

/** Start a job or a batch, and follow it to its end. `onWait` hears of it each second, and `signal` cancels it. */
export async function run(path, body, { signal, onWait } = {}) {
  // Only this answer says where to cancel, so it is never dropped, and must not be long in coming.
  let job = await send(path, { body, signal, finish: true, wait: 0.2 });
  const cancel = () => (underWay(job) || job.results_url) && discard(job.url);
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  try {
    while (underWay(job)) {
      const patience = pause(POLL_MS); // A busy server answers at once, whatever wait was asked for.
      job = await send(job.url, { signal });
      if (!underWay(job)) break;
      onWait?.(job);
      await patience;
    }
  } catch (problem) {
    if (problem.status !== 404) throw problem;
    return run(path, body, { signal, onWait }); // The service has restarted without it.
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
  signal?.throwIfAborted();
  if (job.status !== "done") throw new Problem(job.error ?? { detail: "This was cancelled at the service." });
  return job;
}

/** Gives a function that cancels whatever it last gave a signal to, and gives a new one. Leaving the page does too. */
export function succession() {
  let latest;
  addEventListener("pagehide", () => latest?.abort());
  return () => {
    latest?.abort();
    return (latest = new AbortController()).signal;
  };
}
