// Formats numbers, sizes and times for display. A null or missing value is shown as a dash.

export const UNKNOWN = "–";
const LOCALE = "en-US";

/**
 * @param {(value: number) => string} format
 * @returns {(value: number | null | undefined) => string}
 */
const orUnknown = (format) => (value) => (typeof value === "number" ? format(value) : UNKNOWN);

/** @param {Intl.NumberFormatOptions} options */
const numbers = (options) => orUnknown(new Intl.NumberFormat(LOCALE, options).format);

export const count = numbers({ maximumFractionDigits: 0 });
export const compact = numbers({ notation: "compact", maximumSignificantDigits: 3 });
export const wholePercent = numbers({ style: "percent" });
export const percent = numbers({ style: "percent", minimumFractionDigits: 1 });
export const decimal = numbers({ maximumFractionDigits: 2 });

/** Formats a metric of any magnitude with about four digits, as in 12.3K, 2.718 or 1.00e-4. */
export const measure = orUnknown((value) => {
  const size = Math.abs(value);
  if (size >= 1000) return compact(value);
  if (size >= 1) return value.toPrecision(4);
  return size >= 0.01 || size === 0 ? value.toFixed(3) : value.toExponential(2);
});

export const bytes = orUnknown((value) => {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  const scaled = value / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${units[power]}`;
});

export const duration = orUnknown((value) => {
  if (value < 9.95 && !Number.isInteger(value)) return `${value.toFixed(1)} s`;
  const seconds = Math.round(value);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${seconds} s`;
  if (minutes < 10) return `${minutes} min ${seconds % 60} s`;
  if (hours === 0) return `${minutes} min`;
  if (hours < 24) return `${hours} h ${minutes % 60} min`;
  return `${count(Math.floor(hours / 24))} d ${hours % 24} h`;
});

/** @param {Intl.DateTimeFormatOptions} options */
function times(options) {
  const formatter = new Intl.DateTimeFormat(LOCALE, {
    ...{ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
    ...options,
  });
  return orUnknown((unixSeconds) => {
    const date = new Date(unixSeconds * 1000);
    return Number.isNaN(date.getTime()) ? UNKNOWN : formatter.format(date);
  });
}

export const minute = times({});
export const instant = times({ second: "2-digit" });

/** @type {(number: number, noun: string) => string} */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} key A snake_case key to turn into words: "node_lost" becomes "Node lost". */
export const words = (key) => key.charAt(0).toUpperCase() + key.slice(1).replaceAll("_", " ");
