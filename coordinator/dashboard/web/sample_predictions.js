// The Sample predictions panel: held-out sentences with one masked token, and the model's most
// likely candidates for it. The API calls both the samples and the candidates `guesses`.

import { byId, element, empty, fill } from "./dom.js";
import * as format from "./format.js";

/** @param {import("./api.js").Overview} overview */
export function showSamplePredictions({ guesses: samples }) {
  if (!samples?.sentences?.length) {
    fill(byId("predictions-step"));
    const none = samples
      ? "This run makes no fill-mask predictions."
      : "Predictions appear after an evaluation.";
    return fill(byId("predictions"), empty(none));
  }
  fill(byId("predictions-step"), `at step ${format.count(samples.step)}`);
  fill(byId("predictions"), element("ul", ...samples.sentences.map(sentenceItem)));
}

/** @param {import("./api.js").Sentence} sentence */
function sentenceItem({ before, answer, after, guesses: candidates }) {
  const blank = Object.assign(element("mark", answer), { title: "Hidden from the model" });
  const gap = /^[.,;:!?)]/.test(after) ? "" : " ";
  const text = Object.assign(element("p", before, " ", blank, gap, after), { dir: "auto" });
  const chips = candidates.map(({ token, probability }) => {
    const percent = element("span.note", format.wholePercent(probability));
    const tone = token === answer ? "good" : "quiet";
    return element(`span.candidate.${tone}`, element("bdi", token), " ", percent);
  });
  return element("li", text, element("div.candidates", ...chips));
}
