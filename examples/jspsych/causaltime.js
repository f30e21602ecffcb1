// A client for causaltime, for browsers and Node.

/** The service's refusal. `problem.errors` points at the fields at fault. */
export class CausaltimeError extends Error {
  constructor(problem) {
    const faults = problem.errors?.map(({ pointer, detail }) => `${pointer}: ${detail}`).join("; ");
    super(`${problem.status} ${faults || problem.detail}`);
    this.problem = problem;
  }
}

const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/**
 * The result of posterior, simulate, interventions or fits.
 * It gives up after `timeout` seconds. The server holds each reply for up to `wait`.
 */
export async function causaltime(operation, request, { url, key = "", timeout = 600, wait = 20 }) {
  const deadline = performance.now() + 1000 * timeout;
  const signal = AbortSignal.timeout(1000 * timeout);
  const headers = { "Content-Type": "application/json", Prefer: `wait=${wait}` };
  if (key) headers.Authorization = `Bearer ${key}`;
  let address = `${url.replace(/\/+$/, "")}/v1/${operation}`;
  let options = { method: "POST", body: JSON.stringify(request) };
  let postRetries = 10;
  for (;;) {
    let response, text;
    try {
      response = await fetch(address, { ...options, headers, signal });
      text = await response.text();
    } catch (error) {
      // A wrong address should soon show, but accepted work outlasts a restart of the service.
      if ((options.method === "POST" && postRetries-- <= 0) || performance.now() + 1000 > deadline) throw error;
      await sleep(1);
      continue;
    }
    const fromService = response.headers.get("Content-Type")?.includes("json"); // And not from a proxy.
    const passing = (fromService ? [429, 503] : [429, 502, 503, 504]).includes(response.status);
    const pause = Number(response.headers.get("Retry-After") ?? 1);
    if (passing && performance.now() + 1000 * pause < deadline) {
      await sleep(pause);
      continue;
    }
    if (!fromService) throw new CausaltimeError({ status: response.status, detail: text.slice(0, 200) });
    const answer = JSON.parse(text);
    if (!response.ok || answer.error) throw new CausaltimeError(answer.error ?? answer);
    if (answer.status === "done") return answer.result;
    address = new URL(answer.url, response.url);
    options = { method: "GET" };
    await sleep(0.25);
  }
}
