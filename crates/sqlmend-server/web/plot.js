// What a chart of a result shows: its points, its series, and what it leaves out.

import { formatter, heading, isNumeric, namesIdentifier } from "./numbers.js";
import { partOfTime, timeline } from "./timeline.js";
import { t } from "./words.js";

/** There are this many colours. */
export const MOST_SERIES = 8;
/** Measures that differ by more than this factor cannot be read on one axis. */
const MOST_SPREAD = 50;

/** @typedef {{ row: number, value: number, text: string }} Datum */
/** @typedef {{ name: string, data: (Datum | undefined)[] }} Series One datum for each point. */
/**
 * @typedef {object} Plot
 * @property {{ label: string, place: number }[]} points
 * @property {Series[]} series
 * @property {boolean} isTime
 * @property {number | null} step Points that are further apart have a gap between them.
 * @property {boolean} isPercent
 * @property {string} measure What the axis of values counts.
 * @property {number[]} measures Every column that could be drawn.
 * @property {boolean} omitsMeasures
 * @property {string[]} omissions
 */

/**
 * @param {Result} result
 * @returns {number[]} The columns that name the rows.
 */
function keysOf(result) {
  const all = [...result.columns.keys()];
  const { request } = result;
  if (request) return all.slice(0, (request.by?.length ?? 0) + (request.grain ? 1 : 0));
  const isLast = (/** @type {number} */ column) => column === all.length - 1;
  const keys = all.filter(
    (column) =>
      !isNumeric(result, column) ||
      namesIdentifier(result.columns[column].name) ||
      partOfTime(result, column) === 0 ||
      (!isLast(column) && partOfTime(result, column) > 0),
  );
  return keys.length > 0 || result.rows.length === 1 ? keys : [0];
}

/**
 * @param {Result} result
 * @param {number[]} columns
 * @returns {string[]} For each row.
 */
function labelsOf(result, columns) {
  const joined = (/** @type {number[]} */ some) =>
    result.rows.map((row) => some.map((column) => String(row[column] ?? "NULL")).join(" · "));
  const named = columns.filter((column) => !namesIdentifier(result.columns[column].name));
  const full = joined(columns);
  const short = joined(named);
  return named.length > 0 && new Set(short).size === new Set(full).size ? short : full;
}

/**
 * @param {Result} result
 * @param {number[]} measures
 * @param {number} first
 * @returns {number[]} Those that can share an axis with the first.
 */
function comparable(result, measures, first) {
  const size = (/** @type {number} */ column) =>
    result.rows.reduce((most, row) => Math.max(most, Math.abs(Number(row[column])) || 0), 0);
  const isAlike = (/** @type {number} */ column) => {
    const ratio = size(column) / size(first);
    const hasSameUnit = (result.columns[column].unit ?? "") === (result.columns[first].unit ?? "");
    return hasSameUnit && !(ratio > MOST_SPREAD) && !(ratio > 0 && ratio < 1 / MOST_SPREAD);
  };
  return measures.filter(isAlike).slice(0, MOST_SERIES);
}

/**
 * Decides which point and which series each row belongs to.
 * @param {Result} result
 * @param {number[]} keys
 * @returns {{ labels: string[], places: (number | null)[], groups: string[] | null, isTime: boolean, step: number | null }}
 */
function arranged(result, keys) {
  const count = result.rows.length;
  const isUnique = (/** @type {unknown[]} */ first, /** @type {string[] | null} */ second) =>
    new Set(first.map((value, row) => JSON.stringify([value ?? `none ${row}`, second?.[row]]))).size === count;
  const times = timeline(result, keys);
  if (times) {
    const others = keys.filter((key) => !times.columns.includes(key));
    let groups = others.length > 0 ? labelsOf(result, others) : null;
    // A date beside each name, such as each customer's first order, is no series.
    const isAttribute = groups !== null && new Set(groups).size === count && new Set(times.places).size > 1;
    if (groups && new Set(groups).size === 1) groups = null;
    if (!isAttribute && isUnique(times.places, groups)) return { ...times, groups, isTime: true };
  }
  if (keys.length > 1) {
    const labels = labelsOf(result, keys.slice(0, -1));
    const groups = labelsOf(result, keys.slice(-1));
    const isCrossed = new Set(labels).size < count && new Set(groups).size < count;
    if (isCrossed && isUnique(labels, groups)) {
      const order = new Map([...new Set(labels)].map((label, place) => [label, place]));
      return { labels, places: labels.map((label) => order.get(label) ?? 0), groups, isTime: false, step: 1 };
    }
  }
  return { labels: labelsOf(result, keys), places: [...result.rows.keys()], groups: null, isTime: false, step: 1 };
}

/**
 * @param {Series[]} series
 * @returns {Series[]} The largest, in the order that they had.
 */
