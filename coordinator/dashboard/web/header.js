// The page's header: the selected run's name, the run selector, and the age of the data shown.

import { byId, element, fill, tinted } from "./dom.js";
import * as format from "./format.js";
import { isLive } from "./run.js";

/** @import { Run } from "./run.js" */

const STALE_SECONDS = 15;

/**
 * @param {Run[]} runs
 * @param {(run: Run) => void} onSelect
 */
export function setUpRunChoice(runs, onSelect) {
  const choices = runs.map((run) => {
    const radio = Object.assign(element("input"), {
      type: "radio",
      name: "run",
      checked: run.index === 0,
    });
    radio.addEventListener("change", () => onSelect(run));
    const label = tinted(element("label", radio, run.name, element("span.note")), run.colour);
    label.title = run.path;
    return label;
  });
  byId("runs").append(...choices);
  byId("runs").hidden = runs.length < 2;
}

/**
 * @param {Run[]} runs
 * @param {Run} selected
 */
export function showHeader(runs, selected) {
  fill(byId("name"), selected.name);
  byId("name").title = selected.path;
  document.title = `${selected.name} · ${summary(selected)} · Drover`;
  byId("runs")
    .querySelectorAll("span")
    .forEach((note, index) => fill(note, summary(runs[index])));
  showAge(selected);
}

/** @param {Run} run */
function summary({ overview, lastError }) {
  if (lastError || !overview) return "no data";
  const { state, step, total_steps } = overview.status;
  if (state !== "running" || !total_steps) return state;
  return `${Math.floor((100 * step) / total_steps)}%`;
}

/** @param {Run} run */
export function showAge({ age, overview, lastError }) {
  const label = byId("age");
  if (age === null || !overview) return fill(label);
  // A queued job has no coordinator to update its status, so an old status is normal.
  const shouldBeFresh = isLive(overview) && overview.status.state !== "queued";
  label.className = lastError || (shouldBeFresh && age > STALE_SECONDS) ? "bad" : "quiet";
  fill(label, `Updated ${format.duration(Math.round(age))} ago`);
}
