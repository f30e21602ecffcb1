// What the page asks about the shown trial. The answers belong to the inquiry that asked for them, so when the question
// changes, those still to come have nowhere to go, and their jobs are cancelled.

import { Problem, run, send, settled, succession, unlessCancelled } from "./api.js";
import { areLong, readTimeline } from "./marks.js";
import { SCHEMES, forScheme, list, schemeOf, valueAt, withValue } from "./request.js";
import { refresh, state, watch } from "./store.js";
import { shareDone } from "./tasks.js";
import { holderOf, shownTrial, withTimelines } from "./work.js";

const STEPS = { known: 60, unknown: 12 };
const nextSignal = succession();

/** The one for the state as it is; undefined while a study is shown. */
export let inquiry;

class Inquiry {
  /** By part (`main`, `causes`, `belief` or a scheme): {asked, result} or {asked, problem}. */
  outcomes = {};
  /** The parts still to come, in the order in which they are asked. */
  pending = [];
  /** While one is slow: its job's {status, progress, seconds}. */
  waiting;
  /** Whether any has been. */
  slow = false;

  #signal = nextSignal();
  #state = state;
  #trial = shownTrial();
  scheme = schemeOf(holderOf("scheme"));
  rivals = Object.keys(SCHEMES).filter((other) => other !== this.scheme);

  start() {
    const extras = [...(this.scheme === "event" ? ["causes"] : []), "belief", ...this.rivals];
    this.ask("main", ...(areLong(this.#trial.timelines) ? [] : extras));
  }

  ask(...parts) {
    const idle = !this.pending.length;
    this.pending.push(...parts.filter((part) => !this.outcomes[part] && !this.pending.includes(part)));
    if (idle) this.#workThrough().catch(unlessCancelled);
    refresh();
  }

  async #workThrough() {
    while (this.pending.length) {
      const outcome = await this.#answer(this.pending[0]);
      this.#signal.throwIfAborted();
      this.outcomes = { ...this.outcomes, [this.pending.shift()]: outcome };
      this.waiting = undefined;
      refresh();
    }
  }

  async #answer(part) {
    const { main } = this.outcomes;
    if (main?.problem && !(part in SCHEMES && main.problem.status === 422)) return main;
    const { result: asked, problem } = await settled(this.#question(part));
    if (problem) return { problem };
    const began = performance.now();
    const onWait = (job) => {
      this.slow = true;
      this.waiting = { status: job.status, progress: shareDone(job), seconds: (performance.now() - began) / 1000 };
      refresh();
    };
    const job = run("v1/posterior", asked, { signal: this.#signal, onWait });
    return { asked, ...(await settled(job.then(({ result }) => result))) };
  }

  /** The main one is the user's to the letter, since even an option that only adds a table may move an estimate. */
  async #question(part) {
    const { main } = this.outcomes;
    if (part === "causes") return withValue(main.asked, "/options/attribution", true);
    if (part === "belief") return withMoments(main.asked, STEPS[main.result.parameters.length ? "unknown" : "known"]);
    const layers = [this.#state.request, this.#trial];
    const [defaults, item] = part === "main" ? layers : layers.map((layer) => forScheme(layer, part));
    return this.#state.batch ? resolved(defaults, item, this.#signal) : withTimelines(defaults, item.timelines);
  }
}

/** The request that a batch would score for this item, as the server works it out. */
export async function resolved(defaults, item, signal) {
  const { first_items, errors } = await send("v1/batches?dry_run=true", { body: { defaults, items: [item] }, signal });
  if (errors.length) throw new Problem(errors[0].error);
  return first_items[0].request;
}

/** Belief drifts through silence and jumps at events, so if they are few, look just before and at each as well. */
function withMoments(request, steps) {
  if (list(valueAt(request, "/options/at")).length) return request;
  const timelines = request.timelines.map(readTimeline);
  const start = timelines.reduce((least, each) => Math.min(least, each.start), Infinity);
  const end = timelines.reduce((most, each) => Math.max(most, each.end), -Infinity);
  const events = timelines.flatMap(({ lanes }) => [...lanes.values()].flatMap((lane) => [...lane.events]));
  const power = events.length > 200 ? 2 : 1; // With much evidence, belief moves early.
  const grid = Array.from({ length: steps }, (_, step) => start + (end - start) * (step / steps) ** power);
  const jumps = events.length > steps ? [] : events.flatMap((time) => [time - (end - start) / 1e4, time]);
  const moments = [...grid, ...jumps, end].filter((time) => time >= start && time <= end);
  return withValue(request, "/options/at", moments);
}

export function inquire() {
  inquiry = state.view === "trial" ? new Inquiry() : undefined;
  if (inquiry) inquiry.start();
  else nextSignal();
}

export const startInquiries = () => watch(() => [state.request, shownTrial(), state.view], inquire);
