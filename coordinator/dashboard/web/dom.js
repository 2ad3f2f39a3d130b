// Builds elements. Strings only ever become text nodes, so no markup in a run's data is parsed.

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
 * Replaces the children unless they are the same, so that a refresh keeps the reader's selection
 * and does not make a screen reader repeat itself.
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
 * @param {HTMLElement} target
 * @param {string} colour The name of one in style.css.
 */
export function tinted(target, colour) {
  target.style.setProperty("--tone", `var(--${colour})`);
  return target;
}

/**
 * @param {HTMLElement} target
 * @param {number} fraction How much of its width is coloured.
 */
function filled(target, fraction) {
  target.style.setProperty("--filled", `${100 * Math.min(Math.max(fraction, 0), 1)}%`);
  return target;
}

/** @param {{size: number, fraction: number, colour: string, title?: string}[]} parts */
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

/** @param {string} text What to say in place of a panel's contents. */
export const empty = (text) => element("p.empty", text);
