// "Save now" and "Save and stop".

import { giveOrder } from "./api.js";
import { buttonById, byId, fill } from "./dom.js";
import { isLive } from "./run.js";

/** @import { Run } from "./run.js" */

const TOAST_MS = 6000;
const ACKNOWLEDGEMENTS = {
  save: "Asked for a checkpoint. It will be listed once it is written.",
  stop: "Asked the run to save and stop.",
};

let toastTimer = 0;

/** @param {() => Run} selected */
export function setUpActions(selected) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
  byId("save").addEventListener("click", () => order(selected(), "save"));
  byId("stop").addEventListener("click", () => {
    fill(byId("confirm-title"), `Stop ${selected().name}?`);
    dialog.returnValue = ""; // Escape may leave the last answer in place.
    dialog.showModal();
  });
  dialog.addEventListener("close", () => {
    if (dialog.returnValue === "stop") order(selected(), "stop");
  });
}

/** @param {Run} run */
export function showActions({ overview, fault }) {
  const possible = overview !== null && isLive(overview) && !fault;
  buttonById("stop").disabled = !possible;
  buttonById("save").disabled = !possible || overview.status.state === "queued";
}

/** @type {(run: Run, name: "save" | "stop") => Promise<void>} */
async function order(run, name) {
  const outcome = await giveOrder(run.index, name).then(
    () => ACKNOWLEDGEMENTS[name],
    (error) => `Could not ${name}: ${error.message}`,
  );
  fill(byId("toast"), outcome);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), TOAST_MS);
}
