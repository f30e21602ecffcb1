// The header: the scheme, Undo, the theme and the key.

import { connection, setKey } from "../api.js";
import { segments } from "../controls.js";
import { $, commitFields, refill, showDialog } from "../dom.js";
import { capitalised } from "../format.js";
import { siteNotes } from "../notes.js";
import { SCHEMES, concessions, forScheme, foreignOptions, isTimed, schemeOf, valueAt, withValues } from "../request.js";
import { history, redo, state, undo, watch } from "../store.js";
import { editRequest } from "../work.js";

/** What the new scheme cannot take goes on the shelf, and comes back with a scheme that can. */
function changeScheme(scheme) {
  const { request } = state;
  const kind = (each) => (isTimed(each) ? "timed" : "untimed");
  const [old, held] = [schemeOf(request), ([pointer]) => [pointer, valueAt(request, pointer)]];
  const options = foreignOptions(scheme)
    .map(held)
    .filter(([, value]) => value !== undefined);
  const crossing = kind(old) !== kind(scheme);
  const shelf = {
    ...state.shelf,
    [old]: options,
    ...(crossing && { [kind(old)]: concessions(request, scheme).map(held) }),
  };
  // An entry for a node may have gone since.
  const fits = ([pointer]) => valueAt(request, pointer.match(/^.*\/\d+/)?.[0] ?? "") !== undefined;
  const back = [...(shelf[scheme] ?? []), ...((crossing && shelf[kind(scheme)]) || [])].filter(fits);
  editRequest(withValues(forScheme(request, scheme), back), { shelf });
}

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
  const choices = Object.entries(SCHEMES).map(([scheme, { gist }]) => [scheme, capitalised(scheme), gist]);
  watch(
    () => [schemeOf(state.request)],
    () => refill($("#scheme"), segments("scheme", choices, schemeOf(state.request), changeScheme)),
  );
  for (const button of document.querySelectorAll("[data-close]"))
    button.onclick = () => button.closest("dialog").close();
  startHistory();
  startTheme();
  startKey();
}
