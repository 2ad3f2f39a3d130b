// What needs the reader's attention, in plain words.

import { byId, element, fill } from "./dom.js";
import * as format from "./format.js";
import { stateTone } from "./tiles.js";

/** @import { ApiError, Overview } from "./api.js" */

/** @type {Record<string, string | undefined>} */
const WARNING_TITLES = {
  plateau: "Not learning from context",
  starved: "Starved of data",
  no_checkpoint: "No recent checkpoint",
  disk_full: "Disk nearly full",
};

/** @type {(tone: string, title: string, text: string) => HTMLElement} */
const notice = (tone, title, text) =>
  element(`p.notice.${tone}`, element("strong", title), " ", text);

/** @param {Overview} overview */
export function showNotices({ status, warnings }) {
  const notices = warnings.map(({ kind, message }) =>
    notice("warn", WARNING_TITLES[kind] ?? format.words(kind), message),
  );
  // A run that was simply stopped has its state for a message.
  if (status.message && status.message !== status.state) {
    // While the run trains, the message is about an attempt that it has recovered from.
    notices.unshift(
      status.state === "running"
        ? notice("quiet", "Previous attempt", status.message)
        : notice(stateTone(status.state), format.words(status.state), status.message),
    );
  }
  fill(byId("notices"), ...notices);
}

/** @param {?ApiError} fault */
export function showFault(fault) {
  fill(byId("fault"), ...(fault ? [explain(fault)] : []));
}

/** @param {ApiError} fault */
function explain(fault) {
  if (fault.refused) {
    const remedy = "Each server has its own. Open the whole address that Drover printed last.";
    return notice("bad", "The token is missing or wrong", remedy);
  }
  if (fault.unreachable) {
    const remedy =
      "The page is out of date, and keeps trying. " +
      "If the run has ended, “drover dashboard RUN” serves it again.";
    return notice("bad", "The server is unreachable", remedy);
  }
  return notice("bad", "The run cannot be read", fault.message);
}
