// A result as a sortable table. Numbers are shown and compared digit for digit.

import { button, fill, h, notice } from "./dom.js";
import { t } from "./words.js";

const DECIMAL = /^(-?\d+)(?:\.(\d+))?$/;

/**
 * @param {Result} result
 * @param {number} column
 * @returns {boolean}
 */
export function isNumeric({ columns, rows }, column) {
  const values = rows.map((row) => row[column]).filter((value) => value !== null);
  return (
    ["integer", "decimal", "float"].includes(columns[column].type) ||
    (values.length > 0 && values.every((value) => typeof value === "number"))
  );
}

/**
 * Groups the thousands of an amount, but not of a year or an id.
 * @param {Cell} value
 * @param {string} name The column's.
 * @returns {string}
 */
export function spelt(value, name) {
  const isAmount =
    DECIMAL.test(String(value)) &&
    !/(^|_|\b)(id|year|code|key|number|no)$|年/i.test(name) &&
    !/^(19|20)\d\d$/.test(String(value));
  return isAmount
    ? String(value).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","))
    : String(value ?? "NULL");
}

/**
 * A metric with its own decimals, and a fraction as a percentage. The rows themselves stay exact.
 * @param {Cell} value
 * @param {Result["columns"][number]} column
 * @returns {string}
 */
export function shown(value, { name, unit, decimals }) {
  const isPercent = unit === "percent";
  const places = decimals ?? (isPercent ? 1 : null);
  if (value === null || places === null || Number.isNaN(Number(value))) return spelt(value, name);
  const digits = { minimumFractionDigits: Math.min(places, 20), maximumFractionDigits: Math.min(places, 20) };
  // It takes a decimal's text as it is, with no digit lost.
  const exact = /** @type {number} */ (value);
  return new Intl.NumberFormat("en", { style: isPercent ? "percent" : "decimal", ...digits }).format(exact);
}

/**
 * @param {Cell} a
 * @param {Cell} b
 * @returns {number}
 */
function compareNumbers(a, b) {
  const [x, y] = [DECIMAL.exec(String(a)), DECIMAL.exec(String(b))];
  if (!x || !y) return Number(a) - Number(b);
  const places = Math.max(x[2]?.length ?? 0, y[2]?.length ?? 0);
  const scaled = (/** @type {RegExpExecArray} */ [, whole, fraction = ""]) =>
    BigInt(whole + fraction.padEnd(places, "0"));
  return Math.sign(Number(scaled(x) - scaled(y)));
}

/**
 * @param {Result} result
 * @returns {HTMLElement}
 */
export function table(result) {
  const numeric = result.columns.map((_, column) => isNumeric(result, column));
  const body = h("tbody");
  const cell = (/** @type {Cell} */ value, /** @type {number} */ column) =>
    h(
      "td",
      { class: value === null ? "null" : numeric[column] && "number" },
      numeric[column] ? shown(value, result.columns[column]) : String(value ?? "NULL"),
    );
  const show = (/** @type {Cell[][]} */ rows) =>
    fill(
      body,
      rows.map((row) => h("tr", {}, row.map(cell))),
    );
  const sort = (/** @type {number} */ column) => {
    const sign = headers[column].ariaSort === "ascending" ? -1 : 1;
    for (const header of headers) header.ariaSort = null;
    headers[column].ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = (/** @type {Cell} */ a, /** @type {Cell} */ b) =>
      a === null || b === null
        ? Number(a === null) - Number(b === null)
        : sign * (numeric[column] ? compareNumbers(a, b) : String(a).localeCompare(String(b)));
    show([...result.rows].sort((a, b) => compare(a[column], b[column])));
  };
  const headers = result.columns.map(({ name }, column) =>
    h(
      "th",
      { scope: "col", class: numeric[column] && "number" },
      button(name, () => sort(column)),
    ),
  );
  show(result.rows);
  return h(
    "div",
    { class: "scroll", tabindex: 0, role: "region", "aria-label": t("table") },
    h("table", {}, h("thead", {}, h("tr", {}, headers)), body),
    result.rows.length === 0 && h("p", { class: "empty" }, t("No rows")),
  );
}

/**
 * @param {Result} result
 * @returns {Child}
 */
export function capNotice({ truncated, rows }) {
  return (
    truncated &&
    notice("warning", t("Only the first {} rows are shown. More exist, and sorting covers only these.", rows.length))
  );
}
