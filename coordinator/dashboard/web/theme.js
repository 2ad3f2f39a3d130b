// The light or dark theme. It follows the system's setting until the user clicks the theme button.

import { byId, element } from "./dom.js";

const STORAGE_KEY = "drover-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

/** @type {Map<string, string>} */
const resolved = new Map();

/** @param {() => void} onChange */
export function setUpTheme(onChange) {
  const changed = () => {
    resolved.clear();
    onChange();
  };
  root.dataset.theme = storage()?.getItem(STORAGE_KEY) ?? "system";
  systemIsDark.addEventListener("change", changed);
  byId("theme").addEventListener("click", () => {
    const opposite = systemIsDark.matches ? "light" : "dark";
    root.dataset.theme = root.dataset.theme === opposite ? "system" : opposite;
    storage()?.setItem(STORAGE_KEY, root.dataset.theme);
    changed();
  });
}

/** Returns localStorage, or null in a browser that blocks site data and so throws on access. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

/**
 * Returns the current value of a colour variable in style.css as "rgba(...)". Plotly needs this,
 * because it cannot read CSS variables.
 * @param {string} name
 */
export function colour(name, opacity = 1) {
  let channels = resolved.get(name);
  if (!channels) {
    const probe = document.body.appendChild(element("span"));
    probe.style.color = `var(--${name})`;
    channels = getComputedStyle(probe).color.slice("rgb(".length, -1);
    probe.remove();
    resolved.set(name, channels);
  }
  return `rgba(${channels}, ${opacity})`;
}
