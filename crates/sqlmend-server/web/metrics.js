// The business's metrics, and an answer built from them with no model.

import { api, onSource, session } from "./api.js";
import { Card } from "./card.js";
import { button, fill, h } from "./dom.js";
import { searchable } from "./history.js";
import { metricsOf, RequestChips, requestTitle } from "./request.js";
import { highlighted } from "./sql.js";
import { t } from "./words.js";

/**
 * @param {Metric} metric
 * @param {Child} action
 * @returns {HTMLElement}
 */
export function metricCard({ name, description, synonyms, sql, unit, time, dimensions, house_rules: rules }, action) {
  const facts = [
    time.length > 0 && t("dated by {}", time.join(", ")),
    rules.length > 0 && `${t("Left out")}: ${rules.join(", ")}`,
  ];
  const title = h("h2", { class: "grow" }, name, unit && ` (${unit})`, " ", h("small", {}, synonyms.join(", ")));
  return h(
    "section",
    { class: "card stack" },
    h("div", { class: "row" }, title, action),
    description && h("p", {}, description),
    facts.some(Boolean) && h("small", {}, facts.filter(Boolean).join(" · ")),
    sql &&
      h(
        "details",
        {},
        h("summary", {}, t("Definition")),
        highlighted(sql),
        dimensions.length > 0 && h("small", {}, t("by {}", dimensions.join(", "))),
      ),
  );
}

/**
 * @param {HTMLElement} main
 * @param {string} _id
 * @param {URLSearchParams} parameters The address holds the request, so that it can be reloaded and sent on.
 */
export async function metricsView(main, _id, parameters) {
  const metrics = await metricsOf(session.source);
  const title = h("h1", {}, t("Metrics"));
  if (metrics.length === 0) {
    fill(
      main,
      title,
      h("p", { class: "empty" }, t("No metrics are defined for this source. They come from its semantic file.")),
    );
    return;
  }
  const answered = h("div", { class: "stack" });
  const run = (/** @type {MetricRequest} */ request) => {
    history.replaceState(null, "", `#/metrics/?${new URLSearchParams({ request: JSON.stringify(request) })}`);
    const card = new Card(requestTitle(request), session.source, { hasOwnChips: true });
    fill(answered, card.element);
    card.start({ path: "query", body: request });
  };
  const asked = parameters.get("request");
  const chips = new RequestChips(asked ? JSON.parse(asked) : { metrics: [] }, metrics, run, false);
  const use = (/** @type {string} */ name) => {
    chips.change({ metrics: [name], by: [], order: [], where: [] });
    run(chips.request);
    chips.submit.focus();
  };
  const listed = async (/** @type {string} */ q) => {
    /** @type {Metric[]} */
    const matching = (await api(onSource("schema", { q }))).metrics;
    const cards = metrics
      .filter(({ name }) => matching.some((other) => other.name === name))
      .map((metric) =>
        metricCard(
          metric,
          button(t("Use"), () => use(metric.name), { "aria-label": `${t("Use")} ${metric.name}` }),
        ),
      );
    return cards.length > 0 ? h("div", { class: "pair" }, cards) : h("p", { class: "empty" }, t("Nothing here yet."));
  };
  const builder = h("section", { class: "card stack" }, h("h2", {}, t("Build an answer")), chips.element);
  fill(main, title, builder, answered, await searchable(listed));
  if (asked) run(chips.request);
}
