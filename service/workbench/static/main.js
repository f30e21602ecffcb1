// Starts each part. They hear of changes in this order, so a question leaves and is stored before anything is drawn.

import { commitFields } from "./dom.js";
import { startInquiries } from "./inquiry.js";
import { startAnswers } from "./panels/answers.js";
import { startCode } from "./panels/code.js";
import { startEditor } from "./panels/editor.js";
import { startHeader } from "./panels/header.js";
import { startHypotheses } from "./panels/hypotheses.js";
import { startImporter } from "./panels/importer.js";
import { startJson } from "./panels/json.js";
import { startModel } from "./panels/model.js";
import { startScheme } from "./panels/scheme.js";
import { startSimulator } from "./panels/simulator.js";
import { firstExample, startSources } from "./panels/sources.js";
import { startStatus } from "./panels/status.js";
import { startStudy } from "./panels/study.js";
import { startTimelineDownloads } from "./panels/timeline-downloads.js";
import { startTrials } from "./panels/trials.js";
import { startViewport } from "./panels/viewport.js";
import { startScoring } from "./scoring.js";
import { restore, startStorage } from "./storage.js";
import { amend, refresh } from "./store.js";

if (!(await restore())) amend(firstExample());

startInquiries();
startScoring();
startStorage();
startScheme();
startHeader();
startSources();
startHypotheses();
startModel();
startJson();
startTrials();
startStudy();
startViewport();
startTimelineDownloads();
startEditor();
startAnswers();
startCode();
startImporter();
startSimulator();
startStatus();
refresh();

addEventListener("beforeunload", commitFields);
// Leaving cancelled whatever was under way, so a page that the browser brings back as it was would wait for ever.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
new ResizeObserver(() => requestAnimationFrame(refresh)).observe(document.querySelector("main"));
