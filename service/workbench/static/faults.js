// Showing a problem's faults at the fields they point to. A field or a group of them has a `data-pointer`.

import { $$, html, worded } from "./dom.js";

const isControl = (element) => element.matches("input, select, textarea");
let made = 0;

export const faultNote = (...content) => html("p", { class: "fault", role: "alert" }, content);

/** Replace the faults shown within `roots`. Those that point at nothing there go to `otherwise`. */
export function showFaults(faults, roots, otherwise) {
  for (const root of [...roots, otherwise]) {
    for (const note of $$(".fault[id]", root)) note.remove();
    for (const field of $$("[aria-errormessage]", root)) {
      field.removeAttribute("aria-invalid");
      field.removeAttribute("aria-errormessage");
    }
  }
  const fields = faults.length ? roots.flatMap((root) => [root, ...$$("[data-pointer]", root)]) : [];
  for (const { pointer, detail, unplaced } of faults) {
    const field = nearest(fields, pointer);
    const exact = unplaced || !pointer || field?.dataset.pointer === pointer;
    const note = faultNote(!exact && [html("code", {}, pointer), " "], worded(detail));
    note.id = `fault-${++made}`;
    if (!field) otherwise.append(note);
    else if (isControl(field)) {
      field.setAttribute("aria-invalid", "true");
      field.setAttribute("aria-errormessage", note.id);
      (field.closest(".fields, .bar, table") ?? field.closest("label") ?? field).after(note);
    } else if (field.matches("details")) field.firstElementChild.after(note);
    else field.append(note);
    if (note.closest("details")) note.closest("details").open = true;
  }
}

/** The field in view whose pointer is the longest start of this one. */
function nearest(fields, pointer) {
  if (pointer === null) return undefined;
  return fields
    .filter((field) => "pointer" in field.dataset && `${pointer}/`.startsWith(`${field.dataset.pointer}/`))
    .filter((field) => !field.closest("[hidden]"))
    .sort((first, second) => second.dataset.pointer.length - first.dataset.pointer.length)[0];
}
