// What comes after the rows: the explanation, the model's reading, and questions to go on with.

import { api } from "./api.js";
import { button, fill, h, notice, whenSeen } from "./dom.js";
import { t } from "./words.js";

/**
 * @param {Answer} answer
 * @param {string} path
 * @param {import("./api.js").Call} call
 * @returns {Promise<any>} It fails if the record has moved on, since the reply is then about other SQL.
 */
async function about(answer, path, call) {
  const reply = await api(`records/${answer.record}/${path}`, call);
  if (reply.attempt !== answer.final_attempt)
    throw new Error(t("This answer was changed in another tab. Reload the page."));
  return reply;
}

/**
 * @param {Answer} answer
 * @param {boolean} isOpen
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
export function explanation(answer, isOpen, signal) {
  const content = h("div", { class: "stack" }, h("small", {}, t("Counting…")));
  const step = (/** @type {ExplainedStep} */ { text, rows }) =>
    h(
      "li",
      {},
      text,
      " ",
      rows !== null && h("small", {}, rows === 1 ? t("1 row") : t("{} rows", rows.toLocaleString("en"))),
    );
  const load = async () => {
    try {
      /** @type {Explanation} */
      const { summary, steps } = await about(answer, "explanation", { signal });
      fill(content, h("p", {}, summary), steps.length > 0 && h("ol", {}, steps.map(step)));
    } catch (error) {
      fill(
        content,
        notice("note", /** @type {Error} */ (error).message, " ", button(t("Try again"), load, { class: "quiet" })),
      );
    }
  };
  whenSeen(content, load);
  return h("details", { class: "explanation", open: isOpen }, h("summary", {}, t("What was counted")), content);
}

/**
 * It is not worth an error.
 * @param {Answer} answer
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
export function interpretation(answer, signal) {
  const prose = h("div", { class: "interpretation" });
  about(answer, "interpretation", { body: {}, signal }).then(
    ({ text }) => fill(prose, h("small", {}, t("The model's reading")), h("p", {}, text)),
    () => prose.remove(),
  );
  return prose;
}

/**
 * @param {Answer} answer
 * @param {(question: string) => void} follow
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
export function suggestions(answer, follow, signal) {
  const chips = h("div", { class: "row chips" });
  const offer = (/** @type {string} */ question) => button(question, () => follow(question));
  whenSeen(chips, () =>
    about(answer, "suggestions", { signal }).then(
      ({ questions }) => fill(chips, questions.map(offer)),
      () => chips.remove(),
    ),
  );
  return chips;
}
