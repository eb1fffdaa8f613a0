// What stands behind an answer: how the question was read, the findings, and the attempts.

import { h, notice } from "./dom.js";
import { difference, highlighted } from "./sql.js";
import { t, withoutFlags } from "./words.js";

/** An error of one of these rules is its attempt's error itself, and no explanation of it. */
const ERRORS_THEMSELVES = [
  "syntax",
  "database",
  "read-only",
  "size-limit",
  "function-not-allowed",
  "table-not-allowed",
  "hidden-column",
  "system-catalog",
  "row-filter",
];

/**
 * @param {Finding} finding
 * @returns {boolean}
 */
export function restatesError({ rule, severity }) {
  return severity === "error" && ERRORS_THEMSELVES.includes(rule);
}

/**
 * @param {Finding} finding
 * @returns {HTMLElement}
 */
export function findingNotice({ rule, severity, message, evidence, fix }) {
  const detail = (/** @type {string} */ label, /** @type {string | null | undefined} */ text) =>
    text && h("p", {}, `${t(label)}: ${withoutFlags(text)}`);
  return notice(
    severity,
    h("b", {}, t(severity)),
    " ",
    message,
    " ",
    rule !== "assumption" && h("code", {}, rule),
    detail("Evidence", evidence),
    detail("Suggestion", fix?.description),
  );
}

/**
 * @param {Answer["periods"][number]} period
 * @returns {string}
 */
export function periodText({ phrase, start, end }) {
  return `${phrase}: ${t("{} up to, but not including, {}", start, end)}`;
}

/**
 * @param {Answer} answer
 * @returns {Child}
 */
export function reading({ follow_up: followUp, definitions, periods, candidates, house_rules: houseRules }) {
  const defined = (/** @type {Definition} */ { name, sql, unit, time }) => [
    h("b", {}, name),
    unit && ` (${unit})`,
    " = ",
    h("code", {}, sql),
    time && `, ${t("dated by {}", time)}`,
  ];
  /** @type {[string, Child[]][]} */
  const groups = [
    ["Follow-up", followUp ? [followUp.questions.join(" → ")] : []],
    ["Kept", followUp?.kept.length ? [h("code", {}, followUp.kept.join("; "))] : []],
    ["Added", followUp?.added.length ? [h("code", {}, followUp.added.join("; "))] : []],
    ["Dropped", followUp?.dropped.length ? [h("code", {}, followUp.dropped.join("; "))] : []],
    ["Definition", definitions.map(defined)],
    ["Left out", houseRules.length > 0 ? [houseRules.join(", ")] : []],
    ["Period", periods.map(periodText)],
    [
      "Another result",
      candidates
        .filter(({ agrees }) => !agrees)
        .map((other) => `${t("Attempt {}", other.attempt + 1)}: ${other.first_row.join(", ")}`),
    ],
  ];
  const lines = groups.flatMap(([label, items]) => items.map((item) => [h("dt", {}, t(label)), h("dd", {}, item)]));
  return lines.length > 0 && h("dl", { class: "reading" }, lines);
}

/**
 * @param {Answer} answer
 * @returns {Child}
 */
export function trail({ attempts, final_attempt: final, status }) {
  const item = (/** @type {Attempt} */ { origin, sql, reason, error, findings }, /** @type {number} */ index) => {
    const before = attempts.slice(0, index).findLast((earlier) => earlier.sql)?.sql;
    const doubts = findings.filter((finding) => finding.severity !== "note" && !(error && restatesError(finding)));
    return h(
      "li",
      {},
      h(
        "p",
        {},
        h("b", {}, t("Attempt {}", index + 1)),
        ` · ${t(origin)}`,
        index === final && status === "answered" && ` · ${t("the answer")}`,
        reason && ` · ${reason}`,
      ),
      sql && sql !== before && (before ? difference(before, sql) : highlighted(sql, findings)),
      error &&
        notice(
          "note",
          h("b", {}, t("The database said")),
          " ",
          error.message,
          error.code && ` [${error.code}]`,
          error.hint && h("p", {}, withoutFlags(error.hint)),
        ),
      index !== final && doubts.map(findingNotice),
    );
  };
  return (
    attempts.length > 1 &&
    h(
      "details",
      { class: "trail" },
      h("summary", {}, t("How it got here: {} attempts", attempts.length)),
      h("ol", {}, attempts.map(item)),
    )
  );
}
