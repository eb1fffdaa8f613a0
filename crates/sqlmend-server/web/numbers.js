// How a column's values are shown and compared. The rows themselves stay exact.

const DECIMAL = /^(-?\d+)(?:\.(\d+))?$/;
/** A column that needs more places than this is rounded. */
const MOST_EXACT_PLACES = 6;
const SIGNIFICANT_DIGITS = 4;

/**
 * @param {Result} result
 * @param {number} column
 * @returns {boolean}
 */
export function isNumeric({ columns, rows }, column) {
  const values = rows.map((row) => row[column]).filter((value) => value !== null);
  if (["integer", "decimal", "float"].includes(columns[column].type)) return true;
  return values.length > 0 && values.every((value) => typeof value === "number");
}

/**
 * @param {string} name A column's.
 * @returns {boolean}
 */
export function namesIdentifier(name) {
  return /(^|_|\s)(id|code|key|no|zip)$|编号|代码/i.test(name) || /[a-z]I[dD]$/.test(name);
}

/**
 * The places that a value has, apart from the noise of binary arithmetic.
 * @param {Cell} value
 * @returns {number}
 */
function placesOf(value) {
  const written = DECIMAL.exec(String(value));
  const writtenPlaces = written?.[2]?.length ?? 0;
  if (written && writtenPlaces <= MOST_EXACT_PLACES) return writtenPlaces;
  const number = Number(value);
  const noise = Math.min(Math.abs(number) * 1e-11, 1e-4);
  for (let places = 0; places <= MOST_EXACT_PLACES; places++) {
    if (Math.abs(number - Number(number.toFixed(places))) <= noise) return places;
  }
  return Infinity;
}

/**
 * @param {Cell[]} values
 * @returns {number} One number of places that suits them all, and shows none as zero that is not.
 */
function sharedPlaces(values) {
  let places = 0;
  let smallest = Infinity;
  for (const value of values) {
    places = Math.max(places, placesOf(value));
    if (Number(value) !== 0) smallest = Math.min(smallest, Math.abs(Number(value)));
  }
  if (places <= MOST_EXACT_PLACES) return places;
  return Math.max(2, SIGNIFICANT_DIGITS - 1 - Math.floor(Math.log10(smallest)));
}

/**
 * @param {Result} result
 * @param {number} column
 * @returns {(value: Cell) => string}
 */
export function formatter(result, column) {
  const plain = (/** @type {Cell} */ value) => String(value ?? "NULL");
  if (!isNumeric(result, column)) return plain;
  const { name, unit, decimals } = result.columns[column];
  const isNumber = (/** @type {Cell} */ value) => value !== null && value !== "" && Number.isFinite(Number(value));
  const values = result.rows.map((row) => row[column]).filter(isNumber);
  const isPercent = unit === "percent";
  const places = Math.min(decimals ?? (isPercent ? 1 : sharedPlaces(values)), 100);
  const areYears = values.every((value) => /^(19|20)\d\d(\d\d){0,2}$/.test(String(value)));
  const isLabel = namesIdentifier(name) || (areYears && /year|yr|month|date|day|period|年|月|日/i.test(name));
  const format = new Intl.NumberFormat("en", {
    style: isPercent ? "percent" : "decimal",
    minimumFractionDigits: places,
    maximumFractionDigits: places,
    useGrouping: !isLabel,
  });
  // It takes a decimal's text as it is, with no digit lost.
  return (value) => (isNumber(value) ? format.format(/** @type {number} */ (value)) : plain(value));
}

/**
 * @param {ResultColumn} column
 * @returns {string}
 */
export function heading({ name, unit }) {
  return unit && unit !== "percent" ? `${name} (${unit})` : name;
}

/**
 * @param {Cell} a
 * @param {Cell} b
 * @returns {number}
 */
export function compareNumbers(a, b) {
  const x = DECIMAL.exec(String(a));
  const y = DECIMAL.exec(String(b));
  if (!x || !y) return Number(a) - Number(b);
  const places = Math.max(x[2]?.length ?? 0, y[2]?.length ?? 0);
  const scaled = (/** @type {RegExpExecArray} */ [, whole, fraction = ""]) =>
    BigInt(whole + fraction.padEnd(places, "0"));
  return Math.sign(Number(scaled(x) - scaled(y)));
}
