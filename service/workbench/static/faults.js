// Showing a problem's faults at the fields they point to. A field or a group of them has a `data-pointer`.

import { Problem } from "./api.js";
import { $, $$, html, worded } from "./dom.js";

const isControl = (element) => element.matches("input, select, textarea");
let made = 0;

export function clearFaults(root) {
  for (const fault of $$(".fault", root)) fault.remove();
  for (const field of $$("[aria-invalid]", root)) {
    field.removeAttribute("aria-invalid");
    field.removeAttribute("aria-errormessage");
  }
}

/** Faults that point at nothing within `roots` go to `otherwise`. */
export function showFaults(problem, roots, otherwise = $("#alerts")) {
  if (!(problem instanceof Problem)) throw problem;
  const fields = roots.flatMap((root) => [root, ...$$("[data-pointer]", root)]);
  for (const { pointer, detail } of problem.faults) {
    const field = problem.status === 401 ? $("#key") : nearest(fields, pointer);
    const exact = field && isControl(field) && (!pointer || field.dataset.pointer === pointer);
    const where = pointer && !exact && [html("code", {}, pointer), " "];
    const note = html("p", { class: "fault", id: `fault-${++made}`, role: "alert" }, where, worded(detail));
    if (field && isControl(field)) {
      field.setAttribute("aria-invalid", "true");
      field.setAttribute("aria-errormessage", note.id);
    }
    if (!field || field.id === "key") otherwise.append(note);
    else if (isControl(field)) (field.closest(".fields, .bar, table") ?? field.closest("label")).after(note);
    else if (field.matches("details")) Object.assign(field, { open: true }).firstElementChild.after(note);
    else field.append(note);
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

/** Do something that the user asked for, and show any problem at the top of the page. */
export async function attempt(action) {
  clearFaults($("#alerts"));
  try {
    await action();
  } catch (problem) {
    showFaults(problem, []);
  }
}

/** Run `action` when a dialog's form is sent. The dialog closes if it works, and else opens to show why not. */
export function onSubmit(dialog, action) {
  const form = $("form", dialog);
  const button = $(".primary", form);
  $("[data-close]", form).addEventListener("click", () => dialog.close());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    clearFaults(form);
    button.disabled = true;
    try {
      await action(form.elements);
      dialog.close();
    } catch (problem) {
      if (!dialog.open) dialog.showModal();
      showFaults(problem, [form], form);
    } finally {
      button.disabled = false;
    }
  });
}
