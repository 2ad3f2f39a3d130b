// The goodput panel: the run's wall time, split into useful compute and each kind of lost time.

import { bar, byId, element, empty, fill, swatch, table } from "./dom.js";
import * as format from "./format.js";

const CATEGORIES = [
  { key: "compute", label: "Compute", colour: "blue" },
  { key: "optimizer", label: "Optimizer", colour: "violet" },
  { key: "data", label: "Waiting for data", colour: "pink" },
  { key: "peers", label: "Waiting for all-reduce", colour: "orange" },
  { key: "evaluation", label: "Evaluation", colour: "teal" },
  { key: "saving", label: "Saving", colour: "olive" },
  { key: "redone", label: "Redone work", colour: "bad" },
  { key: "startup", label: "Start-up", colour: "muted" },
  { key: "queue", label: "Queue", colour: "faint" },
];

/** @param {import("./api.js").Overview} overview */
export function showTimeBreakdown({ time }) {
  const categories = CATEGORIES.map((entry) => ({ ...entry, seconds: time[entry.key] ?? 0 }));
  const total = categories.reduce((sum, { seconds }) => sum + seconds, 0);
  fill(byId("time-total"), total > 0 ? format.duration(total) : "");
  if (total === 0) return fill(byId("time"), empty("No time has been spent yet."));

  const parts = categories
    .filter(({ seconds }) => seconds > 0)
    .map(({ seconds, colour, label }) => ({ size: seconds, fraction: 1, colour, title: label }));
  const rows = categories.map(({ seconds, colour, label }) =>
    element(
      seconds > 0 ? "tr" : "tr.unused",
      element("td", swatch(colour), label),
      element("td.number.note", format.duration(seconds)),
      element("td.number", format.percent(seconds / total)),
    ),
  );
  fill(byId("time"), bar(parts), table(rows));
}
