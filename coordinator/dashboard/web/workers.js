// The workers: a table, and for a large job a map of all ranks in which trouble stands out.

import { byId, element, fill, inputById, swatch, tinted } from "./dom.js";
import * as format from "./format.js";

/** @import { WorkerStatus } from "./api.js" */
/** @typedef {WorkerStatus & {condition: keyof CONDITIONS}} Row */
/**
 * @typedef {object} Column
 * @property {string} title
 * @property {keyof Row} key
 * @property {(value: number) => string} [number] How to write it, if it is one.
 */

const FEW_WORKERS = 8;
const MOST_ROWS = 64;

// As in the server's warnings, so that the colours agree with them.
const SILENT_SECONDS = 5;
const SLOW_SHARE_OF_MEDIAN = 0.7;

const CONDITIONS = {
  well: { label: "Keeping up", colour: "teal", urgency: 0 },
  slow: { label: "Slow", colour: "warn", urgency: 1 },
  silent: { label: "Silent", colour: "bad", urgency: 2 },
};

/** @type {Column[]} */
const COLUMNS = [
  { title: "Rank", key: "rank" },
  { title: "Host", key: "host" },
  { title: "Device", key: "device" },
  { title: "Doing", key: "activity" },
  { title: "Step", key: "step", number: format.count },
  { title: "Tokens/s", key: "tokens_per_second", number: (n) => format.compact(n || null) },
  { title: "Share", key: "share", number: (n) => `${format.decimal(100 * n)}%` },
  { title: "Memory", key: "memory_bytes", number: (n) => format.bytes(n || null) },
  { title: "Last heard", key: "silent_seconds", number: (n) => `${format.duration(n)} ago` },
];

const filter = inputById("workers-filter");
const byText = new Intl.Collator("en", { numeric: true }).compare;

/** @type {Row[]} */
let rows = [];
/** @type {?{key: keyof Row, sign: number}} Without one, the ranks in trouble come first. */
let order = null;

byId("workers-head").append(...COLUMNS.map(heading));
filter.addEventListener("input", showTable);
byId("ranks").addEventListener("click", ({ target }) => {
  const row = rows[[...byId("ranks").children].findIndex((cell) => cell === target)];
  filter.value = row && filter.value !== row.host ? row.host : "";
  showTable();
});

/** @param {import("./api.js").Overview} overview */
export function showWorkers({ status: { workers } }) {
  const speeds = workers.map((worker) => worker.tokens_per_second ?? 0).filter(Boolean);
  const median = speeds.sort((a, b) => a - b)[Math.floor(speeds.length / 2)] ?? 0;
  rows = workers.map((worker) => ({ ...worker, condition: conditionOf(worker, median) }));

  const hosts = new Set(workers.map((worker) => worker.host)).size;
  const summary = `${format.plural(rows.length, "rank")} on ${format.plural(hosts, "host")}`;
  fill(byId("workers-summary"), rows.length > 0 ? summary : "");
  byId("no-workers").hidden = rows.length > 0;
  byId("workers").hidden = rows.length === 0;
  byId("fleet").hidden = filter.hidden = rows.length <= FEW_WORKERS;
  showMap();
  showTable();
}

/** @type {(worker: WorkerStatus, median: number) => Row["condition"]} */
function conditionOf({ silent_seconds, tokens_per_second: speed }, median) {
  if (silent_seconds > SILENT_SECONDS) return "silent";
  return speed && speed < SLOW_SHARE_OF_MEDIAN * median ? "slow" : "well";
}

function showMap() {
  // Cells are kept, so that an open tooltip survives a refresh.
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
  fill(byId("workers-body"), ...matching.slice(0, MOST_ROWS).map(tableRow));
  const cut = `Showing ${MOST_ROWS} of ${format.count(matching.length)}. Sort or filter for more.`;
  fill(byId("workers-cut"), matching.length > 0 ? cut : "No worker matches.");
  byId("workers-cut").hidden =
    rows.length === 0 || (matching.length > 0 && matching.length <= MOST_ROWS);
}

/** @param {Row} row */
function matchesFilter({ rank, host, device, activity, condition }) {
  const query = filter.hidden ? "" : filter.value.trim().toLowerCase();
  if (/^\d+$/.test(query)) return rank === Number(query);
  return `${host} ${device} ${activity} ${condition}`.toLowerCase().includes(query);
}

/** @type {(a: Row, b: Row) => number} */
function compare(a, b) {
  if (!order) return CONDITIONS[b.condition].urgency - CONDITIONS[a.condition].urgency;
  const [x, y] = [a[order.key], b[order.key]];
  return order.sign * (typeof x === "string" ? byText(x, String(y)) : Number(x) - Number(y));
}

/** @param {Row} row */
function tableRow(row) {
  const cells = COLUMNS.map(({ key, number }) =>
    number ? element("td.number", number(Number(row[key]))) : element("td", String(row[key])),
  );
  const { colour, label } = CONDITIONS[row.condition];
  cells[0].prepend(Object.assign(swatch(colour, "dot"), { role: "img", ariaLabel: label }));
  const result = element(row.condition === "well" ? "tr" : `tr.${colour}`, ...cells);
  result.title = `${label}, process ${row.pid}`;
  return result;
}

/** @param {Column} column */
function heading({ title, key, number }) {
  const button = element("button", title);
  const cell = element(number ? "th.number" : "th", button);
  button.addEventListener("click", () => {
    if (order?.key !== key) order = { key, sign: 1 };
    else order = order.sign > 0 ? { key, sign: -1 } : null;
    for (const other of byId("workers-head").children) other.ariaSort = null;
    if (order) cell.ariaSort = order.sign > 0 ? "ascending" : "descending";
    showTable();
  });
  return cell;
}
