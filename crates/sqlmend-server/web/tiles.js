// A dashboard's filters and tiles, as its owner and those with a link both see them.

import { chart, displays } from "./chart.js";
import { h, notice, select, toast } from "./dom.js";
import { capNotice, table } from "./table.js";
import { periodText } from "./trail.js";
import { t, when } from "./words.js";

/** @typedef {Record<string, { from?: string, to?: string, value?: string }>} Chosen */

/**
 * @param {Board} board
 * @param {Chosen} chosen Changed in place.
 * @param {() => Promise<void>} reload
 * @returns {Child}
 */
export function filterBar({ filters }, chosen, reload) {
  const control = (/** @type {Board["filters"][number]} */ { column, is_date: isDate, options }) => {
    const set = (/** @type {"from" | "to" | "value"} */ key, /** @type {string} */ value) => {
      chosen[column] = { ...chosen[column], [key]: value || undefined };
      return reload().catch(toast);
    };
    const date = (/** @type {"from" | "to"} */ key, /** @type {string} */ label) => {
      const input = h("input", { type: "date", value: chosen[column]?.[key], "aria-label": `${column} ${t(label)}` });
      input.addEventListener("change", () => !input.value.startsWith("0") && set(key, input.value));
      return input;
    };
    const values = options.map((value) => /** @type {[string, string]} */ ([value, value]));
    return h(
      "label",
      { class: "row" },
      column,
      isDate
        ? [date("from", "From"), "–", date("to", "To")]
        : select(column, [["", t("All")], ...values], chosen[column]?.value ?? "", (value) => set("value", value)),
    );
  };
  return filters.length > 0 && h("div", { class: "row" }, filters.map(control));
}

/**
 * @param {TileResult} tile
 * @param {Child} controls
 * @returns {HTMLElement}
 */
export function tileCard(tile, controls) {
  // A filter can change a result's shape, and a number must not stand for several rows.
  const display = displays(tile).includes(tile.display) ? tile.display : "table";
  const content = tile.message
    ? notice("error", h("b", {}, t("This tile cannot run")), " ", tile.message)
    : display === "table"
      ? table(tile)
      : chart(tile, display);
  const card = h(
    "article",
    { class: "card stack tile" },
    h("h2", {}, tile.title),
    h(
      "div",
      { class: "picture" },
      content,
      capNotice(tile),
      tile.warnings.map((warning) => notice("warning", warning)),
    ),
    tile.unfiltered.length > 0 && notice("note", t("Not filtered by {}", tile.unfiltered.join(", "))),
    h("small", {}, [...tile.periods.map(periodText), t("Ran {}", when(tile.ran_at))].join(" · ")),
    controls,
  );
  card.style.setProperty("--width", String(tile.width));
  card.style.setProperty("--height", String(tile.height));
  return card;
}

/**
 * Loads now and every minute while it is on show. A slow reply to earlier filters is dropped.
 * @param {HTMLElement} main
 * @param {(refresh: boolean) => Promise<Board>} load
 * @param {(board: Board) => void} draw
 * @returns {(refresh?: boolean) => Promise<void>}
 */
export function keptFresh(main, load, draw) {
  let latest = 0;
  const reload = async (refresh = false) => {
    const own = ++latest;
    main.querySelector(".tiles")?.setAttribute("aria-busy", "true");
    const board = await load(refresh).catch((error) => {
      // Numbers for other filters, or behind a revoked link, must not stay.
      if (own === latest) main.querySelector(".tiles")?.replaceChildren(notice("error", error.message));
      throw error;
    });
    if (own === latest) draw(board);
  };
  const timer = setInterval(
    () => (main.isConnected ? !document.hidden && reload().catch(() => {}) : clearInterval(timer)),
    60_000,
  );
  return reload;
}
