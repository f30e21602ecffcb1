// Scoring a whole study, as a batch. A score is kept by its trial, so after an edit only that trial is sent again.

import { Problem, discard, run, send, settled, succession, unlessCancelled } from "./api.js";
import { RELATIONS, keyOf } from "./links.js";
import { refresh, state, watch } from "./store.js";
import { allTrials, batchOf } from "./work.js";

const nextSignal = succession();

/**
 * For the state as it is: {trials}, and then {progress} while it is scored, and {scores, links} or {problem}. It is
 * undefined until the study is looked at.
 */
export let scoring;

/** What is known under one request. A score's `chances` are in the order of `links`. */
let known = {};
/** The last batch that held every trial, from which tables can be fetched: {url, of}. */
let whole;

const basis = () => [state.request, state.trials, state.edits];

function keepWhole(batch) {
  if (whole) discard(whole.url);
  whole = batch;
}

function placeOf({ links }, link) {
  const key = keyOf(link);
  if (!links.has(key)) links.set(key, { ...link, place: links.size });
  return links.get(key).place;
}

/** A result has far more than the table shows, and there may be half a million. */
function scoreOf(book, { result, error }) {
  if (error) return { error: new Problem(error).faults[0].detail, chances: [] };
  const chances = [];
  for (const { cause, effect, ...link } of result.links) {
    for (const relation of RELATIONS) chances[placeOf(book, { cause, effect, relation })] = link[relation];
  }
  const [{ name, probability }] = result.structures;
  const warning = result.warnings.map(({ detail }) => detail).join(" ");
  return { chances, best: name, probability, entropy: result.entropy_bits, warning };
}

async function eachLine(response, take) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, count, rested] = ["", 0, performance.now()];
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    for (const line of lines) take(JSON.parse(line), count++);
    if (performance.now() - rested < 20) continue;
    await new Promise((resolve) => setTimeout(resolve)); // Or the page would freeze until the last line.
    rested = performance.now();
  }
}

async function scoreMissing(book, trials, signal) {
  const [missing, of] = [trials.filter((trial) => !book.scores.has(trial)), basis()];
  if (!missing.length) return;
  const onWait = ({ progress }) => signal.aborted || report({ trials, progress });
  const { url, results_url } = await run("v1/batches", batchOf(missing), { signal, onWait });
  if (missing.length === trials.length) keepWhole({ url, of });
  const take = (line, index) => book.scores.set(missing[index], scoreOf(book, line));
  await send(results_url, { signal, read: (response) => eachLine(response, take) }).finally(() => {
    if (whole?.url !== url) discard(url);
  });
}

function report(news) {
  scoring = news;
  refresh();
}

async function score() {
  const [signal, trials] = [nextSignal(), allTrials()];
  if (known.request !== state.request) known = { request: state.request, scores: new WeakMap(), links: new Map() };
  const book = known;
  report({ trials, progress: { total: trials.length, done: 0, failed: 0 } });
  const { problem } = await settled(scoreMissing(book, trials, signal));
  signal.throwIfAborted();
  if (problem) return report({ trials, problem });
  const scores = trials.map((trial) => book.scores.get(trial));
  const possible = ({ place }) => scores.some(({ chances }) => chances[place] > 0);
  report({ trials, scores, links: [...book.links.values()].filter(possible) });
}

export function scoreAgain() {
  known = {};
  report(undefined);
}

const csvOf = (url, by, signal) =>
  send(`${url}/results?format=csv&by=${by}`, { signal, read: (response) => response.text() });

/** The table that `causaltime score --by` writes for this batch. */
export async function tableOf(batch, by, following) {
  const { url } = await run("v1/batches", batch, following);
  return csvOf(url, by, following.signal).finally(() => discard(url));
}

export async function studyTable(by, following) {
  const current = whole?.of.every((part, index) => part === basis()[index]);
  const kept = current && (await settled(csvOf(whole.url, by, following.signal))).result;
  return kept || tableOf(batchOf(allTrials()), by, following);
}

export function startScoring() {
  watch(basis, () => {
    nextSignal();
    scoring = undefined;
  });
  watch(undefined, () => state.view === "study" && !scoring && score().catch(unlessCancelled));
  addEventListener("pagehide", () => keepWhole(undefined));
}
