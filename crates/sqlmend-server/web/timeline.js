// Reads a result's labels as times, so that a chart can put them in order and show the gaps between them.

import { isNumeric, namesIdentifier } from "./numbers.js";

/**
 * @typedef {object} Timeline
 * @property {(number | null)[]} places For each row. Null, where it has no time.
 * @property {string[]} labels For each row.
 * @property {number | null} step How far apart neighbouring periods are. Null, if the times are not periods.
 */

const DAY = 86_400_000;
const HOUR = 3_600_000;

/** @type {[string, number, number][]} The parts of time that a number can be: their names, and their least and most. */
const PARTS = [
  ["year|yr|fy|年份?|年度", 1000, 2999],
  ["quarter|qtr|季度", 1, 4],
  ["month|mon|月份?", 1, 12],
  ["week|day|hour|dow|weekday|周|日|小时", 0, 366],
  ["month|yearmonth|yyyymm|ym|period|date|day|月份?|日期", 190001, 29991231],
];

/**
 * @param {string} name Such as `order_month`, `week_no` or `EXTRACT(year FROM paid)`, but not `same_day_orders`.
 * @param {string} words
 * @returns {boolean}
 */
function isCalled(name, words) {
  const ending = `(^|[_\\s]|\\p{Script=Han})(${words})([_\\s]?(no|num|number|of[_\\s]\\w+))?$`;
  return new RegExp(`${ending}|^(extract\\s*\\(\\s*)?(${words})(\\s*\\(|\\s+from\\b)`, "iu").test(name);
}

/**
 * @param {Result} result
 * @param {number} column
 * @returns {number} Its place in `PARTS`, or -1 if it is no part of time.
 */
export function partOfTime({ columns, rows }, column) {
  const { name, unit } = columns[column];
  if (unit || /(^|[_\s])(per|last|this|prev|previous)[_\s]|每/i.test(name)) return -1;
  const values = rows.map((row) => row[column]).filter((value) => value !== null);
  const fits = (/** @type {number} */ least, /** @type {number} */ most) =>
    values.every((value) => Number.isInteger(Number(value)) && Number(value) >= least && Number(value) <= most);
  const named = PARTS.findIndex(([words, least, most]) => isCalled(name, words) && fits(least, most));
  // With no name to go by, only years that follow each other closely are taken for years.
  const kinds = new Set(values.map(Number));
  const areClose = kinds.size > 1 && [...kinds].filter((year) => !kinds.has(year + 1)).length <= kinds.size / 2;
  if (named < 0 && column === 0 && fits(1950, 2100) && areClose && !namesIdentifier(name)) return 0;
  return named;
}

/**
 * @param {string[]} texts
 * @param {RegExp} pattern
 * @returns {number[][] | null} The numbers that it finds in each text, if it finds them in all.
 */
function numbersIn(texts, pattern) {
  const found = texts.map((text) => pattern.exec(text));
  if (found.includes(null)) return null;
  return found.map((match) => (match ?? []).slice(1).map((part) => Number(part ?? 0)));
}

/**
 * @param {string[]} texts
 * @param {string | null | undefined} grain The request's, if the answer has one.
 * @returns {{ places: number[], step: number | null } | null}
 */
