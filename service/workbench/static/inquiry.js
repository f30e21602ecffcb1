// What the page asks about a request. The most wanted answer comes first, and a new request drops the rest.

import { Problem, run } from "./api.js";
import { readTimeline } from "./marks.js";
import { SCHEMES, forScheme, list, record, schemeOf, withValue } from "./request.js";

const STEPS = { known: 60, unknown: 12 };

let latest;

/**
 * Fill in and return an object with an outcome, {asked, result} or {asked, problem}, under each scheme's name and
 * under `belief`. `onNews` is called as each arrives, and with a status while one is slow.
 */
export function inquire(request, onNews) {
  latest?.abort();
  const { signal } = (latest = new AbortController());
  const outcomes = {};

  async function ask(part, asked) {
    try {
      const { result } = await run("v1/posterior", asked, { signal, onWait: (status) => onNews(part, status) });
      return { asked, result };
    } catch (problem) {
      if (problem instanceof Problem) return { asked, problem };
      throw problem;
    }
  }

  /** The arcs are the page's own addition, and must not stand in the way of an answer. */
  async function askScheme(scheme, asked) {
    const attributed = scheme === "event" && (await ask(scheme, withValue(asked, "/options/attribution", true)));
    return attributed && attributed.problem?.faults[0].pointer !== "/options/attribution"
      ? attributed
      : ask(scheme, asked);
  }

  function report(part, outcome) {
    signal.throwIfAborted();
    outcomes[part] = outcome;
    onNews(part);
  }

  async function askAll() {
    const scheme = schemeOf(request);
    const main = await askScheme(scheme, request);
    report(scheme, main);
    const steps = main.result?.parameters.length ? STEPS.unknown : STEPS.known;
    report("belief", main.problem ? main : await ask("belief", withMoments(request, steps)));
    for (const other of SCHEMES.filter((each) => each !== scheme)) {
      report(
        other,
        main.problem && main.problem.status !== 422 ? main : await askScheme(other, forScheme(request, other)),
      );
    }
  }

  askAll().catch((error) => signal.aborted || reportError(error));
  return outcomes;
}

/** Belief drifts through silence and jumps at events, so if they are few, look just before and at each as well. */
function withMoments(request, steps) {
  if (list(record(request.options).at).length) return request;
  const timelines = request.timelines.map(readTimeline);
  const start = timelines.reduce((least, each) => Math.min(least, each.start), Infinity);
  const end = timelines.reduce((most, each) => Math.max(most, each.end), -Infinity);
  const events = timelines.flatMap((each) => each.marks).filter((mark) => mark.kind === "events");
  const power = events.length > 200 ? 2 : 1; // With much evidence, belief moves early.
  const grid = Array.from({ length: steps }, (_, step) => start + (end - start) * (step / steps) ** power);
  const jumps = events.length > steps ? [] : events.flatMap(({ time }) => [time - (end - start) / 1e4, time]);
  const moments = [...grid, ...jumps, end].filter((time) => time >= start && time <= end);
  return withValue(request, "/options/at", moments);
}
