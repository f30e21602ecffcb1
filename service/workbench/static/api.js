// The service's public API. Paths are relative, so the page also works under a prefix.

export const credentials = { key: sessionStorage.getItem("key") ?? "" };

/** An error as the API words it: a detail, and perhaps faults that point into the request. */
export class Problem extends Error {
  constructor({ status, detail, errors }) {
    super(detail);
    this.status = status;
    this.faults = errors?.length ? errors : [{ pointer: null, detail }];
  }
}

export function parseJson(text, pointer) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Problem({ errors: [{ pointer, detail: `This is not JSON. ${error.message}` }] });
  }
}

export async function send(path, { body, method = body ? "POST" : "GET", signal } = {}) {
  const headers = { Prefer: "wait=1" };
  if (credentials.key) headers.Authorization = `Bearer ${credentials.key}`;
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(path, { method, headers, body, signal }).catch((error) => {
    throw signal?.aborted ? error : new Problem({ detail: `The request could not be sent. ${error.message}.` });
  });
  if (response.ok) return response;
  const unexplained = { status: response.status, detail: `The server answered ${response.status}.` };
  throw new Problem({ ...unexplained, ...(await response.json().catch(() => ({}))) });
}

/** Start a job or a batch, and follow it to its end. `onWait` hears its status about once a second. */
export async function run(path, body, { signal, onWait } = {}) {
  let job = await (await send(path, { body, signal })).json();
  while (job.status === "queued" || job.status === "running") {
    onWait?.(job.status);
    // A busy server answers at once, whatever wait was asked for.
    const pause = new Promise((resolve) => setTimeout(resolve, 250));
    job = await (await send(job.url, { signal })).json();
    if (job.status === "queued" || job.status === "running") await pause;
  }
  if (job.error) throw new Problem(job.error);
  return job;
}
