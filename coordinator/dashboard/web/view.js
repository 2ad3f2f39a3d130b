// How the reader wants the charts drawn. One zoom applies to all of them.

import { buttonById, inputById } from "./dom.js";

/** @import { StepRange } from "./api.js" */

const smoothing = inputById("smoothing");
const log = inputById("log");
const from = inputById("from");
const to = inputById("to");
const reset = buttonById("reset");

/** Fires "zoom" when the range changes, and "style" when anything else does. */
class View extends EventTarget {
  /** @type {StepRange} */
  range = { from: null, to: null };

  constructor() {
    super();
    for (const input of [smoothing, log]) {
      input.addEventListener("input", () => this.dispatchEvent(new Event("style")));
    }
    for (const input of [from, to]) {
      input.addEventListener("change", () => this.zoom(from.valueAsNumber, to.valueAsNumber));
    }
    reset.addEventListener("click", () => this.zoom());
  }

  /** The share of a curve, to each side of a point, that is averaged with it. */
  get smoothing() {
    return smoothing.valueAsNumber / 1000;
  }

  get log() {
    return log.checked;
  }

  /** An end that is left out, or is not a number, follows the run's own. */
  zoom(first = NaN, last = NaN) {
    if (first > last) [first, last] = [last, first];
    this.range = { from: asStep(Math.floor(first)), to: asStep(Math.ceil(last)) };
    from.value = String(this.range.from ?? "");
    to.value = String(this.range.to ?? "");
    reset.disabled = this.range.from === null && this.range.to === null;
    this.dispatchEvent(new Event("zoom"));
  }
}

/** @param {number} value */
const asStep = (value) => (Number.isSafeInteger(value) ? Math.max(value, 0) : null);

export const view = new View();
