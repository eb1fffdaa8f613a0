// A metric request as chips that can be changed. No model is involved.

import { api, onSource } from "./api.js";
import { button, form, h, redraw, select } from "./dom.js";
import { t } from "./words.js";

const GRAINS = ["day", "week", "month", "quarter", "year"];
const PERIODS = [
  "yesterday",
  "last week",
  "last 30 days",
  "this month",
  "last month",
  "this quarter",
  "last quarter",
  "this year",
  "last year",
];
const DATES = "dates";

/** @type {Map<string, Promise<Metric[]>>} */
const metricsBySource = new Map();

/**
 * @param {string} source
 * @returns {Promise<Metric[]>}
 */
export function metricsOf(source) {
  const known = metricsBySource.get(source);
  if (known) return known;
  const loading = api(onSource("schema", { source })).then((/** @type {{ metrics: Metric[] }} */ { metrics }) =>
    metrics.filter(({ kind, sql }) => kind === "metric" && sql),
  );
  metricsBySource.set(source, loading);
  loading.catch(() => metricsBySource.delete(source));
  return loading;
}

/**
 * @param {string} day
 * @param {number} count
 * @returns {string}
 */
function daysAfter(day, count) {
  return new Date(Date.parse(day) + count * 86_400_000).toISOString().slice(0, 10);
}

/**
 * @param {Condition} condition
 * @returns {string}
 */
function conditionText({ field, op, value, term }) {
  return term ?? [field, op ?? "=", [value ?? []].flat().join(", ")].join(" ").trim();
}

/**
 * @param {MetricRequest} request
 * @returns {string}
 */
export function requestTitle({ metrics, by = [], grain, where = [], period, from, to }) {
  const splits = [...(grain ? [t(grain)] : []), ...by];
  const days = (from || to) && `${from ?? ""} – ${to ? daysAfter(to, -1) : ""}`.trim();
  const parts = [
    metrics.join(", "),
    splits.length > 0 && t("by {}", splits.join(", ")),
    ...where.map(conditionText),
    period ? t(period) : days,
  ];
  return parts.filter(Boolean).join(" · ");
}

/**
 * @param {MetricRequest} request
 * @param {Metric[]} metrics
 * @param {(changes: Partial<MetricRequest>) => void} change
 * @returns {Child}
 */
function choiceChips(request, metrics, change) {
  const { by = [], where = [], order = [], include = [] } = request;
  const chip = (/** @type {string} */ text, /** @type {Partial<MetricRequest>} */ without) =>
    button(`${text} ✕`, () => change(without), { "aria-label": `${t("Remove")} ${text}` });
  const drop = (/** @type {"metrics" | "by"} */ key, /** @type {string} */ name) => ({
    [key]: request[key]?.filter((other) => other !== name),
    order: order.filter((other) => other.replace(/^-/, "") !== name),
    where: key === "metrics" ? where.filter(({ field }) => field !== name) : where,
  });
  const adder = (/** @type {string} */ label, /** @type {"metrics" | "by"} */ key, /** @type {string[]} */ names) => {
    const chosen = request[key] ?? [];
    const unused = names.filter((name) => !chosen.includes(name)).map((name) => [name, name]);
    return (
      unused.length > 0 &&
      select(label, [["", `+ ${label}`], ...unused], "", (name) => change({ [key]: [...chosen, name] }))
    );
  };
  const chosen = metrics.filter(({ name }) => request.metrics.includes(name));
  const shared = chosen[0]?.dimensions.filter((name) => chosen.every(({ dimensions }) => dimensions.includes(name)));
  return [
    request.metrics.map((name) => chip(name, drop("metrics", name))),
    adder(
      t("Metric"),
      "metrics",
      metrics.map(({ name }) => name),
    ),
    by.map((name) => chip(t("by {}", name), drop("by", name))),
    adder(t("Split"), "by", shared ?? []),
    where.map((condition) => chip(conditionText(condition), { where: where.filter((other) => other !== condition) })),
    include.map((name) => chip(t("with {}", name), { include: include.filter((other) => other !== name) })),
    request.limit != null && chip(t("first {}", request.limit), { limit: undefined }),
  ];
}

