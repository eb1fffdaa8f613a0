// How often repairs are needed, and how often they work.

import { api, onSource } from "./api.js";
import { chart } from "./chart.js";
import { h, notice, redraw, select } from "./dom.js";
import { t } from "./words.js";

/**
 * @param {HTMLElement} main
 * @param {string} days
 */
export async function qualityView(main, days) {
  const stats = await api(onSource("stats", { days: days || "30" }));
  /** @type {Tally} */
  const total = stats.total;
  const percent = (/** @type {number} */ part, /** @type {number} */ whole) =>
    whole > 0 ? `${Math.round((100 * part) / whole)}%` : "–";
  const named = (/** @type {string[]} */ names) =>
    names.map((name) => /** @type {ResultColumn} */ ({ name: t(name), type: "unknown" }));
  const headline = [
    total.requests,
    percent(total.triggered, total.requests),
    percent(total.mended, total.triggered),
    total.marked_wrong,
    total.unanswerable,
    total.unclear,
  ];
  const section = (/** @type {string} */ title, /** @type {Record<string, Tally>} */ groups) => {
    const isDaily = title === "By day";
    const entries = Object.entries(groups).sort(([, a], [, b]) => (isDaily ? 0 : b.triggered - a.triggered));
    const rows = entries.map(([key, tally]) => [
      key,
      tally.triggered,
      tally.mended,
      ...(isDaily ? [tally.requests] : []),
    ]);
    const columns = named([title, "Needed a repair", "Mended", ...(isDaily ? ["Requests"] : [])]);
    return (
      rows.length > 0 &&
      h(
        "section",
        { class: "card stack" },
        h("h2", {}, t(title)),
        chart({ columns, rows, truncated: false }, isDaily && rows.length > 2 ? "line" : "bar", { title: t(title) }),
      )
    );
  };
  const advice = Object.entries(/** @type {Record<string, number>} */ (stats.advice))
    .sort(([, a], [, b]) => b - a)
    .slice(0, 5);
  const period = select(
    t("Period"),
    ["7", "30", "365"].map((count) => [count, t("Last {} days", count)]),
    days || "30",
    (count) => qualityView(main, count),
  );
  redraw(
    main,
    h("div", { class: "row" }, h("h1", { class: "grow" }, t("Quality")), period),
    stats.truncated && notice("warning", t("Only the latest records are counted.")),
    h(
      "section",
      { class: "card" },
      chart(
        {
          columns: named([
            "Requests",
            "Needed a repair",
            "Mended",
            "Marked wrong",
            "unanswerable",
            "needs_clarification",
          ]),
          rows: [headline],
          truncated: false,
        },
        "number",
      ),
    ),
    advice.length > 0 &&
      h(
        "section",
        { class: "card stack" },
        h("h2", {}, t("What would spare the most repairs")),
        advice.map(([text, count]) => h("p", {}, h("b", {}, `${count} × `), text)),
      ),
    h(
      "div",
      { class: "pair" },
      section("By day", stats.by_day),
      section("By class", stats.by_class),
      section("By rule", stats.by_rule),
      section("By table", stats.by_table),
    ),
  );
}
