// The row of tiles at the top of the page: state, step, phase, time left, throughput, MFU, loss and
// held-out quality.

import { bar, byId, element, fill } from "./dom.js";
import * as format from "./format.js";
import { isLive } from "./run.js";

/** @import { Overview, Status } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @type {Record<string, string | undefined>} */
const STATE_TONES = {
  running: "good",
  finished: "good",
  queued: "info",
  starting: "info",
  recovering: "warn",
  stopping: "warn",
  diverged: "bad",
  failed: "bad",
  lost: "bad",
};

/** @param {string} state */
export const stateTone = (state) => STATE_TONES[state] ?? "quiet";

/** @param {Overview} overview */
export function showTiles(overview) {
  const { status, tokens_per_second, utilization, loss } = overview;
  const state = element(`span.state.${stateTone(status.state)}`, format.words(status.state));
  fill(
    byId("tiles"),
    tile("state", "State", [state], history(status)),
    stepTile(overview),
    phaseTile(overview),
    timeLeftTile(overview),
    tile("throughput", "Throughput", [format.compact(tokens_per_second)], "tokens/s, all ranks"),
    tile("mfu", "MFU", [format.percent(utilization)], "of peak FLOP/s"),
    tile("loss", "Loss", [format.measure(loss)], "last 50 steps"),
    qualityTile(overview),
  );
}

/** @type {(id: string, label: string, value: Child[], detail: Child) => HTMLElement} */
function tile(id, label, value, detail) {
  const parts = [element("dt", label), element("dd.value", ...value), element("dd.note", detail)];
  return Object.assign(element("div", ...parts), { id: `tile-${id}` });
}

/** @param {Overview} overview */
function qualityTile({ context_gain, task_accuracy }) {
  return typeof task_accuracy === "number"
    ? tile("accuracy", "Accuracy", [format.percent(task_accuracy)], "on the dev set")
    : tile("gain", "Context gain", [context_gain?.toFixed(3) ?? format.UNKNOWN], "nats, held out");
}

/** @param {Status} status */
function history({ attempt, rollbacks, slurm_job }) {
  const facts = [
    slurm_job && `job ${slurm_job}`,
    attempt && `attempt ${attempt}`,
    rollbacks && format.plural(rollbacks, "rollback"),
  ];
  return facts.filter(Boolean).join(" · ");
}

/** @param {Overview} overview */
function stepTile({ status: { step, total_steps }, phases }) {
  const progress = bar(
    phases.map(({ first_step, last_step, length }, index) => {
      const size = last_step - first_step + 1;
      const title = `Phase ${index + 1}: ${format.plural(size, "step")} at length ${length}`;
      return { size, fraction: (step - first_step + 1) / size, colour: "blue", title };
    }),
  );
  const whole = `of ${format.count(total_steps)} · ${Math.floor((100 * step) / total_steps)}%`;
  const value = [format.count(step), element("span.note", total_steps ? whole : "")];
  return tile("step", "Step", value, progress);
}

/** @param {Overview} overview */
function phaseTile({ phase, phases }) {
  if (phase === null || !phases[phase]) return tile("phase", "Phase", [format.UNKNOWN], "");
  const { global_batch, length } = phases[phase];
  const value = [String(phase + 1), element("span.note", `of ${phases.length}`)];
  return tile("phase", "Phase", value, `${format.count(global_batch)} × ${length} tokens`);
}

/** @param {Overview} overview */
function timeLeftTile(overview) {
  const { seconds_left: left, status } = overview;
  if (left === null || status.state === "finished") {
    return tile("left", "Time left", [format.UNKNOWN], "");
  }
  const end = `ends ${format.minute(Date.now() / 1000 + left)}`;
  const waiting = isLive(overview) ? "once it is running" : "if resumed";
  const detail = status.state === "running" ? end : waiting;
  return tile("left", "Time left", [format.duration(left)], detail);
}
