// The Curves panel: a chart for each metric, with the curves of all runs overlaid.

import { byId, element, fill, swatch, tinted } from "./dom.js";
import * as format from "./format.js";
import { metricsIn } from "./metrics.js";
import { Plot, stepAxis } from "./plot.js";
import { colour } from "./theme.js";
import { MARK_COLOURS, bandTrace, heldOutTrace, markTraces, trainingTrace } from "./traces.js";
import { view } from "./view.js";

/** @import { Metric } from "./metrics.js" */
/** @import { Run } from "./run.js" */

/** @type {Map<string, {figure: HTMLElement, caption: HTMLElement, plot: Plot}>} */
const charts = new Map();

/** @type {unknown[]} The inputs of the last redraw, kept to detect changes. */
let shown = [];

/**
 * Redraws the charts if the curves have changed, or if `restyled` is set.
 * @param {Run[]} runs
 * @param {Run} selected The run whose marks and latest values are shown.
 */
export function showCurves(runs, selected, restyled = false) {
  const inputs = [selected, selected.overview?.marks.length, ...runs.map((run) => run.curves)];
  if (!restyled && inputs.every((input, i) => input === shown[i])) return;
  shown = inputs;

  const metrics = metricsIn(runs.map((run) => run.curves));
  const figures = metrics.map((metric) => {
    const { figure, caption, plot } = charts.get(metric.key) ?? addChart(metric);
    fill(caption, element("h3", metric.title), ...latestValues(metric, runs, selected));
    plot.show(() => figureOf(metric, runs, selected));
    return figure;
  });
  const parent = byId("charts");
  const unmoved = figures.every((figure, i) => figure === parent.children[i]);
  if (!unmoved || figures.length !== parent.children.length) parent.replaceChildren(...figures);

  const zoomed = view.range.from !== null || view.range.to !== null;
  byId("no-curves").hidden = metrics.length > 0;
  fill(byId("no-curves"), zoomed ? "No steps in this range." : "No steps have been taken yet.");
  fill(byId("legend"), ...(metrics.length > 0 ? legend(runs, selected) : []));
}

/** @param {Metric} metric */
function addChart({ key, title, major }) {
  const caption = element("figcaption");
  const area = Object.assign(element("div.plot"), { role: "img", ariaLabel: `${title} by step` });
  const figure = element(major ? "figure.major" : "figure", caption, area);
  figure.dataset.metric = key;
  const chart = { figure, caption, plot: new Plot(area) };
  charts.set(key, chart);
  return chart;
}

/**
 * With several runs, each run's curves share its colour. A single run's held-out curve gets a
 * colour of its own.
 * @type {(run: Run, runs: Run[]) => string}
 */
const heldOutColour = (run, runs) => (runs.length > 1 ? run.colour : "orange");

/** @type {(metric: Metric, runs: Run[], selected: Run) => HTMLElement[]} */
function latestValues({ key, percent }, runs, selected) {
  const splits = [
    { curve: selected.curves.train[key], label: "", tone: selected.colour },
    { curve: selected.curves.eval[key], label: "held out ", tone: heldOutColour(selected, runs) },
  ];
  return splits.flatMap(({ curve, label, tone }) => {
    if (!curve?.mean.length) return [];
    const value = (percent ? format.percent : format.measure)(curve.mean.at(-1));
    return [tinted(element("span.latest", element("span.note", label), value), tone)];
  });
}

/** @type {(metric: Metric, runs: Run[], selected: Run) => import("./plot.js").Figure} */
function figureOf(metric, runs, selected) {
  const valueFormat = metric.percent ? ".1%" : ",.4~r";
  const alone = runs.length === 1;
  const bands = [];
  const lines = [];
  for (const run of runs) {
    const training = run.curves.train[metric.key];
    const heldOut = run.curves.eval[metric.key];
    if (training) {
      const style = { name: alone ? "training" : run.name, colour: run.colour, valueFormat };
      if (!metric.exact) bands.push(bandTrace(training, style));
      lines.push(trainingTrace(training, style, metric.exact ? 0 : view.smoothing));
    }
    if (heldOut) {
      const name = alone ? "held out" : `${run.name}, held out`;
      lines.push(heldOutTrace(heldOut, { name, colour: heldOutColour(run, runs), valueFormat }));
    }
  }
  const lastStep = Math.max(...runs.map(lastStepOf));
  return {
    data: [...bands, ...lines, ...markTraces(selected.overview?.marks ?? [])],
    layout: {
      margin: { l: metric.scientific ? 50 : 42, r: 12, t: 10, b: 20, pad: 0 },
      hovermode: "x unified",
      hoverdistance: 8,
      xaxis: stepAxis(lastStep),
      yaxis: valueAxis(metric),
      yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
    },
  };
}

/**
 * Returns the run's latest step. Both sources are needed, because the curves may be ahead of the
 * status, or may be cut short by the zoom.
 * @param {Run} run
 */
const lastStepOf = ({ curves, overview }) =>
  Math.max(curves.train.loss?.step.at(-1) ?? 0, overview?.status.step ?? 0);

/** @param {Metric} metric */
function valueAxis({ linear, percent, scientific, fromZero, major }) {
  const log = view.log && !linear;
  return {
    type: log ? "log" : "linear",
    rangemode: fromZero ? "tozero" : "normal",
    fixedrange: true,
    nticks: (major ? 7 : 5) - (log ? 2 : 0), // Fewer on a log scale, where ticks crowd together.
    tickformat: percent ? "~%" : scientific ? ".2~e" : "",
    exponentformat: "SI",
    minorloglabels: "complete",
    ticklabelstandoff: 5,
    automargin: true,
    gridcolor: colour("grid"),
    zerolinecolor: colour("line"),
  };
}

/** @type {(runs: Run[], selected: Run) => HTMLElement[]} */
function legend(runs, selected) {
  const marks = Object.entries(MARK_COLOURS).filter(([kind]) =>
    selected.overview?.marks.some((mark) => mark.kind === kind),
  );
  return [
    element("li", swatch(selected.colour, "line"), "Training"),
    element("li", swatch(selected.colour, "band"), "Lowest to highest step"),
    element("li", swatch(heldOutColour(selected, runs), "dot"), "Held out"),
    ...marks.map(([kind, tone]) => element("li", swatch(tone, "mark"), format.words(kind))),
  ];
}
