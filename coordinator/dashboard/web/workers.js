// The Workers panel: a sortable table and, for a large job, a grid with a coloured cell for each
// rank. The server decides which ranks are stragglers or silent (coordinator/health/straggler.h).

import { byId, element, fill, inputById, swatch, tinted } from "./dom.js";
import * as format from "./format.js";

/** @import { GpuReadings, WorkerStatus } from "./api.js" */
/** @typedef {WorkerStatus & GpuReadings & {condition: keyof CONDITIONS, throttling: string}} Row */
/**
 * @typedef {object} Column
 * @property {string} title
 * @property {keyof Row} key
 * @property {(value: number) => string} [number] The formatter of a numeric column.
 */

const FEW_WORKERS = 8; // The grid and the filter appear only for more workers than this.
const MAX_ROWS = 64;

const CONDITIONS = {
  healthy: { label: "Healthy", colour: "teal", urgency: 0 },
  straggler: { label: "Straggler", colour: "warn", urgency: 1 },
  silent: { label: "Silent", colour: "bad", urgency: 2 },
};

/** @type {Column[]} */
const COLUMNS = [
  { title: "Rank", key: "rank" },
  { title: "Host", key: "host" },
  { title: "Device", key: "device" },
  { title: "Activity", key: "activity" },
  { title: "Step", key: "step", number: format.count },
  { title: "Tokens/s", key: "tokens_per_second", number: (n) => format.compact(n || null) },
  { title: "Batch share", key: "share", number: (n) => `${format.decimal(100 * n)}%` },
  { title: "Memory", key: "memory_bytes", number: (n) => format.bytes(n || null) },
  { title: "Last heard", key: "silent_seconds", number: (n) => `${format.duration(n)} ago` },
];

/** @type {Column[]} These follow the others if any worker has readings of its GPU. */
const GPU_COLUMNS = [
  { title: "GPU busy", key: "utilization", number: format.wholePercent },
  { title: "°C", key: "temperature_celsius", number: format.count },
  { title: "MHz", key: "sm_clock_hertz", number: (n) => format.count(n / 1e6) },
  { title: "Throttled by", key: "throttling" },
  { title: "Uncorrected errors", key: "uncorrected_errors", number: format.count },
];

const filter = inputById("workers-filter");
const byText = new Intl.Collator("en", { numeric: true }).compare;

/** @type {Row[]} */
let rows = [];
let columns = COLUMNS;
/** @type {?{key: keyof Row, sign: number}} If null, silent ranks and stragglers come first. */
let sortOrder = null;

const headings = [...COLUMNS, ...GPU_COLUMNS].map(heading);
filter.addEventListener("input", showTable);
byId("ranks").addEventListener("click", ({ target }) => {
  const row = rows[[...byId("ranks").children].findIndex((cell) => cell === target)];
  filter.value = row && filter.value !== row.host ? row.host : "";
  showTable();
});

/** @param {import("./api.js").Overview} overview */
export function showWorkers({ status: { workers }, straggler_ranks, silent_ranks }) {
  /** @type {Map<number, Row["condition"]>} */
  const conditions = new Map();
  for (const rank of straggler_ranks) conditions.set(rank, "straggler");
  for (const rank of silent_ranks) conditions.set(rank, "silent");
  rows = workers.map((worker) => ({
    ...worker,
    ...worker.gpu,
    throttling: worker.gpu?.throttled_by?.join(", ") ?? "",
    condition: conditions.get(worker.rank) ?? "healthy",
  }));

  columns = workers.some((worker) => worker.gpu) ? [...COLUMNS, ...GPU_COLUMNS] : COLUMNS;
  const head = byId("workers-head");
  if (head.children.length !== columns.length) fill(head, ...headings.slice(0, columns.length));

  const hosts = new Set(workers.map((worker) => worker.host)).size;
  const summary = `${format.plural(rows.length, "rank")} on ${format.plural(hosts, "host")}`;
  fill(byId("workers-summary"), rows.length > 0 ? summary : "");
  byId("no-workers").hidden = rows.length > 0;
  byId("workers").hidden = rows.length === 0;
  byId("rank-map").hidden = filter.hidden = rows.length <= FEW_WORKERS;
  showMap();
  showTable();
}

function showMap() {
  // The cells are updated in place, so that an open tooltip survives a refresh.
  const map = byId("ranks");
  if (map.children.length !== rows.length) map.replaceChildren(...rows.map(() => element("span")));
  map.querySelectorAll("span").forEach((cell, i) => {
    const { rank, host, activity, condition } = rows[i];
    tinted(cell, CONDITIONS[condition].colour).title = `Rank ${rank} on ${host}: ${activity}`;
    cell.className = condition;
  });
  const keys = Object.entries(CONDITIONS).map(([condition, { label, colour }]) => {
    const number = rows.filter((row) => row.condition === condition).length;
    return element("li", swatch(colour), `${label}: ${format.count(number)}`);
  });
  fill(byId("ranks-legend"), ...keys);
}

function showTable() {
  const matching = rows.filter(matchesFilter).sort(compare);
  fill(byId("workers-body"), ...matching.slice(0, MAX_ROWS).map(tableRow));
  const cut = `Showing ${MAX_ROWS} of ${format.count(matching.length)}. Sort or filter for more.`;
  fill(byId("workers-cut"), matching.length > 0 ? cut : "No worker matches.");
  byId("workers-cut").hidden =
    rows.length === 0 || (matching.length > 0 && matching.length <= MAX_ROWS);
}

/** @param {Row} row */
function matchesFilter({ rank, host, device, activity, condition, throttling }) {
  const query = filter.hidden ? "" : filter.value.trim().toLowerCase();
  if (/^\d+$/.test(query)) return rank === Number(query);
  return `${host} ${device} ${activity} ${condition} ${throttling}`.toLowerCase().includes(query);
}

/** @type {(a: Row, b: Row) => number} */
function compare(a, b) {
  if (!sortOrder) return CONDITIONS[b.condition].urgency - CONDITIONS[a.condition].urgency;
  const [x, y] = [a[sortOrder.key], b[sortOrder.key]];
  return sortOrder.sign * (typeof x === "string" ? byText(x, String(y)) : Number(x ?? 0) - Number(y ?? 0));
}

/** @param {Row} row */
function tableRow(row) {
  const cells = columns.map(({ key, number }) => {
    if (!number) return element("td", String(row[key]));
    return element("td.number", key in row ? number(Number(row[key])) : format.UNKNOWN);
  });
  const { colour, label } = CONDITIONS[row.condition];
  cells[0].prepend(Object.assign(swatch(colour, "dot"), { role: "img", ariaLabel: label }));
  const result = element(row.condition === "healthy" ? "tr" : `tr.${colour}`, ...cells);
  result.title = `${label}, process ${row.pid}`;
  return result;
}

/** @param {Column} column */
function heading({ title, key, number }) {
  const button = element("button", title);
  const cell = element(number ? "th.number" : "th", button);
  button.addEventListener("click", () => {
    if (sortOrder?.key !== key) sortOrder = { key, sign: 1 };
    else sortOrder = sortOrder.sign > 0 ? { key, sign: -1 } : null;
    for (const other of headings) other.ariaSort = null;
    if (sortOrder) cell.ariaSort = sortOrder.sign > 0 ? "ascending" : "descending";
    showTable();
  });
  return cell;
}
