// Telling what dropped files are: a request, a batch, a description of tables, or tables for the server to read.

import { Problem } from "./api.js";
import { isRecord, lone } from "./request.js";

const REQUEST = ["scheme", "timelines", "hypotheses", "model", "options"];
const BATCH = ["operation", "defaults", "items"];
const TABLE =
  "timeline node time kind duration kinds nodes interventions series end start pool_by where vary keep decimal encoding repeats unfinished zeros".split(
    " ",
  );

export const stem = (name) => name.replace(/(\.[^.]+)?(\.gz)?$/i, "") || name;
export const isRoster = (file) => /timelines/i.test(file.name);

export function parseObject(text, pointer) {
  const refuse = (detail) => new Problem({ errors: [{ pointer, detail }] });
  let value;
  try {
    value = lone(JSON.parse(text));
  } catch (error) {
    throw refuse(`This is not JSON. ${error.message}`);
  }
  if (!isRecord(value)) throw refuse("Give an object, in curly brackets.");
  return value;
}

/** A browser would round it, and so ask another question than the command line does. */
export function checkDigits(text) {
  for (const [, field, digits] of text.matchAll(/"(seed|id)"\s*:[\s[]*(-?\d{16,})/g)) {
    if (Number.isSafeInteger(Number(digits))) continue;
    throw new Problem({ detail: `The \`${field}\` ${digits} is too long for a browser to hold. Use up to 15 digits.` });
  }
}

function kindOf(content) {
  const keys = Object.keys(content);
  const only = (known) => keys.every((key) => known.includes(key));
  if ("defaults" in content || ("items" in content && only(BATCH))) return "batch";
  if ("hypotheses" in content || "timelines" in content || only(REQUEST)) return "request";
  // Data may have the same keys as a description, but never a column's name under `time`.
  return only(TABLE) && typeof lone(content.time ?? "") === "string" ? "table" : undefined;
}

/** Gives {tables}, and as {name, content} any `request`, `batch` and `table`. */
export async function sortFiles(files) {
  const sorted = { tables: [] };
  for (const given of files) {
    // A copy, since a browser refuses to read a file again once it has changed on disk.
    const bytes = await given.arrayBuffer().catch(() => {
      throw new Problem({ detail: `${given.name} cannot be read. If it is a folder, drop the files in it.` });
    });
    const text = /\.json$/i.test(given.name) ? new TextDecoder().decode(bytes) : "";
    const [content, kind] = recognised(text);
    if (!kind) sorted.tables.push(new File([bytes], given.name));
    else if (sorted[kind]) throw new Problem({ detail: `Open ${sorted[kind].name} and ${given.name} one at a time.` });
    else {
      checkDigits(text);
      sorted[kind] = { name: given.name, content };
    }
  }
  return sorted;
}

/** What is not one JSON object may still be an export, as from JATOS. The server will say. */
function recognised(text) {
  try {
    const content = parseObject(text);
    return [content, kindOf(content)];
  } catch {
    return [];
  }
}
