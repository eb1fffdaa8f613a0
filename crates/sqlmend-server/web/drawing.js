// Draws a plot as bars, lines or a pie, at a size in pixels.

import { svg } from "./dom.js";
import { axisOf } from "./plot.js";

/** @typedef {import("./plot.js").Plot} Plot */
/** @typedef {{ element: SVGElement, row: number, text: string }} Mark One value that can be pointed at. */
/** @typedef {{ parts: Child, height: number, marks: Mark[] }} Drawing */

const BAR = 17;
const GAP = 7;
const AXIS = 22;
const ruler = document.createElement("canvas").getContext("2d");

/**
 * @param {string} text
 * @returns {number}
 */
function widthOf(text) {
  if (!ruler) return 7 * text.length;
  ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

/**
 * @param {string[]} texts
 * @returns {number}
 */
function widest(texts) {
  const longest = texts.toSorted((a, b) => b.length - a.length).slice(0, 30);
  return Math.ceil(Math.max(0, ...longest.map(widthOf)));
}

/**
 * @param {string} text
 * @param {number} room
 * @returns {string}
 */
function fitted(text, room) {
  const letters = [...text.slice(0, 120)];
  if (text.length <= 120 && widthOf(text) <= room) return text;
  while (letters.length > 1 && widthOf(`${letters.join("")}…`) > room) letters.pop();
  return `${letters.join("")}…`;
}

/**
 * @param {Plot} data
 * @param {number} point
 * @param {import("./plot.js").Series} series
 * @returns {string}
 */
function readout(data, point, series) {
  return `${data.points[point].label} · ${series.name}: ${series.data[point]?.text}`;
}

/**
 * Bars lie side by side and are never stacked, since not every measure adds up.
 * @param {Plot} data
 * @param {number} width
 * @param {number} height They grow a little to fill it, and go beyond it if they are many.
 * @returns {Drawing}
 */
export function bars(data, width, height) {
  const { ticks, share } = axisOf(data);
  const texts = data.series.flatMap((series) => series.data.flatMap((datum) => datum?.text ?? []));
  const left = Math.min(widest(data.points.map(({ label }) => label)), 0.35 * width) + 10;
  const right = width - Math.max(widest(texts), 20) - 12;
  const x = (/** @type {number} */ value) => left + (right - left) * share(value);
  const room = (height - AXIS - GAP * data.points.length) / (data.points.length * data.series.length);
  const thickness = Math.max(BAR, Math.min(2 * BAR, room));
  const band = thickness * data.series.length + GAP;
  const bottom = AXIS + band * data.points.length;
  const hasRoomForAll = (right - left) / ticks.length > widest(ticks.map(({ text }) => text));
  /** @type {Mark[]} */
  const marks = [];
  /** @type {Child[]} */
  const parts = ticks.map(({ value, text }, index) => [
    svg("line", { class: value === 0 ? "zero" : "grid", x1: x(value), x2: x(value), y1: AXIS - 4, y2: bottom }),
    (hasRoomForAll || index % 2 === 0) &&
      svg("text", { class: "tick", x: x(value), y: 12, "text-anchor": "middle" }, text),
  ]);
  for (const [point, { label }] of data.points.entries()) {
    const top = AXIS + band * point;
    const middle = top + (band - GAP) / 2 + 4;
    parts.push(svg("text", { class: "label", x: left - 8, y: middle, "text-anchor": "end" }, fitted(label, left - 9)));
    for (const [index, series] of data.series.entries()) {
      const datum = series.data[point];
      const y = top + thickness * index;
      parts.push(
        svg(
          "text",
          { class: "value", x: width - 2, y: y + thickness / 2 + 4, "text-anchor": "end" },
          datum?.text ?? "–",
        ),
      );
      if (!datum) continue;
      const isFalling = datum.value < 0 && data.series.length === 1;
      const element = svg("rect", {
        class: `bar ${isFalling ? "falling" : `series-${index}`}`,
        x: x(Math.min(datum.value, 0)),
        y,
        width: Math.max(Math.abs(x(datum.value) - x(0)), datum.value === 0 ? 0 : 1),
        height: thickness - 1,
        rx: 2,
      });
      parts.push(element);
      marks.push({ element, row: datum.row, text: readout(data, point, series) });
    }
  }
  return { parts, height: bottom, marks };
}

/**
 * A line is broken wherever a period has no value.
 * @param {Plot} data
 * @param {number} width
 * @param {number} height
 * @returns {Drawing}
 */
export function lines(data, width, height) {
  const { ticks, share } = axisOf(data);
  const { points, step } = data;
  const left = widest(ticks.map(({ text }) => text)) + 10;
  const span = points[points.length - 1].place - points[0].place || 1;
  const x = (/** @type {number} */ point) =>
    left + 8 + ((width - left - 18) * (points[point].place - points[0].place)) / span;
  const y = (/** @type {number} */ value) => 10 + (height - AXIS - 12) * (1 - share(value));
  /** @type {Mark[]} */
  const marks = [];
  /** @type {Child[]} */
  const parts = ticks.map(({ value, text }) => [
    svg("line", { class: value === 0 ? "zero" : "grid", x1: left, x2: width, y1: y(value), y2: y(value) }),
    svg("text", { class: "tick", x: left - 6, y: y(value) + 4, "text-anchor": "end" }, text),
  ]);
  let takenUpTo = -Infinity;
  for (const [point, { label }] of points.entries()) {
    if (x(point) < takenUpTo) continue;
    const text = fitted(label, 130);
    const size = widthOf(text);
    const start = Math.max(0, Math.min(x(point) - size / 2, width - size));
    if (start < takenUpTo) continue;
    takenUpTo = start + size + 14;
    parts.push(
      svg("line", { class: "zero", x1: x(point), x2: x(point), y1: height - AXIS - 2, y2: height - AXIS + 3 }),
    );
    parts.push(svg("text", { class: "label", x: start, y: height - 5 }, text));
  }
  for (const [index, series] of data.series.entries()) {
    let path = "";
    for (const point of points.keys()) {
      const datum = series.data[point];
      if (!datum) continue;
      const follows =
        series.data[point - 1] && (step === null || points[point].place - points[point - 1].place <= step);
      path += `${follows ? "L" : "M"}${x(point).toFixed(1)} ${y(datum.value).toFixed(1)}`;
    }
    parts.push(svg("path", { class: `stroke series-${index}`, d: path }));
  }
  for (const point of points.keys()) {
    for (const [index, series] of data.series.entries()) {
      const datum = series.data[point];
      if (!datum) continue;
      const element = svg("circle", {
        class: `dot series-${index}`,
        cx: x(point),
        cy: y(datum.value),
        r: points.length > 60 ? 1.5 : 3,
      });
      parts.push(element);
      marks.push({ element, row: datum.row, text: readout(data, point, series) });
    }
  }
  return { parts, height, marks };
}

/**
 * @param {Plot} data
 * @returns {number[]} Each point's share of the first series, in hundredths.
 */
export function sharesOf({ points, series: [{ data }] }) {
  const total = data.reduce((sum, datum) => sum + (datum?.value ?? 0), 0) || 1;
  return points.map((_, point) => (100 * (data[point]?.value ?? 0)) / total);
}

/**
 * @param {Plot} data
 * @param {number} width
 * @param {number} height
 * @returns {Drawing}
 */
export function pie(data, width, height) {
  const size = Math.min(width, height);
  /** @type {Mark[]} */
  const marks = [];
  let before = 0;
  for (const [point, share] of sharesOf(data).entries()) {
    const datum = data.series[0].data[point];
    if (!datum) continue;
    const element = svg("circle", {
      class: `slice series-${point}`,
      transform: `translate(${width / 2} ${size / 2}) rotate(-90)`,
      r: 0.37 * size,
      pathLength: 100,
      "stroke-width": 0.22 * size,
      "stroke-dasharray": `${share} 100`,
      "stroke-dashoffset": -before,
    });
    before += share;
    marks.push({ element, row: datum.row, text: `${readout(data, point, data.series[0])} (${share.toFixed(1)}%)` });
  }
  return { parts: marks.map(({ element }) => element), height: size, marks };
}
