// What the page knows of one run, and when that is worth asking for again.

import { ApiError, getCurves, getOverview, getTrust } from "./api.js";

/** @import { Curves, Overview, StepRange, Trust } from "./api.js" */

const LIVE_STATES = ["queued", "starting", "running", "recovering", "stopping"];
const COLOURS = ["blue", "orange", "teal", "violet", "pink", "olive"];

// Trust ratios are the largest answer, and they change slowly.
const TRUST_PAUSE_MS = 10_000;

/** @param {Overview} overview */
export const isLive = (overview) => LIVE_STATES.includes(overview.status.state);

export class Run {
  /** @type {?Overview} */ overview = null;
  /** @type {Curves} */ curves = { train: {}, eval: {} };
  /** @type {Trust} */ trust = { step: [], tensors: {} };
  /** @type {?ApiError} Why the latest refresh failed. What was known before stays. */
  fault = null;

  #heardAt = 0;
  #curvesVersion = "";
  #trustVersion = "";
  #trustAt = -Infinity;

  /**
   * @param {number} index
   * @param {{name: string, path: string}} identity
   */
  constructor(index, { name, path }) {
    this.index = index;
    this.name = name;
    this.path = path;
    this.colour = COLOURS[index % COLOURS.length];
  }

  /** Seconds since the coordinator wrote what is shown. No two machines' clocks are compared. */
  get age() {
    const age = this.overview?.age_seconds ?? null;
    return age === null ? null : age + (Date.now() - this.#heardAt) / 1000;
  }

  refreshOverview() {
    return this.#noteFault(async () => {
      this.overview = await getOverview(this.index);
      this.#heardAt = Date.now();
      this.fault = null;
    });
  }

  /** @param {StepRange} range */
  refreshCurves(range) {
    return this.#noteFault(async () => {
      const version = JSON.stringify([this.#progress(), range]);
      if (this.fault || version === this.#curvesVersion) return;
      this.curves = await getCurves(this.index, range);
      this.#curvesVersion = version;
    });
  }

  refreshTrust() {
    return this.#noteFault(async () => {
      const version = this.#progress();
      const resting = this.trust.step.length > 0 && Date.now() - this.#trustAt < TRUST_PAUSE_MS;
      if (this.fault || resting || version === this.#trustVersion) return;
      this.trust = await getTrust(this.index);
      this.#trustVersion = version;
      this.#trustAt = Date.now();
    });
  }

  /** Changes when the metrics do. The step alone would miss an evaluation or a redone step. */
  #progress() {
    if (!this.overview) return "";
    const { status, loss, context_gain, task_accuracy } = this.overview;
    const { step, attempt, state } = status;
    return JSON.stringify([step, attempt, state, loss, context_gain, task_accuracy]);
  }

  /** @param {() => Promise<void>} request */
  async #noteFault(request) {
    try {
      await request();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.fault = error;
    }
  }
}
