// A result as a sortable table.

import { pasteable } from "./copying.js";
import { button, fill, h, notice } from "./dom.js";
import { compareNumbers, formatter, heading, isNumeric } from "./numbers.js";
import { t } from "./words.js";

/**
 * @typedef {object} TableUses
 * @property {number[]} [order] The rows' indexes as they are on the screen. Sorting changes it in place.
 * @property {(row: number) => unknown} [pick] Called for a number that is clicked, or a row that gets Enter.
 */

/**
 * One row takes Tab, and the arrows move from there.
 * @param {KeyboardEvent} event
 */
function moveBetweenRows(event) {
  const row = /** @type {HTMLElement} */ (event.target);
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  row.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

/**
 * @param {Result} result
 * @param {TableUses} uses
 * @returns {HTMLElement}
 */
export function table(result, { order = [...result.rows.keys()], pick } = {}) {
  const numeric = result.columns.map((_, column) => isNumeric(result, column));
  const formats = result.columns.map((_, column) => formatter(result, column));
  const body = h("tbody", { class: pick && "pickable", keydown: moveBetweenRows });

  const line = (/** @type {number} */ index, /** @type {number} */ place) => {
    const cells = result.rows[index].map((value, column) => {
      const text = formats[column](value);
      const isRounded = value !== null && text.replaceAll(",", "") !== String(value).replaceAll(",", "");
      const attributes = {
        class: [numeric[column] && "number", value === null && "null"].filter(Boolean).join(" ") || null,
        title: isRounded && String(value),
        "data-exact": pasteable(value, numeric[column]),
        click: pick && numeric[column] && (() => getSelection()?.isCollapsed && pick(index)),
      };
      return h("td", attributes, text);
    });
    const keydown = (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      pick?.(index);
    };
    return h("tr", pick ? { tabindex: place === 0 ? 0 : -1, keydown } : {}, cells);
  };

  const sort = (/** @type {number} */ column) => {
    const sign = headers[column].ariaSort === "ascending" ? -1 : 1;
    for (const header of headers) header.ariaSort = null;
    headers[column].ariaSort = sign > 0 ? "ascending" : "descending";
    order.sort((first, second) => {
      const a = result.rows[first][column];
      const b = result.rows[second][column];
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return sign * (numeric[column] ? compareNumbers(a, b) : String(a).localeCompare(String(b)));
    });
    fill(body, order.map(line));
  };
  const headers = result.columns.map((column, index) =>
    h(
      "th",
      { scope: "col", class: numeric[index] && "number" },
      button(heading(column) || "–", () => sort(index), { "data-exact": pasteable(column.name, false) }),
    ),
  );
  fill(body, order.map(line));
  return h(
    "div",
    { class: "scroll", tabindex: 0, role: "group", "aria-label": t("table") },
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
