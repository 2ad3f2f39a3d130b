// Keeps the runs up to date, and hands them to the parts of the page.

import { setUpActions, showActions } from "./actions.js";
import { ApiError, getRuns } from "./api.js";
import { showCurves } from "./curves.js";
import { byId } from "./dom.js";
import { showGuesses } from "./sample_predictions.js";
import { setUpRunChoice, showAge, showHeader } from "./header.js";
import { showFault, showNotices } from "./notices.js";
import { showCheckpoints, showData, showEvents, showJob } from "./records.js";
import { Run } from "./run.js";
import { setUpTheme } from "./theme.js";
import { showTiles } from "./tiles.js";
import { showTime } from "./time_breakdown.js";
import { showTrust } from "./trust_ratios.js";
import { view } from "./view.js";
import { showWorkers } from "./workers.js";

const POLL_MS = 2000;
const PANELS = [
  showNotices,
  showTiles,
  showTime,
  showGuesses,
  showWorkers,
  showData,
  showCheckpoints,
  showEvents,
  showJob,
];

/** @type {Run[]} */
let runs = [];
/** @type {Run} */
let selected;

// Refreshes never overlap, so a late answer cannot replace a newer one. The reader's wishes end
// the pause between them instead.
let hurried = false;
let endPause = () => {};

function hurry() {
  hurried = true;
  endPause();
}

async function pause() {
  if (!hurried) {
    await new Promise((resolve) => {
      endPause = () => resolve(undefined);
      setTimeout(endPause, POLL_MS);
    });
  }
  hurried = false;
}

function showOverview() {
  const { overview, fault } = selected;
  showHeader(runs, selected);
  showActions(selected);
  showFault(fault);
  byId("page").hidden = !overview;
  if (overview) for (const show of PANELS) show(overview);
}

function showCharts(restyled = false) {
  if (runs.length === 0) return;
  showCurves(runs, selected, restyled);
  showTrust(selected.trust, restyled);
}

async function refresh() {
  await Promise.all(runs.map((run) => run.refreshOverview()));
  showOverview();
  await Promise.all(runs.map((run) => run.refreshCurves(view.range)));
  showCharts();
  await selected.refreshTrust();
  showCharts();
  showFault(selected.fault);
}

/** Returns null if the token is refused, which trying again cannot mend. */
async function findRuns() {
  for (;;) {
    try {
      return (await getRuns()).runs.map((identity, index) => new Run(index, identity));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      showFault(error);
      if (error.refused) return null;
      await pause();
    }
  }
}

async function main() {
  setUpTheme(() => showCharts(true));
  runs = (await findRuns()) ?? [];
  if (runs.length === 0) return;
  selected = runs[0];

  setUpActions(() => selected);
  setUpRunChoice(runs, (run) => {
    selected = run;
    showOverview();
    showCharts();
    hurry();
  });
  view.addEventListener("style", () => showCharts(true));
  view.addEventListener("zoom", () => {
    showCharts(true);
    hurry();
  });
  document.addEventListener("visibilitychange", hurry);
  setInterval(() => showAge(selected), 1000);

  while (!selected.fault?.refused) {
    if (!document.hidden) await refresh().catch(reportError);
    await pause();
  }
}

main();
