// A person's dashboards, and one that is opened by its link.

import { api, download, onSource } from "./api.js";
import { displays } from "./chart.js";
import { button, dialog, fill, h, notice, select, toast } from "./dom.js";
import { share } from "./sharing.js";
import { difference } from "./sql.js";
import { table } from "./table.js";
import { filterBar, keptFresh, tileCard } from "./tiles.js";
import { findingNotice } from "./trail.js";
import { t } from "./words.js";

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
 * The columns that a dashboard could be filtered by.
 * @param {string} source
 * @returns {Promise<string[]>}
 */
async function filterable(source) {
  /** @type {{ tables: { name: string, columns: { name: string, type: string }[] }[] }} */
  const { tables } = await api(onSource("schema", { source }));
  return tables.flatMap((found) =>
    found.columns
      .filter(({ type }) => /char|text|date|time|enum/i.test(type))
      .map(({ name }) => `${found.name}.${name}`),
  );
}

/**
 * @param {string} path The tile's.
 * @param {Tile} tile
 * @param {() => Promise<void>} save
 */
async function offerRepair(path, tile, save) {
  toast(t("repairing"));
  /** @type {{ answer: Answer, tile: Tile }} */
  const { answer, tile: mended } = await api(`${path}/repair`, { body: {} });
  const accept = () => {
    Object.assign(tile, mended);
    shown.close();
    return save();
  };
  const proposal = answer.status === "answered" && [
    difference(tile.sql, mended.sql),
    answer.findings.map(findingNotice),
    table(answer),
    button(t("Accept this repair"), accept, { class: "primary" }),
  ];
  const shown = dialog(t("Repair"), t("Close"), proposal || notice("error", answer.message));
}

/**
 * @param {HTMLElement} main
 * @param {string} id
 */
export async function dashboardView(main, id) {
  if (!id) return listView(main);
  const path = `dashboards/${encodeURIComponent(id)}`;
  /** @type {Dashboard} */
  const saved = await api(path);
  /** @type {import("./tiles.js").Chosen} */
  const chosen = {};
  const state = { isArranging: false, columns: /** @type {string[]} */ ([]), dragged: 0 };
  const save = () => api(path, { method: "PUT", body: saved }).then(() => reload());
  const change = (/** @type {object} */ target, /** @type {object} */ fields) => {
    Object.assign(target, fields);
    return save();
  };
  const move = (/** @type {number} */ from, /** @type {number} */ to) => {
    saved.tiles.splice(to, 0, ...saved.tiles.splice(from, 1));
    return save();
  };
  const titleBox = (/** @type {{ title: string }} */ target) => {
    const box = h("input", { class: "grow", value: target.title, "aria-label": t("Title") });
    box.addEventListener("change", () => change(target, { title: box.value }).catch(toast));
    return box;
  };

  const card = (/** @type {TileResult} */ result, /** @type {number} */ index) => {
    const tile = saved.tiles[index];
    if (!state.isArranging)
      return tileCard(
        result,
        result.can_repair &&
          h(
            "div",
            {},
            button(t("Repair"), () => offerRepair(`${path}/tiles/${tile.id}`, tile, save), { class: "primary" }),
          ),
      );
    const size = (/** @type {string} */ label, /** @type {"width" | "height"} */ key) =>
      select(
        t(label),
        ["1", "2", "3", "4"].map((count) => [count, `${t(label)} ${count}`]),
        String(tile[key]),
        (count) => change(tile, { [key]: Number(count) }),
      );
    const controls = h(
      "div",
      { class: "row" },
      button("←", () => move(index, index - 1), { "aria-label": t("Earlier"), disabled: index === 0 }),
      button("→", () => move(index, index + 1), {
        "aria-label": t("Later"),
        disabled: index === saved.tiles.length - 1,
      }),
      size("Width", "width"),
      size("Height", "height"),
      select(
        t("Chart"),
        displays(result).map((display) => [display, t(display)]),
        tile.display,
        (display) => change(tile, { display }),
      ),
      button(t("Remove"), () => change(saved, { tiles: saved.tiles.filter((other) => other !== tile) })),
    );
    const element = tileCard(result, controls);
    element.firstElementChild?.replaceWith(h("div", { class: "row" }, titleBox(tile)));
    element.draggable = true;
    element.addEventListener("dragstart", () => (state.dragged = index));
    element.addEventListener("dragover", (event) => event.preventDefault());
    element.addEventListener("drop", () => move(state.dragged, index).catch(toast));
    return element;
  };

  const settings = () => {
    const unused = state.columns
      .filter((column) => !saved.filters.includes(column))
      .map((column) => /** @type {[string, string]} */ ([column, column]));
    const intervals = ["5", "60", "1440"].map(
      (minutes) => /** @type {[string, string]} */ ([minutes, t("Every {} minutes", minutes)]),
    );
    const drop = (/** @type {string} */ column) => {
      delete chosen[column];
      return change(saved, { filters: saved.filters.filter((other) => other !== column) });
    };
    const remove = () =>
      confirm(t("Delete this dashboard and its links?")) &&
      api(path, { method: "DELETE" }).then(() => (location.hash = "#/dashboards"));
    return h(
      "div",
      { class: "card row" },
      select(t("Add a filter"), [["", t("Add a filter")], ...unused], "", (column) =>
        change(saved, { filters: [...saved.filters, column] }),
      ),
      saved.filters.map((column) =>
        button(`${column} ✕`, () => drop(column), { "aria-label": `${t("Remove")} ${column}` }),
      ),
      h("span", { class: "grow" }),
      select(t("Schedule"), [["", t("By hand")], ...intervals], String(saved.refresh_minutes ?? ""), (minutes) =>
        change(saved, { refresh_minutes: Number(minutes) || null }),
      ),
      button(t("Delete"), remove),
    );
  };

  const toggle = async () => {
    state.isArranging = !state.isArranging;
    state.columns = await filterable(saved.source);
    await reload();
  };
  const draw = (/** @type {Board} */ board) => {
    const actions = [
      button(t("Refresh"), () => reload(true)),
      button(t(state.isArranging ? "Done" : "Arrange"), toggle),
      button(t("Export"), () => download(`${path}/export`)),
      button(t("Share"), () => share(path), { class: "primary" }),
    ];
    const heading = h(
      "div",
      { class: "row" },
      state.isArranging ? titleBox(saved) : h("h1", { class: "grow" }, board.title),
      actions,
    );
    fill(
      main,
      heading,
      state.isArranging && settings(),
      filterBar(board, chosen, reload),
      h("div", { class: "tiles" }, board.tiles.map(card)),
    );
  };
  const reload = keptFresh(main, (refresh) => api(`${path}/view`, { body: { filters: chosen, refresh } }), draw);
  await reload();
}

/**
 * @param {HTMLElement} main
 * @param {string} secret
 */
export async function sharedView(main, secret) {
  /** @type {import("./tiles.js").Chosen} */
  const chosen = {};
  const draw = (/** @type {Board} */ board) => {
    const heading = h(
      "div",
      { class: "row" },
      h("h1", { class: "grow" }, board.title),
      h("span", { class: "badge note" }, t("Read-only")),
    );
    fill(
      main,
      heading,
      filterBar(board, chosen, reload),
      h(
        "div",
        { class: "tiles" },
        board.tiles.map((tile) => tileCard(tile, null)),
      ),
    );
  };
  const reload = keptFresh(main, () => api("shared", { body: { secret, filters: chosen } }), draw);
  await reload();
}