function placesOf(texts, grain) {
  const years = numbersIn(texts, /^([12]\d{3})年?$/);
  if (years) return { places: years.map(([year]) => year), step: 1 };
  const quarters = numbersIn(texts, /^(\d{4})[-\s]?Q([1-4])$/i);
  if (quarters) return { places: quarters.map(([year, quarter]) => year * 4 + quarter), step: 1 };
  const months = numbersIn(texts, /^([12]\d{3})(?:[-/年]|(?=\d\d$))(0?[1-9]|1[0-2])月?$/);
  if (months) return { places: months.map(([year, month]) => year * 12 + month), step: 1 };
  const weeks = numbersIn(texts, /^(\d{4})-W?(\d\d)$/);
  // Years have 52 weeks or 53, and systems number them differently, so no gap is claimed.
  if (weeks) return { places: weeks.map(([year, week]) => year * 53 + week), step: null };
  const moments = numbersIn(
    texts,
    /^([12]\d{3})[-/]?(0[1-9]|1[0-2])[-/]?([0-3]\d)(?:[ T](\d\d)(?::(\d\d))?(?::(\d\d(?:\.\d+)?))?.*)?$/,
  );
  if (!moments) return null;
  const instants = moments.map(
    ([year, month, day, hour, minute, second]) => Date.UTC(year, month - 1, day, hour, minute) + 1000 * second,
  );
  if (instants.some((instant) => instant % DAY !== 0))
    return { places: instants, step: instants.every((instant) => instant % HOUR === 0) ? HOUR : null };
  const isEvery = (/** @type {number[]} */ places, /** @type {number} */ step) =>
    new Set(places).size > 2 && places.every((place) => (place - places[0]) % step === 0);
  const areMonthStarts = instants.every((instant) => new Date(instant).getUTCDate() === 1);
  const areMonthEnds = instants.every((instant) => new Date(instant + DAY).getUTCDate() === 1);
  if ((areMonthStarts || areMonthEnds) && grain !== "day" && grain !== "week") {
    const places = moments.map(([year, month]) => year * 12 + month);
    if (grain) return { places, step: { year: 12, quarter: 3 }[grain] ?? 1 };
    const areJanuaries = moments.every(([, month]) => month === 1);
    return { places, step: areJanuaries || isEvery(places, 12) ? 12 : isEvery(places, 3) ? 3 : 1 };
  }
  const isWeekly = grain ? grain === "week" : isEvery(instants, 7 * DAY);
  return { places: instants, step: isWeekly ? 7 * DAY : DAY };
}

/**
 * @param {Result} result
 * @param {number[]} keys The columns that name the rows.
 * @returns {(Timeline & { columns: number[] }) | null}
 */
export function timeline(result, keys) {
  const withPart = (/** @type {number} */ part) => keys.find((key) => partOfTime(result, key) === part);
  const year = withPart(0);
  const month = withPart(2);
  const quarter = withPart(1);
  const within = month ?? quarter;
  const candidates = keys.filter((key) => !namesIdentifier(result.columns[key].name)).map((key) => [key]);
  if (year !== undefined && within !== undefined) candidates.unshift([year, within]);
  for (const columns of candidates) {
    const labelOf = (/** @type {Cell[]} */ row) => {
      if (columns.some((column) => row[column] === null)) return "";
      if (columns.length === 1) return String(row[columns[0]]).replace(/[ T]00:00:00(\+00(:00)?|Z)?$/, "");
      const [first, second] = columns.map((column) => String(Number(row[column])));
      return month === undefined ? `${first}-Q${second}` : `${first}-${second.padStart(2, "0")}`;
    };
    const labels = result.rows.map(labelOf);
    const known = labels.filter(Boolean);
    const isOrdinal = columns.length === 1 && [1, 2, 3].includes(partOfTime(result, columns[0]));
    const order = [...new Set(known.map(Number))];
    // October to March is in order of time as it stands.
    const turns = order.filter((place, index) => place < order[index - 1]).length;
    if (isOrdinal && order.length > 2 && turns === 1 && order[order.length - 1] < order[0]) continue;
    const isNumber = columns.length === 1 && isNumeric(result, columns[0]);
    if (isNumber && partOfTime(result, columns[0]) < 0) continue;
    const read = isOrdinal ? { places: known.map(Number), step: 1 } : placesOf(known, result.request?.grain);
    if (!read || known.length === 0) continue;
    let next = 0;
    const areMonths = read.step !== null && read.step <= 12 && known.every((label) => /^\d{4}-\d\d-01$/.test(label));
    return {
      columns,
      labels: areMonths ? labels.map((label) => label.slice(0, 7)) : labels,
      step: read.step,
      places: labels.map((label) => (label ? read.places[next++] : null)),
    };
  }
  return null;
}
