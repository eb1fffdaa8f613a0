// Draws an answer in its card: the number first, then what stands behind it, and the SQL last.

import { explanation, interpretation, suggestions } from "./afterthoughts.js";
import { api, session } from "./api.js";
import { button, fill, form, h, notice, toast } from "./dom.js";
import { Draft } from "./drafts.js";
import { pin } from "./pinning.js";
import { metricsOf, RequestChips, requestTitle } from "./request.js";
import { ResultView } from "./result.js";
import { highlighted } from "./sql.js";
import { findingNotice, reading, restatesError, trail } from "./trail.js";
import { t } from "./words.js";

/** @typedef {import("./card.js").Card} Card */

/** A longer query is folded away, unless a finding points into it. */
const LONG_SQL = 600;

/**
 * @param {Choice[]} choices
 * @param {(id: string) => unknown} choose
 * @returns {Child}
 */
export function choiceButtons(choices, choose) {
  const offer = (/** @type {Choice} */ { id, label, definitions: [first] }) =>
    button([h("b", {}, label), h("small", {}, first?.description ?? first?.sql)], () => choose(id));
  return choices.length > 0 && h("div", { class: "choices" }, choices.map(offer));
}

/**
 * @param {Card} card
 * @param {Answer} answer
 * @returns {Child}
 */
function clarification(card, answer) {
  const choose = (/** @type {string} */ choice) => card.goOn(answer, "clarify", { choice });
  const isFree = answer.choices.every(({ definitions }) => definitions.length === 0);
  const box = h("input", {
    class: "grow",
    required: true,
    placeholder: t("Your answer"),
    "aria-label": t("Your answer"),
  });
  new Draft(`answer ${answer.record} ${answer.attempts.length}`).bind(box);
  return [
    h("p", {}, isFree ? answer.message : t("Which do you mean?")),
    choiceButtons(answer.choices, choose),
    isFree && form(() => choose(box.value), { class: "row" }, box, h("button", {}, t("Send"))),
  ];
}

/**
 * @param {Card} card
 * @param {Answer} answer
 * @returns {Child}
 */
function alternatives(card, answer) {
  if (!answer.record || answer.alternatives.length === 0) return null;
  const offer = (/** @type {Alternative} */ { label, sql, summary }) =>
    button([h("b", {}, label), h("small", {}, summary)], () => card.goOn(answer, "edit", { sql }), { title: sql });
  return [h("small", {}, t("Use instead")), h("div", { class: "choices" }, answer.alternatives.map(offer))];
}

/**
 * @param {Card} card
 * @param {MetricRequest} request
 * @returns {HTMLElement}
 */
function chips(card, request) {
  const inPlace = (/** @type {MetricRequest} */ changed) => {
    card.title = requestTitle(changed);
    fill(card.heading, card.title);
    card.start({ path: "query", body: changed });
  };
  const place = h("div");
  metricsOf(card.source).then(
    (metrics) => fill(place, new RequestChips(request, metrics, card.hooks.askAgain ?? inPlace, true).element),
    () => place.remove(),
  );
  return place;
}

/**
 * Today's answer's days are still what its words mean, so its chips can keep the words.
 * @param {MetricRequest} request
 * @param {Period[]} periods
 * @returns {MetricRequest}
 */
function withPhrase(request, periods) {
  const [period] = periods;
  if (periods.length !== 1 || period.start !== request.from || period.end !== request.to) return request;
  return { ...request, period: period.phrase, from: undefined, to: undefined };
}

/** @param {Answer} answer */
async function handOver(answer) {
  const { has_reviewer: hasReviewer } = await api(`records/${answer.record}/handover`, { body: {} });
  toast(t(hasReviewer ? "Sent." : "No reviewer can see this yet. It waits until one is given your access."));
}

/**
 * @param {Card} card
 * @param {Answer} answer
 * @param {ResultView | null} result
 * @returns {HTMLElement}
 */
function actions(card, answer, result) {
  const { status, error } = answer;
  const quiet = (/** @type {string} */ label, /** @type {() => unknown} */ act) =>
    button(t(label), act, { class: "quiet" });
  const hasFix = answer.findings.some(({ fix }) => fix && fix.grade !== "hint");
  const mayPass =
    status === "failed" && (!answer.sql || ["connection", "locked", "timeout", "model"].includes(error?.class ?? ""));
  const wasEdited = answer.attempts.slice(1).some(({ origin }) => origin === "user");
  return h(
    "footer",
    { class: "row" },
    mayPass && !wasEdited && card.retryButton(),
    status === "awaiting_approval" &&
      button(t("Approve and run"), () => card.goOn(answer, "approve"), { class: "primary" }),
    answer.can_repair &&
      (session.me.has_model || hasFix) &&
      button(t("Repair"), () => card.goOn(answer, "repair"), { class: "primary" }),
    answer.choices.length === 0 && button(t("Edit SQL"), () => card.edit(answer)),
    result && button(t("Pin"), () => pin(answer, card.source, wasEdited ? "" : card.title, result.display)),
    h("span", { class: "grow" }),
    status === "answered" && quiet("Right", () => card.judge(answer, true)),
    (status === "answered" || status === "failed") && quiet("Wrong", () => card.judge(answer, false)),
    session.me.needs_login && quiet("Send to a reviewer", () => handOver(answer)),
    h("a", { class: "quiet", href: `#/record/${answer.record}` }, t("Link")),
  );
}

/**
 * @param {Answer} answer
 * @returns {Child}
 */
function query({ sql, findings, status, basis }) {
  if (!sql) return null;
  const marked = highlighted(sql, findings);
  if (status !== "answered" || (sql.length <= LONG_SQL && basis !== "defined")) return marked;
  return h("details", { class: "trail", open: findings.some(({ span }) => span) }, h("summary", {}, "SQL"), marked);
}

/**
 * @param {Card} card
 * @param {Answer} answer
 * @param {boolean} isNew
 * @returns {Child}
 */
export function answerBody(card, answer, isNew) {
  const { status, record, request } = answer;
  const { signal } = card.work;
  const { step, followUp, hasOwnChips } = card.hooks;
  const result = status === "answered" && answer.columns.length > 0 ? new ResultView(answer, card.title) : null;
  const findings = (/** @type {boolean} */ notes) =>
    answer.findings.filter(({ severity }) => (severity === "note") === notes).map(findingNotice);
  const isOnlyError = answer.attempts.length === 1 && !answer.error?.hint && answer.findings.some(restatesError);
  const asksBack = status === "needs_clarification" && record !== null;
  const goesOn = result && record && followUp;
  const tone = ["failed", "refused"].includes(status) ? "error" : "note";
  return [
    asksBack ? clarification(card, answer) : answer.message && !isOnlyError && notice(tone, answer.message),
    request && !step && !hasOwnChips && chips(card, card.isOfToday ? withPhrase(request, answer.periods) : request),
    findings(false),
    answer.unchecked.map((item) => notice("warning", h("b", {}, t("Unchecked")), " ", item)),
    step ? result?.asStep(answer === step ? step.chart : null) : result?.asAnswer(),
    alternatives(card, answer),
    findings(true),
    result && record && explanation(answer, !step, signal),
    reading(answer),
    query(answer),
    trail(answer),
    goesOn && session.me.has_model && isNew && answer.rows.length > 1 && interpretation(answer, card.reading.signal),
    goesOn &&
      (session.me.has_model || request) &&
      suggestions(answer, (question) => followUp(question, record), signal),
    record ? actions(card, answer, result) : status === "failed" && h("div", {}, card.retryButton()),
  ];
}
