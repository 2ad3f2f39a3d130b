// Light or dark: the system's choice, unless the reader has made another.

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

/** A browser that blocks site data throws at the mere mention of it. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

/**
 * A colour of style.css in the current theme, for Plotly, which cannot read CSS variables.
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
