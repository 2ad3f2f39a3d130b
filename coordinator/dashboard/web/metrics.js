// Which measurements get a chart, in what order, and how each is drawn.

import * as format from "./format.js";

/** @import { Curves } from "./api.js" */

/**
 * @typedef {object} Metric
 * @property {string} key Its name in metrics.jsonl.
 * @property {string} title
 * @property {boolean} [major] It gets a large chart.
 * @property {boolean} [linear] A log scale would hide or distort it.
 * @property {boolean} [exact] It has no noise to smooth.
 * @property {boolean} [share] It is shown as a percentage.
 * @property {boolean} [tiny] Its axis needs exponents.
 * @property {boolean} [fromZero] Its axis includes 0, so that jitter does not look like a trend.
 */

/** @type {Metric[]} */
const FIRST = [
  { key: "loss", title: "Loss", major: true },
  { key: "context_gain", title: "Context gain", major: true, linear: true, fromZero: true },
];

/** @type {Metric[]} */
const LAST = [
  { key: "learning_rate", title: "Learning rate", exact: true, tiny: true, fromZero: true },
  { key: "grad_norm", title: "Gradient norm" },
  { key: "tokens_per_second", title: "Tokens per second", fromZero: true },
];

/** @param {string} key */
const titleOf = (key) => format.words(key).replace(/^Mlm /, "Masked-LM ");

/**
 * An objective's losses and accuracies are found by their names, so a new one needs no change here.
 * @param {Curves[]} curves
 * @returns {Metric[]}
 */
export function metricsIn(curves) {
  const keys = new Set(curves.flatMap((run) => Object.keys({ ...run.train, ...run.eval })));
  const ending = (/** @type {string} */ end) => [...keys].filter((key) => key.endsWith(end)).sort();
  return [
    ...FIRST,
    ...ending("_loss").map((key) => ({ key, title: titleOf(key) })),
    ...ending("_accuracy").map((key) => ({ key, title: titleOf(key), linear: true, share: true })),
    ...LAST,
  ].filter(({ key }) => keys.has(key));
}
