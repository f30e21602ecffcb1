// Form controls, each showing a value and reporting a new one.

import { html } from "./dom.js";

/** A number, or a prior in JSON. Anything else is sent as text, for the server to explain. */
export function typed(text) {
  if (!text.trim()) return undefined;
  const number = Number(text);
  if (Number.isFinite(number)) return /^\s*\d+\s*$/.test(text) && !Number.isSafeInteger(number) ? text : number;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export const labelled = (words, control) => html("label", { class: "field", "data-key": words }, words, control);
export const pair = (...fields) => html("div", { class: "fields" }, fields);

export const textBox = (value, change, attributes) =>
  html("input", {
    value: typeof value === "string" ? value : (JSON.stringify(value) ?? ""),
    autocomplete: "off",
    onchange: ({ target }) => change(target.value),
    ...attributes,
  });

/** `choices` are [value, words]. A value that is not among them is shown as it is. */
export function menu(choices, chosen, change, attributes) {
  const all = choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, String(chosen)]];
  return html(
    "select",
    { onchange: ({ target }) => change(all[target.selectedIndex][0]), ...attributes },
    all.map(([value, words]) => html("option", { value: value ?? "", selected: value === chosen }, words)),
  );
}

export const plain = (names) => names.map((name) => [name, name]);

export const tickBox = (checked, change, attributes) =>
  html("input", { type: "checkbox", checked, onchange: ({ target }) => change(target.checked), ...attributes });

export const check = (words, ...given) =>
  html("label", { class: "check", "data-key": words }, tickBox(...given), words);

/** A row of [value, words, title], of which one is pressed. */
export const segments = (name, choices, chosen, change) =>
  choices.map(([value, words, title]) =>
    html(
      "label",
      { title },
      html("input", { type: "radio", name, value, checked: value === chosen, onchange: () => change(value) }),
      words,
    ),
  );

export const action = (words, onclick, attributes) =>
  html("button", { type: "button", class: "quiet", "data-key": words, onclick, ...attributes }, words);

export const cross = (what, onclick) => action("×", onclick, { "aria-label": `Remove ${what}` });
