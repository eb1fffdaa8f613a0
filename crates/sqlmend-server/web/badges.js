// What an answer rests on, and how it ended, at a glance.

import { h } from "./dom.js";
import { t } from "./words.js";

const BASES = {
  defined: ["Defined", "Compiled from the business's definitions."],
  verified: ["Verified", "A person confirmed this query for the same question."],
  drafted: ["Drafted", "Written by a model or a person. Having no warning does not prove it right."],
};

/**
 * @param {Basis | null} basis
 * @returns {string}
 */
export function basisMeaning(basis) {
  return basis ? t(BASES[basis][1]) : "";
}

/**
 * @param {Basis | null} basis
 * @returns {Child}
 */
export function basisBadge(basis) {
  return basis && h("span", { class: `basis ${basis}`, title: basisMeaning(basis) }, t(BASES[basis][0]));
}

/**
 * @param {string} kind
 * @param {string} text
 * @returns {HTMLElement}
 */
function badge(kind, text) {
  return h("span", { class: `badge ${kind}` }, t(text));
}

/**
 * @param {{ status: string, is_cancelled?: boolean, feedback?: Feedback | null }} record
 * @returns {HTMLElement}
 */
export function statusBadge({ status, is_cancelled: isCancelled, feedback }) {
  if (isCancelled) return badge("note", "Cancelled");
  if (feedback?.right) return badge("good", "Marked right");
  if (feedback) return feedback.sql ? badge("good", "Corrected") : badge("error", "Marked wrong");
  return badge(["failed", "refused"].includes(status) ? "error" : "note", status);
}

/**
 * @param {Answer} answer
 * @param {Feedback | null} feedback
 * @returns {Child}
 */
export function answerBadges(answer, feedback) {
  const { status, findings, unchecked, attempts } = answer;
  if (status !== "answered")
    return statusBadge({ status, feedback, is_cancelled: answer.error?.class === "cancelled" });
  if (feedback && !feedback.right && !feedback.sql) return statusBadge({ status, feedback });
  const isEdited = attempts.slice(1, (answer.final_attempt ?? 0) + 1).some(({ origin }) => origin === "user");
  let outcome = feedback ? statusBadge({ status, feedback }) : badge("note", "No warnings");
  if (unchecked.length > 0) outcome = badge("warning", "Not fully checked");
  if (findings.some(({ severity }) => severity !== "note")) outcome = badge("warning", "Has warnings");
  return [isEdited && h("small", {}, t("Edited")), basisBadge(answer.basis), outcome];
}
