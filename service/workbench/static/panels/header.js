// The header's buttons: Undo, the theme and the key.

import { connection, setKey } from "../api.js";
import { $, commitFields, showDialog } from "../dom.js";
import { siteNotes } from "../notes.js";
import { history, redo, undo, watch } from "../store.js";

function startHistory() {
  $("#undo").onclick = undo;
  $("#redo").onclick = redo;
  document.addEventListener("keydown", (event) => {
    const { target, shiftKey } = event;
    const typing = target.matches("input:not([type]), [type=search], textarea") && target.value !== target.defaultValue;
    const step = { z: shiftKey ? redo : undo, y: redo }[event.key?.toLowerCase()];
    if (!step || !(event.ctrlKey || event.metaKey) || event.altKey || typing || $("dialog[open]")) return;
    event.preventDefault();
    step();
  });
  watch(
    () => [history.past, history.future],
    () => ([$("#undo").disabled, $("#redo").disabled] = [!history.past.length, !history.future.length]),
  );
}

function startTheme() {
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = siteNotes.get("theme");
  $("#theme").onclick = () => {
    const wanted = (root.dataset.theme || system()) === "dark" ? "light" : "dark";
    siteNotes.set("theme", (root.dataset.theme = wanted === system() ? "" : wanted));
  };
}

function startKey() {
  const dialog = $("#lock");
  $("#give-key").onclick = () => showDialog(dialog, true);
  $("form", dialog).onsubmit = () => setKey($("#key").value.trim());
  watch(
    () => [connection.locked, connection.key],
    () => {
      const refused = connection.locked && connection.key;
      $("#key").value = connection.key;
      $("#key-refused").hidden = !refused;
      $("#give-key").hidden = !connection.locked && !connection.key;
      if (!connection.locked) return;
      commitFields();
      showDialog(dialog, true);
    },
  );
}

export function startHeader() {
  for (const button of document.querySelectorAll("[data-close]"))
    button.onclick = () => button.closest("dialog").close();
  startHistory();
  startTheme();
  startKey();
}
