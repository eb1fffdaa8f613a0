// A chart on the page: chosen from a result's shape, and read with the pointer or the keyboard.

import { pasteable } from "./copying.js";
import { button, fill, h, redraw, select, svg } from "./dom.js";
import { bars, lines, pie, sharesOf } from "./drawing.js";
import { saveImage } from "./image.js";
import { formatter, heading, isNumeric } from "./numbers.js";
import { MOST_SERIES, plot } from "./plot.js";
import { t } from "./words.js";

const MOST_FIGURES = 4;

/**
 * @typedef {object} ChartUses
 * @property {string} [title] For the image.
 * @property {string[]} [remarks] What the image must say beside it, such as its basis and warnings.
 * @property {number} [height] In pixels. Without it, the chart takes what suits it.
 * @property {boolean} [isPlain] One bar for each row, in their order.
 * @property {(row: number) => unknown} [pick]
 */

/**
 * A share of a sum of averages means nothing.
 * @param {Result} result
 * @param {number} column
 * @returns {boolean}
 */
function addsUp({ columns, sql }, column) {
  const isNamedOtherwise = /(^|[^a-z])(avg|average|mean|median|rate|ratio|per|price|min|max|aov)($|[^a-z])|均|率|单价/i;
  return !isNamedOtherwise.test(columns[column].name) && !/\bavg\s*\(|\(\s*distinct\b|\bnullif\s*\(/i.test(sql ?? "");
}

/**
 * The displays that suit a result, the best first.
 * @param {Result} result
 * @returns {Display[]}
 */
export function displays(result) {
  const data = plot(result);
  if (!data || data.points.length === 0) return ["table"];
  if (result.rows.length === 1) return result.columns.length <= MOST_FIGURES ? ["number", "table"] : ["table"];
  const [first] = data.series;
  const isWhole =
    !result.truncated &&
    result.rows.length === data.points.length &&
    !data.isPercent &&
    addsUp(result, data.measures[0]);
  const hasParts =
    isWhole && data.points.length <= MOST_SERIES && first.data.every((datum) => !datum || datum.value >= 0);
  /** @type {Display[]} */
  const offered = data.isTime && data.points.length > 1 ? ["line", "bar"] : ["bar", "line"];
  if (hasParts) offered.push("pie");
  return [...offered, "table"];
}

/**
 * @param {Result} result
 * @param {ChartUses} uses
 * @returns {HTMLElement}
 */
function figures(result, { height }) {
  const figure = (/** @type {Cell} */ value, /** @type {number} */ column) => {
    const isNumber = isNumeric(result, column);
    const attributes = { class: isNumber && "number", title: String(value), "data-exact": pasteable(value, isNumber) };
    return h(
      "div",
      {},
      h("b", attributes, formatter(result, column)(value)),
      h("span", {}, heading(result.columns[column])),
    );
  };
  const shown = h("figure", { class: "figures" }, result.rows[0].map(figure));
  if (height) shown.style.minHeight = `${height - 130}px`;
  return shown;
}

/**
 * The drawing itself, redrawn whenever its width changes.
 * @param {import("./plot.js").Plot} data
 * @param {"bar" | "line" | "pie"} display
 * @param {ChartUses} uses
 * @param {HTMLElement} readout
 * @returns {HTMLElement}
 */
function canvasOf(data, display, { height, pick }, readout) {
  const label = `${t(display)}. ${t(pick ? "The arrow keys read each value, and Enter shows its rows." : "The arrow keys read each value.")}`;
  const canvas = h("div", {
    class: `canvas ${pick ? "pickable" : ""}`,
    tabindex: 0,
    role: "group",
    "aria-label": label,
  });
  canvas.style[height ? "height" : "maxHeight"] = `${height ?? 420}px`;
  /** @type {import("./drawing.js").Mark[]} */
  let marks = [];
  let current = -1;
  let drawnWidth = 0;
  const pointAt = (/** @type {number} */ index) => {
    marks[current]?.element.classList.remove("current");
    current = index;
    marks[current]?.element.classList.add("current");
    fill(readout, marks[current]?.text ?? data.measure);
  };
  new ResizeObserver(() => {
    const width = canvas.clientWidth;
    if (width === 0 || width === drawnWidth) return;
    drawnWidth = width;
    const drawing = { bar: bars, line: lines, pie }[display](
      data,
      width,
      height ?? { bar: 0, line: 230, pie: 180 }[display],
    );
    marks = drawing.marks;
    fill(canvas, svg("svg", { width, height: drawing.height, "aria-hidden": "true" }, drawing.parts));
  }).observe(canvas);
  const markUnder = (/** @type {Event} */ event) => marks.findIndex(({ element }) => element === event.target);
  canvas.addEventListener("pointerover", (event) => pointAt(markUnder(event)));
  canvas.addEventListener("click", (event) => markUnder(event) >= 0 && pick?.(marks[markUnder(event)].row));
  canvas.addEventListener("keydown", (event) => {
    const moves = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, Home: -Infinity, End: Infinity };
    const move = moves[/** @type {keyof typeof moves} */ (event.key)];
    if (event.key === "Escape") pointAt(-1);
    if (!move && event.key !== "Enter") return;
    event.preventDefault();
    if (move) pointAt(Math.max(0, Math.min(marks.length - 1, current + move)));
    else if (marks[current]) pick?.(marks[current].row);
    marks[current]?.element.scrollIntoView({ block: "nearest" });
  });
  return canvas;
}

/**
 * @param {Result} result
 * @param {Exclude<Display, "table">} display
 * @param {ChartUses} uses
 * @returns {HTMLElement}
 */
export function chart(result, display, uses = {}) {
  if (display === "number") return figures(result, uses);
  const figure = h("figure", { class: "chart" });
  const draw = (/** @type {number | undefined} */ measure) => {
    const data = plot(result, { measure, isPlain: uses.isPlain, isSingle: display === "pie" });
    if (!data || data.points.length === 0) return;
    const readout = h("output", { class: "grow" }, data.measure);
    const canvas = canvasOf(data, display, uses, readout);
    let keys = data.series.length > 1 ? data.series.map(({ name }) => name) : [];
    if (display === "pie")
      keys = sharesOf(data).map(
        (share, point) =>
          `${data.points[point].label}: ${data.series[0].data[point]?.text ?? "NULL"} (${share.toFixed(1)}%)`,
      );
    const legend = keys.map((name, index) => h("li", {}, h("i", { class: `series-${index}` }), name));
    const measures = data.measures.map((column) => [String(column), result.columns[column].name]);
    const save = () =>
      saveImage(figure, [uses.title ?? "", data.measure], [...data.omissions, ...(uses.remarks ?? [])]);
    redraw(
      figure,
      h(
        "div",
        { class: "row" },
        readout,
        data.omitsMeasures && select(t("Value"), measures, String(measure ?? ""), (column) => draw(Number(column))),
        button(t("Image"), save, { class: "quiet" }),
      ),
      canvas,
      legend.length > 0 && h("ul", { class: "legend" }, legend),
      data.omissions.length > 0 && h("figcaption", {}, data.omissions.join(" ")),
    );
  };
  draw(undefined);
  return figure;
}
