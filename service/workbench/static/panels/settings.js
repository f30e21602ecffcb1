// The fields that each stand for one value in the request, and the request as JSON.

import { parseJson } from "../api.js";
import { $, $$ } from "../dom.js";
import { clearFaults, showFaults } from "../faults.js";
import { pretty } from "../format.js";
import { forScheme, list, relationsOf, schemeOf, valueAt, withValue } from "../request.js";
import { edit, state, subscribe } from "../store.js";

const fields = $$(":is(#question, #timeline-card) :is(input, select)[data-pointer]");
const json = $("#json");

/** A number, or a prior in JSON. Anything else is sent as text, for the server to explain. */
export function typed(text) {
  if (!text.trim()) return undefined;
  try {
    return Number.isFinite(Number(text)) ? Number(text) : JSON.parse(text);
  } catch {
    return text;
  }
}

function show(field, value) {
  const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  if (field.type === "checkbox") field.checked = JSON.stringify(value) === field.value;
  else if (field.type === "select-one")
    field.value = list(value).includes("preventative") ? JSON.stringify(list(value).sort()) : "";
  else field.value = text;
  if ("rare" in field.dataset) field.closest("label").hidden = value === undefined;
}

function render() {
  const { request, episode } = state;
  for (const bound of ["start", "end"]) $(`#${bound}`).dataset.pointer = `/timelines/${episode}/${bound}`;
  for (const field of fields) show(field, valueAt(request, field.dataset.pointer));
  $(`#scheme [value=${schemeOf(request)}]`).checked = true;
  for (const field of $$("[data-scheme]")) field.hidden = field.dataset.scheme !== schemeOf(request);
  $("#prevention").hidden = !relationsOf(request).includes("preventative") && !request.model?.prevention;
  $("#background").hidden = request.model?.background === "none";
  json.value = json.parentElement.open ? pretty(request) : "";
}

export function startSettings() {
  subscribe(render);
  for (const field of fields) {
    field.addEventListener("change", () => {
      const value = field.type === "checkbox" && !field.checked ? undefined : typed(field.value);
      edit(withValue(state.request, field.dataset.pointer, value));
    });
  }
  $("#scheme").addEventListener("change", ({ target }) => edit(forScheme(state.request, target.value)));
  json.parentElement.addEventListener("toggle", () => (json.value ||= pretty(state.request)));
  $("#apply").addEventListener("click", () => {
    clearFaults(json.parentElement);
    try {
      edit(parseJson(json.value, ""));
    } catch (problem) {
      showFaults(problem, [json.parentElement]);
    }
  });
}
