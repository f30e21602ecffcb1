// The request as a program to paste. The key is read from the environment, so it is never copied.

import { pretty } from "./format.js";

const quoted = JSON.stringify;
const PYTHON_WORDS = new Map([
  [true, "True"],
  [false, "False"],
  [null, "None"],
]);

const pythonAtom = (value) => PYTHON_WORDS.get(value) ?? quoted(value);
// In an object literal, a plain "__proto__" sets the prototype.
const javascriptAtom = (value, isKey) => (isKey && value === "__proto__" ? `[${quoted(value)}]` : quoted(value));

/** In ASCII, which R reads the same way in every locale. */
function rString(text) {
  const ascii = text.replace(/[^\n -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `'${ascii.replace(/[\\']/g, "\\$&")}'`;
}

export const SNIPPETS = {
  curl: (request, url, keyed) => `\
# If the answer's status is queued or running, send this again. It joins the same job.
curl --silent --show-error --fail-with-body '${url.replaceAll("'", "%27")}' \\
  -H 'Content-Type: application/json' -H 'Prefer: wait=60' \\${
    keyed
      ? `
  -H "Authorization: Bearer $CAUSALTIME_KEY" \\`
      : ""
  }
  --data-binary @- <<'JSON'
${pretty(request)}
JSON
`,

  python: (request, url, keyed) => `\
${keyed ? "import os\n" : ""}import time

import requests

request = ${pretty(request, pythonAtom)}

url = ${quoted(url)}
headers = {"Prefer": "wait=60"${keyed ? ', "Authorization": "Bearer " + os.environ["CAUSALTIME_KEY"]' : ""}}
while (response := requests.post(url, json=request, headers=headers, timeout=90)).status_code == 202:
    time.sleep(1)  # Asking again joins the same job.
if not response.ok:
    raise RuntimeError(response.text)
result = response.json()["result"]
print(result["links"])
`,

  r: (request, url, keyed) => `\
request <- ${rString(pretty(request))}

headers <- httr::add_headers(Prefer = "wait=60"${keyed ? ', Authorization = paste("Bearer", Sys.getenv("CAUSALTIME_KEY"))' : ""})
repeat {
  response <- httr::POST(${quoted(url)}, headers, httr::content_type_json(), body = request)
  if (httr::status_code(response) != 202) break
  Sys.sleep(1) # Asking again joins the same job.
}
text <- httr::content(response, "text", encoding = "UTF-8")
if (httr::http_error(response)) stop(text)
result <- jsonlite::fromJSON(text)$result
print(result$links)
`,

  javascript: (request, url, keyed) => `\
const request = ${pretty(request, javascriptAtom)};

const headers = { "Content-Type": "application/json", Prefer: "wait=60" };${
    keyed
      ? `
headers.Authorization = "Bearer " + process.env.CAUSALTIME_KEY;`
      : ""
  }
const ask = () => fetch(${quoted(url)}, { method: "POST", headers, body: JSON.stringify(request) });
let response;
while ((response = await ask()).status === 202) {
  await new Promise((resolve) => setTimeout(resolve, 1000)); // Asking again joins the same job.
}
if (!response.ok) throw new Error(await response.text());
const { result } = await response.json();
console.log(result.links);
`,
};
