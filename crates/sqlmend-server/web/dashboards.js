// The list of a person's dashboards, one of them, and one that is opened by its link.

import { api } from "./api.js";
import { BoardView } from "./board.js";
import { OwnDashboard } from "./dashboard.js";
import { fill, h, toast } from "./dom.js";
import { tileCard } from "./tiles.js";
import { language, t } from "./words.js";

/** @param {HTMLElement} main */
async function listView(main) {
  /** @type {{ dashboards: (Dashboard & { id: string })[] }} */
  const { dashboards } = await api("dashboards");
  const file = h("input", { type: "file", accept: ".yaml,.yml,.json" });
  const load = async () =>
    (location.hash = `#/dashboards/${(await api("dashboards/import", { body: { file: await file.files?.[0].text() } })).id}`);
  file.addEventListener("change", () => load().catch(toast));
  const entries = dashboards.map(({ id, title, tiles }) =>
    h(
      "a",
      { class: "row entry", href: `#/dashboards/${id}` },
      h("span", { class: "grow" }, title),
      h("small", {}, t("{} tiles", tiles.length)),
    ),
  );
  const heading = h(
    "div",
    { class: "row" },
    h("h1", { class: "grow" }, t("Dashboards")),
    h("label", { class: "button" }, t("Load a file"), file),
  );
  fill(
    main,
    heading,
    entries.length > 0
      ? h("div", { class: "card list" }, entries)
      : h("p", { class: "empty" }, t("Pin an answer to begin.")),
  );
}

/**
 * @param {HTMLElement} main
 * @param {string} id
 * @param {URLSearchParams} parameters
 */
export async function dashboardView(main, id, parameters) {
  if (!id) return listView(main);
  const path = `dashboards/${encodeURIComponent(id)}`;
  await new OwnDashboard(main, path, await api(path), parameters).view.reload();
}

/**
 * @param {HTMLElement} main
 * @param {string} secret
 * @param {URLSearchParams} parameters
 */
export async function sharedView(main, secret, parameters) {
  const head = (/** @type {Board | null} */ board) =>
    board &&
    h(
      "div",
      { class: "row" },
      h("h1", { class: "grow" }, board.title),
      h("span", { class: "badge note" }, t("Read-only")),
    );
  const load = (/** @type {import("./board.js").Chosen} */ filters) =>
    api("shared", { body: { secret, filters, language } });
  await new BoardView(main, parameters, load, { head, tile: (tile) => tileCard(tile, null) }).reload();
}
