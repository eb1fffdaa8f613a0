// Charts, chosen from a result's shape.

import { h, svg } from "./dom.js";
import { isNumeric, shown, spelt } from "./table.js";
import { t } from "./words.js";

const MOST = { bar: 24, line: 400, pie: 8 };
const SERIES = 4;

/** @typedef {{ labels: string[], series: { name: string, cells: Cell[], values: number[] }[] }} Plot */

/**
 * Text columns, or else the first, name the points; the other numbers are the series.
 * @param {Result} result
 * @returns {Plot}
 */
function plot(result) {
  const all = result.columns.map((_, column) => column);
  const texts = all.filter((column) => !isNumeric(result, column));
  const naming = texts.length > 0 || result.rows.length === 1 ? texts : [0];
  const measured = all.filter((column) => !naming.includes(column) && !/(^|_)id$/i.test(result.columns[column].name));
  const series = measured.slice(0, SERIES).map((column) => {
    const cells = result.rows.map((row) => row[column]);
    return {
      name: result.columns[column].name,
      cells,
      values: cells.map((cell) => (cell === null ? NaN : Number(cell))),
    };
  });
  return {
    labels: result.rows.map((row) => naming.map((column) => String(row[column] ?? "NULL")).join(" · ")),
    series,
  };
}

/**
 * The displays that suit a result, the best first.
 * @param {Result} result
 * @returns {Display[]}
 */
export function displays(result) {
  const { labels, series } = plot(result);
  if (series.length === 0 || labels.length === 0) return ["table"];
  if (labels.length === 1) return result.columns.length <= SERIES ? ["number", "table"] : ["table"];
  const isTime = labels.every((label) => /^(19|20)\d\d([-/]\S+|$)/.test(label) && !label.includes("·"));
  const hasParts = !result.truncated && labels.length <= MOST.pie && series[0].values.every((value) => value >= 0);
  return [
    isTime ? "line" : "bar",
    isTime ? "bar" : "line",
    ...(hasParts ? /** @type {const} */ (["pie"]) : []),
    "table",
  ];
}

/**
 * @param {string[]} names
 * @returns {HTMLElement}
 */
function legend(names) {
  return h(
    "ul",
    { class: "legend" },
    names.map((name, index) => h("li", {}, h("i", { class: `series-${index}` }), name)),
  );
}

/**
 * @param {Plot} data
 * @returns {[number, number]} A range that holds zero, so that lengths can be compared.
 */
function range({ series }) {
  const values = series.flatMap(({ values }) => values).filter(Number.isFinite);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  return [low, high > low ? high : 1];
}

/**
 * @param {Plot} data
 * @returns {Child}
 */
function bars(data) {
  const [low, high] = range(data);
  const row = (/** @type {string} */ label, /** @type {number} */ point) =>
    data.series.map(({ name, cells, values }, index) => {
      const [bar, value] = [
        h("i", { class: values[point] < 0 && data.series.length === 1 ? "falling" : `series-${index}` }),
        values[point] || 0,
      ];
      bar.style.marginLeft = `${(100 * (Math.min(value, 0) - low)) / (high - low)}%`;
      bar.style.width = `${(100 * Math.abs(value)) / (high - low)}%`;
      return [
        h("span", { title: label }, index === 0 && label),
        h("div", {}, bar),
        h("b", {}, spelt(cells[point], name)),
      ];
    });
  return h("div", { class: "bars" }, data.labels.map(row));
}

/**
 * @param {Plot} data
 * @returns {Child}
 */
