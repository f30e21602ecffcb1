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
  for (;;) {
    const response = await fetch(address, { ...options, headers, signal });
    const pause = Number(response.headers.get("Retry-After") ?? 1);
    if ([429, 503].includes(response.status) && performance.now() + 1000 * pause < deadline) {
      await sleep(pause);
      continue;
    }
    if (!response.headers.get("Content-Type")?.includes("json")) {
      throw new CausaltimeError({ status: response.status, detail: (await response.text()).slice(0, 200) }); // From a proxy.
    }
    const answer = await response.json();
    if (!response.ok || answer.status === "failed") throw new CausaltimeError(answer.error ?? answer);
    if (answer.status === "done") return answer.result;
    address = new URL(answer.url, response.url);
    options = { method: "GET" };
    await sleep(0.25);
  }
}