/**
 * @param {MetricRequest} request
 * @param {boolean} showsDates
 * @param {(changes: Partial<MetricRequest>, showsDates?: boolean) => void} change
 * @returns {Child}
 */
function timeChips(request, showsDates, change) {
  const { period, from, to } = request;
  const periods = [...new Set([...(period ? [period] : []), ...PERIODS])].map((words) => [words, t(words)]);
  const choosePeriod = (/** @type {string} */ words) =>
    change(
      { period: words === DATES ? undefined : words || undefined, from: undefined, to: undefined },
      words === DATES,
    );
  const date = (/** @type {"from" | "to"} */ key, /** @type {string} */ label) => {
    // People name the last day, and a request the first that is left out.
    const shift = key === "to" ? 1 : 0;
    const day = key === "to" ? to : from;
    const input = h("input", {
      type: "date",
      max: "9998-12-31",
      value: day && daysAfter(day, -shift),
      "aria-label": label,
    });
    input.addEventListener("change", () => {
      request[key] = input.value ? daysAfter(input.value, shift) : undefined;
    });
    return input;
  };
  const comparisons = [
    ["", t("No comparison")],
    ["previous", t("Against the period before")],
    ["year", t("Against a year before")],
  ];
  if (request.compare && !["previous", "year"].includes(request.compare))
    comparisons.push([request.compare, t("Against one {} before", t(request.compare))]);
  return [
    select(
      t("Grain"),
      [["", t("In total")], ...GRAINS.map((grain) => [grain, t("by {}", t(grain))])],
      request.grain ?? "",
      (grain) => change({ grain: /** @type {Grain} */ (grain) || undefined }),
    ),
    select(
      t("Period"),
      [["", t("All time")], ...periods, [DATES, t("Between dates")]],
      showsDates ? DATES : (period ?? ""),
      choosePeriod,
    ),
    showsDates && [date("from", t("From")), date("to", t("To"))],
    select(t("Comparison"), comparisons, request.compare ?? "", (compare) =>
      change({ compare: /** @type {Comparison} */ (compare) || undefined }),
    ),
  ];
}

export class RequestChips {
  /**
   * @param {MetricRequest} first
   * @param {Metric[]} metrics
   * @param {(request: MetricRequest) => unknown} run
   * @param {boolean} describesAnswer If so, they go back to that answer's request once the changed one is sent.
   */
  constructor(first, metrics, run, describesAnswer) {
    this.first = first;
    this.metrics = metrics;
    this.request = structuredClone(first);
    this.showsDates = Boolean(first.from || first.to);
    this.submit = h("button", { class: "primary", "data-key": "submit" }, t(describesAnswer ? "Ask again" : "Show"));
    this.describesAnswer = describesAnswer;
    const send = () => {
      const { request } = this;
      if (describesAnswer) this.change(null, Boolean(first.from || first.to));
      run(structuredClone(request));
    };
    this.element = form(send, {
      class: "row chips request",
      "aria-label": t("What is counted"),
      change: () => this.mark(),
    });
    this.change({});
  }

  /** Shows whether the chips are still those of the answer. */
  mark() {
    const isChanged = JSON.stringify(this.request) !== JSON.stringify(this.first);
    this.submit.hidden = this.describesAnswer && !isChanged;
    this.submit.disabled = this.request.metrics.length === 0;
    this.element.classList.toggle("changed", this.describesAnswer && isChanged);
  }

  /**
   * @param {Partial<MetricRequest> | null} changes With null, all changes are undone.
   * @param {boolean} showsDates
   */
  change(changes, showsDates = this.showsDates) {
    this.request = changes ? { ...this.request, ...changes } : structuredClone(this.first);
    this.showsDates = showsDates;
    const change = this.change.bind(this);
    this.mark();
    redraw(
      this.element,
      choiceChips(this.request, this.metrics, change),
      timeChips(this.request, showsDates, change),
      this.submit,
    );
  }
}