function largest(series) {
  const sizes = new Map(
    series.map((one) => [one, one.data.reduce((sum, datum) => sum + Math.abs(datum?.value ?? 0), 0)]),
  );
  const kept = series.toSorted((a, b) => (sizes.get(b) ?? 0) - (sizes.get(a) ?? 0)).slice(0, MOST_SERIES);
  return series.filter((one) => kept.includes(one));
}

/**
 * @param {Result} result
 * @param {{ measure?: number, isPlain?: boolean, isSingle?: boolean }} choices
 *   A plain plot has a point for each row, in their order. A single one has one measure.
 * @returns {Plot | null}
 */
export function plot(result, { measure, isPlain, isSingle } = {}) {
  const keys = isPlain ? [0] : keysOf(result);
  const measures = [...result.columns.keys()].filter((column) => !keys.includes(column) && isNumeric(result, column));
  if (measures.length === 0 || result.rows.length === 0) return null;
  const first = measure ?? measures[0];
  const { labels, places, groups, isTime, step } = isPlain
    ? { labels: labelsOf(result, keys), places: [...result.rows.keys()], groups: null, isTime: false, step: 1 }
    : arranged(result, keys);
  const labelAt = new Map(places.map((place, row) => [place, labels[row]]));
  const sorted = [...labelAt.keys()].filter((place) => place !== null).sort((a, b) => a - b);
  const points = sorted.map((place) => ({ label: labelAt.get(place) ?? "", place }));
  const pointAt = new Map(sorted.map((place, point) => [place, point]));
  const drawn = groups || isSingle ? [first] : comparable(result, measures, first);

  /** @type {Map<string | number, Series>} */
  const found = new Map();
  for (const column of drawn) {
    const format = formatter(result, column);
    for (const [row, cells] of result.rows.entries()) {
      const identity = groups?.[row] ?? column;
      const series = found.get(identity) ?? { name: groups?.[row] ?? result.columns[column].name, data: [] };
      found.set(identity, series);
      const point = pointAt.get(places[row] ?? NaN);
      const value = cells[column] === null ? NaN : Number(cells[column]);
      if (point !== undefined && Number.isFinite(value))
        series.data[point] = { row, value, text: format(cells[column]) };
    }
  }

  const series = [...found.values()];
  // By name, so that a region has the same colour in every chart that has the same regions.
  if (groups)
    series.sort(
      (a, b) =>
        Number(a.name === "NULL") - Number(b.name === "NULL") || a.name.localeCompare(b.name, "en", { numeric: true }),
    );
  const omissions = [];
  const undrawn = measures.filter((column) => !drawn.includes(column)).map((column) => result.columns[column].name);
  const timeless = places.filter((place) => place === null).length;
  const missing = step ? Math.round((sorted[sorted.length - 1] - sorted[0]) / step) + 1 - sorted.length : 0;
  if (result.truncated) omissions.push(t("The chart has only the first {} rows.", result.rows.length));
  if (found.size > MOST_SERIES)
    omissions.push(t("The chart has the largest {} of {} series.", MOST_SERIES, found.size));
  if (undrawn.length > 0) omissions.push(t("Not drawn: {}.", undrawn.join(", ")));
  if (timeless > 0) omissions.push(t("Rows with no date, which are not drawn: {}.", timeless));
  if (missing > 0) omissions.push(t("Periods with no rows: {}.", missing));
  const { unit } = result.columns[first];
  const sharedUnit = unit && unit !== "percent" ? unit : "";
  return {
    points,
    series: largest(series),
    isTime,
    step,
    isPercent: unit === "percent",
    measure: drawn.length === 1 ? heading(result.columns[first]) : sharedUnit,
    measures,
    omitsMeasures: undrawn.length > 0,
    omissions,
  };
}

/**
 * An axis of round numbers that holds zero, so that lengths can be compared. The HTML report makes the same one.
 * @param {Plot} data
 * @returns {{ ticks: { value: number, text: string }[], share: (value: number) => number }}
 */
export function axisOf({ series, isPercent }) {
  let low = 0;
  let high = 0;
  for (const datum of series.flatMap(({ data }) => data)) {
    low = Math.min(low, datum?.value ?? 0);
    high = Math.max(high, datum?.value ?? 0);
  }
  const extent = high > low ? high - low : 1;
  const magnitude = 10 ** Math.floor(Math.log10(extent / 4));
  const step = magnitude * ([1, 2, 2.5, 5].find((factor) => 4 * factor * magnitude >= extent) ?? 10);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step), first + 1);
  const format = new Intl.NumberFormat(document.documentElement.lang, {
    style: isPercent ? "percent" : "decimal",
    notation: "compact",
    maximumSignificantDigits: 4,
  });
  const ticks = [];
  for (let count = first; count <= last; count++)
    ticks.push({ value: count * step, text: format.format(count * step || 0) });
  return { ticks, share: (value) => (value / step - first) / (last - first) };
}