function line(data) {
  const [low, most] = range(data);
  const magnitude = 10 ** Math.floor(Math.log10((most - low) / 4));
  const step = magnitude * ([1, 2, 2.5, 5].find((factor) => 4 * factor * magnitude >= most - low) ?? 10);
  const [bottom, top, count] = [Math.floor(low / step), Math.ceil(most / step), data.labels.length];
  const isTime = data.labels.every((label) => /^\d{4}/.test(label));
  const order = data.labels
    .map((_, point) => point)
    .sort((a, b) => (isTime ? data.labels[a].localeCompare(data.labels[b]) : 0));
  const x = (/** @type {number} */ place) => `${2 + (96 * place) / (count - 1)}%`;
  const y = (/** @type {number} */ value) => `${(100 * (top - value / step)) / (top - bottom)}%`;
  const compact = new Intl.NumberFormat(document.documentElement.lang, {
    notation: "compact",
    maximumSignificantDigits: 3,
  });
  const grid = Array.from({ length: top - bottom + 1 }, (_, index) => (bottom + index) * step).map((value) => [
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: y(value), y2: y(value) }),
    svg("text", { x: -6, y: y(value), dy: 4, "text-anchor": "end" }, compact.format(value)),
  ]);
  const ticks = [0, Math.floor((count - 1) / 2), count - 1].map((place, index) =>
    svg(
      "text",
      { x: x(place), y: "100%", dy: 18, "text-anchor": ["start", "middle", "end"][index] },
      (index !== 1 || place > 0) && data.labels[order[place]].slice(0, 16),
    ),
  );
  const strokes = data.series.map(({ name, cells, values }, index) => {
    const mark = (/** @type {number} */ point, /** @type {number} */ place) =>
      Number.isFinite(values[point]) && [
        Number.isFinite(values[order[place - 1]]) &&
          svg("line", { x1: x(place - 1), y1: y(values[order[place - 1]]), x2: x(place), y2: y(values[point]) }),
        svg(
          "circle",
          { cx: x(place), cy: y(values[point]), r: count > 40 ? 1 : 3 },
          svg("title", {}, `${data.labels[point]}: ${spelt(cells[point], name)}`),
        ),
      ];
    return svg("g", { class: `series-${index}` }, order.map(mark));
  });
  return h("div", { class: "line" }, svg("svg", { role: "img", "aria-label": t("line") }, grid, ticks, strokes));
}

/**
 * @param {Plot} data
 * @returns {Child}
 */
function pie({ labels, series: [{ name, cells, values }] }) {
  const shares = values.map(
    (value) => (100 * (value || 0)) / (values.reduce((sum, part) => sum + (part || 0), 0) || 1),
  );
  const slice = (/** @type {number} */ share, /** @type {number} */ index) => {
    const before = shares.slice(0, index).reduce((sum, part) => sum + part, 0);
    return svg("circle", {
      class: `series-${index}`,
      r: 16,
      pathLength: 100,
      "stroke-dasharray": `${share} 100`,
      "stroke-dashoffset": -before,
    });
  };
  const names = labels.map((label, index) => `${label}: ${spelt(cells[index], name)} (${shares[index].toFixed(1)}%)`);
  return h(
    "div",
    { class: "pie" },
    svg("svg", { viewBox: "-21 -21 42 42", role: "img", "aria-label": t("pie") }, shares.map(slice)),
    legend(names),
  );
}

/**
 * @param {Result} result
 * @param {Exclude<Display, "table">} display
 * @returns {HTMLElement}
 */
export function chart(result, display) {
  if (display === "number") {
    const figure = (/** @type {Cell} */ value, /** @type {number} */ column) => {
      const { name } = result.columns[column];
      return h(
        "div",
        {},
        h("b", {}, isNumeric(result, column) ? shown(value, result.columns[column]) : String(value)),
        h("span", {}, name),
      );
    };
    return h("figure", { class: "figures" }, result.rows[0].map(figure));
  }
  const data = plot({ ...result, rows: result.rows.slice(0, MOST[display]) });
  const caption =
    result.rows.length > MOST[display] &&
    h("figcaption", {}, t("The chart shows the first {} of {} rows.", MOST[display], result.rows.length));
  return h(
    "figure",
    {},
    { bar: bars, line, pie }[display](data),
    display !== "pie" && data.series.length > 1 && legend(data.series.map(({ name }) => name)),
    caption,
  );
}
