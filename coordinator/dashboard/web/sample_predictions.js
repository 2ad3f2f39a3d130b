// Held-out sentences, and what the model would put in their blanks.

import { byId, element, empty, fill } from "./dom.js";
import * as format from "./format.js";

/** @param {import("./api.js").Overview} overview */
export function showGuesses({ guesses }) {
  if (!guesses?.sentences?.length) {
    fill(byId("guesses-step"));
    const none = guesses ? "This run fills in no blanks." : "Guesses appear after an evaluation.";
    return fill(byId("guesses"), empty(none));
  }
  fill(byId("guesses-step"), `at step ${format.count(guesses.step)}`);
  fill(byId("guesses"), element("ul", ...guesses.sentences.map(sentenceItem)));
}

/** @param {import("./api.js").Sentence} sentence */
function sentenceItem({ before, answer, after, guesses }) {
  const blank = Object.assign(element("mark", answer), { title: "Hidden from the model" });
  const gap = /^[.,;:!?)]/.test(after) ? "" : " ";
  const text = Object.assign(element("p", before, " ", blank, gap, after), { dir: "auto" });
  const chips = guesses.map(({ token, probability }) => {
    const odds = element("span.note", format.wholePercent(probability));
    const tone = token === answer ? "good" : "quiet";
    return element(`span.guess.${tone}`, element("bdi", token), " ", odds);
  });
  return element("li", text, element("div.guesses", ...chips));
}
