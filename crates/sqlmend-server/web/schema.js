// The metrics and tables that the caller may see.

import { api, onSource } from "./api.js";
import { fill, h } from "./dom.js";
import { searchable } from "./history.js";
import { metricCard } from "./metrics.js";
import { t } from "./words.js";

/** @typedef {{ name: string, description: string | null, synonyms: string[] }} Described */
/** @typedef {Described & { type: string, is_key: boolean, references: string | null }} Column */
/** @typedef {Described & { rows: number | null, columns: Column[] }} Table */

/**
 * @param {Table} table
 * @param {boolean} open
 * @returns {HTMLElement}
 */
function tableCard({ name, description, synonyms, rows, columns }, open) {
  const row = (/** @type {Column} */ column) => {
    const about = [
      column.is_key && t("key"),
      column.references && `→ ${column.references}`,
      column.description,
      ...column.synonyms,
    ];
    return h(
      "tr",
      {},
      h("td", {}, h("code", {}, column.name)),
      h("td", { class: "null" }, column.type),
      h("td", {}, about.filter(Boolean).join(" · ")),
    );
  };
  const about = [description, ...synonyms, rows !== null && t("about {} rows", rows.toLocaleString("en"))]
    .filter(Boolean)
    .join(" · ");
  return h(
    "details",
    { class: "card", open },
    h("summary", {}, h("b", {}, name), " ", h("small", {}, about)),
    h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": name }, h("table", {}, columns.map(row))),
  );
}

/** @param {HTMLElement} main */
export async function schemaView(main) {
  const load = async (/** @type {string} */ q) => {
    /** @type {{ tables: Table[], table_count: number, metrics: Metric[] }} */
    const { tables, table_count: count, metrics } = await api(onSource("schema", { q }));
    return [
      tables.length > 0 && [h("h1", {}, t("Tables")), tables.map((table) => tableCard(table, tables.length <= 3))],
      count > tables.length &&
        h("p", { class: "empty" }, t("{} of {} tables are shown. Search to find the others.", tables.length, count)),
      metrics.length > 0 && [h("h1", {}, t("Metrics")), metrics.map((metric) => metricCard(metric, null))],
      tables.length + metrics.length === 0 && h("p", { class: "empty" }, t("Nothing here yet.")),
    ];
  };
  fill(main, await searchable(load));
}
