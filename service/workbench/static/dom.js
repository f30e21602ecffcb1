// Every element on the page is made here. Strings become text nodes, so no name is ever read as markup.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** The API's messages put the names of fields in backticks. */
export const worded = (text) =>
  text.split(/`([\w.]+)`/).map((part, index) => (index % 2 ? html("code", {}, part) : part));
export const hint = (text) => html("p", { class: "hint" }, worded(text));

const present = (value) => value !== undefined && value !== null && value !== false;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (present(child)) element.append(child);
  return element;
}

/** Replace an element's children, and give the focus back to whichever has the same id. */
export function refill(element, ...children) {
  const focused = document.activeElement;
  element.replaceChildren();
  fill(element, {}, children);
  if (focused?.id && !focused.isConnected) document.getElementById(focused.id)?.focus();
}
