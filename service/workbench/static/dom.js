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

/** End any typing, so that the field's `change` comes before whatever is done next. */
export function commitFields() {
  if (document.activeElement?.matches("input, textarea")) document.activeElement.blur();
}

export function showDialog(dialog, open) {
  if (open && !dialog.open) dialog.showModal();
  if (!open) dialog.close();
}

const HANDLERS = ["onclick", "onchange"];
const present = (value) => value !== undefined && value !== null && value !== false;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (present(child)) element.append(child);
  return element;
}

/** Give an element these children. Those that it has are changed in place, so focus, typing and clicks survive. */
export const refill = (element, ...children) => adopt(element, html("div", {}, children));

const keyOf = (node) => `${node.nodeName} ${node.id || (node.dataset?.key ?? node.dataset?.pointer ?? "")}`;

function adopt(element, model) {
  const spare = Map.groupBy([...element.childNodes], keyOf);
  const wanted = [...model.childNodes].map((node) => {
    const twin = node instanceof SVGElement ? undefined : spare.get(keyOf(node))?.shift();
    return twin ? morph(twin, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  wanted.forEach((node, index) => {
    if (element.childNodes[index] !== node) element.insertBefore(node, element.childNodes[index] ?? null);
  });
}

function morph(element, model) {
  if (element instanceof Text)
    return element.data === model.data ? element : Object.assign(element, { data: model.data });
  const { value, checked } = model;
  const typing = element === document.activeElement && element.defaultValue === value;
  for (const name of element.getAttributeNames()) {
    if (!model.hasAttribute(name) && name !== "open") element.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
  for (const name of HANDLERS) element[name] = model[name];
  adopt(element, model);
  if (element.matches("[type=checkbox], [type=radio]")) element.checked = checked;
  else if (element.matches("input, select, textarea") && !typing) element.value = value;
  return element;
}
