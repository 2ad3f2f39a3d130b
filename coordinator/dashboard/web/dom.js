// Helpers that build DOM elements. Strings only ever become text nodes, so markup in a run's data
// is never parsed as HTML.

/** @typedef {Node | string} Child */

/**
 * @param {string} selector A tag and any classes, as in "td.number".
 * @param {...Child} children
 */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const result = document.createElement(tag);
  result.classList.add(...classes);
  result.append(...children);
  return result;
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`index.html has no #${id}`);
  return found;
}

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} id */
export const buttonById = (id) => /** @type {HTMLButtonElement} */ (byId(id));

/**
 * Replaces the children of `parent`, unless the new ones are equal to the old. That way a refresh
 * keeps the user's text selection, and does not make a screen reader repeat itself.
 * @param {HTMLElement} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  const fresh = [...element("div", ...children).childNodes];
  const old = parent.childNodes;
  if (fresh.length === old.length && fresh.every((node, i) => node.isEqualNode(old[i]))) return;
  parent.replaceChildren(...fresh);
}

/**
 * Sets the --tone of `target`, which style.css uses as the element's colour, and returns `target`.
 * @param {HTMLElement} target
 * @param {string} colour The name of a colour variable in style.css, such as "blue".
 */
export function tinted(target, colour) {
  target.style.setProperty("--tone", `var(--${colour})`);
  return target;
}

/**
 * @param {HTMLElement} target
 * @param {number} fraction The part of the element's width that is coloured, from 0 to 1.
 */
function filled(target, fraction) {
  target.style.setProperty("--filled", `${100 * Math.min(Math.max(fraction, 0), 1)}%`);
  return target;
}

/**
 * Builds a horizontal bar with a segment for each part. A segment's width is proportional to its
 * `size`, and `fraction` of that width is filled with its colour.
 * @param {{size: number, fraction: number, colour: string, title?: string}[]} parts
 */
export function bar(parts) {
  const total = parts.reduce((sum, part) => sum + part.size, 0);
  const segments = parts.map(({ size, fraction, colour, title }) => {
    const segment = tinted(filled(element("span"), fraction), colour);
    segment.style.flexGrow = String((100 * size) / total);
    if (title) segment.title = title;
    return segment;
  });
  return element("div.bar", ...segments);
}

/**
 * @param {string} colour
 * @param {"square" | "dot" | "line" | "band" | "mark"} shape
 */
export const swatch = (colour, shape = "square") => tinted(element(`span.swatch.${shape}`), colour);

/** @param {HTMLElement[]} rows */
export const table = (rows) => element("table", element("tbody", ...rows));

/** @param {string} text The placeholder for a panel that has nothing to show. */
export const empty = (text) => element("p.empty", text);
