// Starts each panel. They hear of changes in this order, so the request leaves before anything is drawn.

import { credentials } from "./api.js";
import { $ } from "./dom.js";
import { attempt } from "./faults.js";
import { ask, startAnswers } from "./panels/answers.js";
import { startEditor } from "./panels/editor.js";
import { showCode, startExports } from "./panels/exports.js";
import { startImporter } from "./panels/importer.js";
import { startNodes } from "./panels/nodes.js";
import { startSettings } from "./panels/settings.js";
import { startSimulator } from "./panels/simulator.js";
import { startSources } from "./panels/sources.js";
import { startViewport } from "./panels/viewport.js";

$("#key").value = credentials.key;
$("#key").addEventListener("change", ({ target }) => {
  credentials.key = target.value.trim();
  sessionStorage.setItem("key", credentials.key);
  showCode();
  ask();
});

startAnswers();
startViewport();
startEditor();
startSettings();
startNodes();
startImporter();
startSimulator();
startExports();
attempt(startSources);
