// Saying what the page is doing, and showing faults and warnings. It runs last, on fields that are already drawn.

import { connection } from "../api.js";
import { action } from "../controls.js";
import { $, html, refill, showDialog, worded } from "../dom.js";
import { faultNote, showFaults } from "../faults.js";
import { capitalised } from "../format.js";
import { inquire, inquiry } from "../inquiry.js";
import { scoreAgain, scoring } from "../scoring.js";
import { storage } from "../storage.js";
import { state, watch } from "../store.js";
import { cancelTask, shareDone, tasks } from "../tasks.js";
import { unparsedFaults } from "./json.js";

const PARTS = { causes: "Who caused what", belief: "Belief over time" };

const problemNow = () => (state.view === "study" ? scoring?.problem : inquiry?.outcomes.main?.problem);
const isUsers = (problem) => [400, 413, 422].includes(problem.status);

/** [words, progress]. Progress is a share, or null if there is no telling. */
function status() {
  if (connection.locked) return ["This service needs a key"];
  if (connection.trouble) return [connection.trouble, null];
  if (state.importing?.open) return ["Describing the files"];
  if (tasks.task || state.importing) return ["Working…"];
  if (state.view === "study" && scoring?.progress) return ["Scoring the study…", shareDone(scoring)];
  if (inquiry?.waiting) {
    const [{ status, progress, seconds }, [part]] = [inquiry.waiting, inquiry.pending];
    const what = PARTS[part] ?? `${capitalised(part === "main" ? inquiry.scheme : part)} scheme`;
    return [`${what}: ${status}, ${Math.round(seconds)} s`, progress || null];
  }
  if (inquiry?.pending.length) return ["Working…"];
  if (!problemNow()) return ["Up to date"];
  return [isUsers(problemNow()) ? "The request has a problem" : "The service could not answer"];
}

const progressBar = (value) => value !== undefined && html("progress", { value, "aria-label": "Progress" });

function showStatus() {
  const [words, progress] = status();
  const again =
    problemNow() && !isUsers(problemNow()) && action("Try again", state.view === "study" ? scoreAgain : inquire);
  refill($("#status"), progressBar(progress), html("span", { role: "status" }, words), again);
  $("#status").classList.toggle("troubled", Boolean(connection.trouble || connection.locked || problemNow()));
}

function showTask() {
  const { task } = tasks;
  if (task)
    refill(
      $("#task"),
      html("p", {}, task.words),
      progressBar(task.progress ?? null),
      html("p", { class: "hint" }, connection.trouble),
    );
  showDialog($("#busy"), Boolean(task));
}

function showNotes() {
  const failure = tasks.failure?.state === state ? tasks.failure.problem.faults : [];
  const details = [storage.problem, ...failure.map(({ detail }) => detail)].filter(Boolean);
  refill(
    $("#alerts"),
    details.map((detail) => faultNote(worded(detail))),
  );
  const warnings = inquiry?.outcomes.main?.result?.warnings ?? [];
  refill(
    $("#warnings"),
    warnings.map(({ detail }) => html("p", { class: "warning" }, worded(detail))),
  );
  // In a batch, the request is its `defaults`.
  const faults = (problemNow()?.faults ?? []).map((fault) => ({
    ...fault,
    pointer: fault.pointer?.replace(/^\/defaults/, "") ?? null,
  }));
  showFaults([...faults, ...unparsedFaults()], [$("#question"), $("#timeline-card")], $("#alerts"));
}

function cancel(event) {
  event.preventDefault();
  const { onCancel } = tasks.task ?? {};
  cancelTask();
  onCancel?.();
}

export function startStatus() {
  $("#busy").oncancel = $("#cancel").onclick = cancel;
  watch(undefined, showStatus);
  watch(() => [tasks.task, connection.trouble], showTask);
  watch(() => [state, inquiry?.outcomes.main, scoring?.problem, tasks.failure, storage.problem], showNotes);
}
