// Telling what dropped files are: a request, a batch, a description of tables, or tables for the server to read.

import { Problem } from "./api.js";
import { WORDS } from "./description.js";
import { isRecord, lone } from "./request.js";

const REQUEST = ["operation", "scheme", "timelines", "hypotheses", "model", "options"];
const BATCH = ["operation", "defaults", "items"];
const TABLE = [...Object.keys(WORDS), "vary"];
/** By the first byte of the mark with which PowerShell and Notepad begin such a file. */
const WIDE_ENCODINGS = { 0xff: "utf-16le", 0xfe: "utf-16be" };
const LONG_LABEL = /"(seed|id|columns)"\s*:(?:\s*\{[^{}]*?"\s*:)?[\s[]*(-?\d{16,})/g;

export const stem = (name) => name.replace(/(\.[^.]+)?(\.gz)?$/i, "") || name;
export const isRoster = (file) => /timelines/i.test(file.name);

const refusal = (pointer, detail) => new Problem({ errors: [{ pointer, detail }] });

function objectIn(text, pointer) {
  let value;
  try {
    value = lone(JSON.parse(text));
  } catch (error) {
    throw refusal(pointer, `This is not JSON. ${error.message}`);
  }
  if (!isRecord(value)) throw refusal(pointer, "Give an object, in curly brackets.");
  return value;
}

/** A browser would round it, and so ask another question than the command line does. */
function checkDigits(text, pointer) {
  for (const [, field, digits] of text.matchAll(LONG_LABEL)) {
    if (Number.isSafeInteger(Number(digits))) continue;
    const cure = field === "seed" ? "Use up to 15 digits" : "Put it in quotes";
    throw refusal(pointer, `The number ${digits} under \`${field}\` is too long for a browser to hold. ${cure}.`);
  }
}

const decoded = (bytes, options) =>
  new TextDecoder(WIDE_ENCODINGS[new Uint8Array(bytes)[0]] ?? "utf-8", options).decode(bytes);

/** Letters that cannot be read would all become the same one, and two nodes might then have one name. */
function checkLetters(bytes, name) {
  try {
    decoded(bytes, { fatal: true });
  } catch {
    throw refusal(null, `${name} is not UTF-8 text, so its accents cannot be read. Save it as UTF-8.`);
  }
}

/** A request or a batch may name its operation. */
export function withoutOperation({ operation = "posterior", ...rest }) {
  if (lone(operation) === "posterior") return rest;
  throw refusal(null, `This asks for \`${operation}\`, and the page shows only posteriors.`);
}

/** What was typed into the box at `pointer`: the {object}, or the {problem} with it. */
export function parseTyped(text, pointer) {
  try {
    checkDigits(text, pointer);
    return { object: objectIn(text, pointer) };
  } catch (problem) {
    if (problem instanceof Problem) return { problem };
    throw problem;
  }
}

function kindOf(content) {
  const keys = Object.keys(content);
  const only = (known) => keys.every((key) => known.includes(key));
  if ("defaults" in content || ("items" in content && only(BATCH))) return "batch";
  if ("hypotheses" in content || "timelines" in content || only(REQUEST)) return "request";
  // Data may share keys with a description, but have lists under others, or more than a column's name under `time`.
  const known = (key) => TABLE.includes(key);
  const described = keys.some(known) && keys.every((key) => known(key) || typeof lone(content[key]) !== "object");
  return described && typeof lone(content.time ?? "") === "string" ? "table" : undefined;
}

/** Gives {tables}, and as {name, content} any `request`, `batch` and `table`. */
export async function sortFiles(files) {
  const sorted = { tables: [] };
  for (const given of files) {
    // A copy, since a browser refuses to read a file again once it has changed on disk.
    const bytes = await given.arrayBuffer().catch(() => {
      throw new Problem({ detail: `${given.name} cannot be read. If it is a folder, drop the files in it.` });
    });
    const text = /\.json$/i.test(given.name) ? decoded(bytes) : "";
    const [content, kind] = recognised(text);
    if (!kind) sorted.tables.push(new File([bytes], given.name));
    else if (sorted[kind]) throw new Problem({ detail: `Open ${sorted[kind].name} and ${given.name} one at a time.` });
    else {
      checkLetters(bytes, given.name);
      checkDigits(text, null);
      sorted[kind] = { name: given.name, content: withoutOperation(content) };
    }
  }
  return sorted;
}

/** What is not one JSON object may still be an export, as from JATOS. The server will say. */
function recognised(text) {
  try {
    const content = objectIn(text);
    return [content, kindOf(content)];
  } catch {
    return [];
  }
}
