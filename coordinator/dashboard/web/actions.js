// The "Save now" and "Save and stop" buttons, which send control requests to the selected run.

import { sendControlRequest } from "./api.js";
import { buttonById, byId, fill } from "./dom.js";
import { isLive } from "./run.js";

/** @import { Run } from "./run.js" */

const TOAST_MS = 6000;
const ACKNOWLEDGEMENTS = {
  save: "Asked for a checkpoint. It will be listed once it is written.",
  stop: "Asked the run to save and stop.",
};

let toastTimer = 0;

/** @param {() => Run} selected Returns the run that the page currently describes. */
export function setUpActions(selected) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
  byId("save").addEventListener("click", () => request(selected(), "save"));
  byId("stop").addEventListener("click", () => {
    fill(byId("confirm-title"), `Stop ${selected().name}?`);
    dialog.returnValue = ""; // Otherwise Escape could repeat the previous answer.
    dialog.showModal();
  });
  dialog.addEventListener("close", () => {
    if (dialog.returnValue === "stop") request(selected(), "stop");
  });
}

/**
 * Enables only the buttons that make sense in the run's current state.
 * @param {Run} run
 */
export function showActions({ overview, lastError }) {
  const possible = overview !== null && isLive(overview) && !lastError;
  buttonById("stop").disabled = !possible;
  buttonById("save").disabled = !possible || overview.status.state === "queued";
}

/** @type {(run: Run, name: "save" | "stop") => Promise<void>} */
async function request(run, name) {
  const outcome = await sendControlRequest(run.index, name).then(
    () => ACKNOWLEDGEMENTS[name],
    (error) => `Could not ${name}: ${error.message}`,
  );
  fill(byId("toast"), outcome);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), TOAST_MS);
}
