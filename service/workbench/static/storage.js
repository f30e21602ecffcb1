// Keeping the state and its history in IndexedDB. Each tab has a record, which refers to its states' parts by key. A
// part is written once however many states share it, so an edit to one trial does not write its study again.

import { tabNotes } from "./notes.js";
import { history, refresh, resume, state, watch } from "./store.js";

const [MOST_STEPS, MOST_TABS, TIDY_AFTER_MS] = [30, 8, 2000];

/** `problem` says why the work is not being kept, if it is not. */
export const storage = { problem: undefined };

let database, refusal, tab, tidying;
const keys = new WeakMap();
/** The keys of the parts that this tab's record refers to, as of the last write that is known to have succeeded. */
let written = new Set();

const freshKey = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
const statesOf = ({ past, present, future }) => [...past, present, ...future];
const keysIn = (record) => statesOf(record).flatMap((each) => Object.values(each).flatMap((value) => value?.key ?? []));

const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = ({ target }) => reject(target.error);
  });

function stores(mode) {
  if (!database) throw refusal;
  const transaction = database.transaction(["tabs", "parts"], mode);
  return { transaction, tabs: transaction.objectStore("tabs"), parts: transaction.objectStore("parts") };
}

const newestFirst = async (tabs) => (await outcome(tabs.getAll())).sort((first, second) => second.time - first.time);

async function load(wanted) {
  const { tabs, parts } = stores("readonly");
  const records = await newestFirst(tabs);
  const record = records.find((each) => each.tab === wanted) ?? records[0];
  if (!record) return false;
  const needed = new Set(keysIn(record));
  const found = new Map(await Promise.all([...needed].map(async (key) => [key, await outcome(parts.get(key))])));
  if ([...found.values()].includes(undefined)) return false;
  written = needed;
  for (const [key, part] of found) keys.set(part, key);
  const unpacked = (each) => mapValues(each, (value) => (value?.key ? found.get(value.key) : value));
  resume({ past: record.past.map(unpacked), present: unpacked(record.present), future: record.future.map(unpacked) });
  return true;
}

/** It reads nothing, so all is handed over at once, and a reload just after an edit finds it. */
async function save() {
  const { transaction, tabs, parts } = stores("readwrite");
  const given = new Set(written);
  const packed = (each) =>
    mapValues(each, (value) => {
      if (typeof value !== "object" || value === null) return value;
      if (!keys.has(value)) keys.set(value, freshKey());
      const key = keys.get(value);
      if (!given.has(key)) parts.put(value, key);
      given.add(key);
      return { key };
    });
  const [past, future] = [history.past, history.future].map((steps) => steps.slice(-MOST_STEPS).map(packed));
  const record = { tab, time: Date.now(), past, present: packed(state), future };
  tabs.put(record);
  transaction.commit();
  await outcome(transaction);
  written = new Set(keysIn(record));
  tabNotes.set("tab", tab);
}

async function keep() {
  const failure = await save().catch((error) => error ?? new Error("No reason was given."));
  const problem = failure && `This browser is not keeping your work, so save it as JSON. ${failure.message}`;
  if (problem === storage.problem) return;
  storage.problem = problem;
  refresh();
}

/** Forget the oldest tabs, and the parts that no tab refers to. If this tab was forgotten, write it again. */
async function tidy() {
  const { tabs, parts } = stores("readwrite");
  const records = await newestFirst(tabs);
  for (const old of records.splice(MOST_TABS)) tabs.delete(old.tab);
  const [needed, held] = [new Set(records.flatMap(keysIn)), new Set(await outcome(parts.getAllKeys()))];
  for (const key of held) if (!needed.has(key) && !written.has(key)) parts.delete(key);
  if (records.some((each) => each.tab === tab) && [...written].every((key) => held.has(key))) return;
  written = new Set();
  await keep();
}

/** Take up where this tab left off, or else the last one used. Says whether there was anything. */
export async function restore() {
  // A tab that was not left has crashed, been put to sleep or been duplicated. It may have a twin, so it writes afresh.
  const last = tabNotes.get("tab");
  tab = last && tabNotes.get("left") === last ? last : freshKey();
  tabNotes.set("left", "");
  addEventListener("pagehide", () => tabNotes.set("left", tab));
  try {
    const opening = indexedDB.open("causaltime");
    opening.onupgradeneeded = () => {
      opening.result.createObjectStore("tabs", { keyPath: "tab" });
      opening.result.createObjectStore("parts");
    };
    database = await outcome(opening);
    return await load(last);
  } catch (error) {
    refusal = error; // The first attempt to save will say so.
    return false;
  }
}

export function startStorage() {
  const tidyUp = () => tidy().catch(() => undefined); // Only a save can tell whether the work is being kept.
  watch(
    () => [state],
    () => {
      keep();
      clearTimeout(tidying);
      tidying = setTimeout(tidyUp, TIDY_AFTER_MS);
    },
  );
  document.addEventListener("visibilitychange", () => document.hidden || tidyUp());
  addEventListener("beforeunload", (event) => storage.problem && event.preventDefault());
}
