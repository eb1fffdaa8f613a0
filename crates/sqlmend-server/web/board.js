// One look at a dashboard: its filters, which live in the address, and its tiles, which are kept fresh.

import { Refusal } from "./api.js";
import { button, h, notice, redraw, select } from "./dom.js";
import { t } from "./words.js";

/** @typedef {Record<string, { from?: string, to?: string, value?: string }>} Chosen */

const REFRESH_MS = 60_000;

export class BoardView {
  /**
   * @param {HTMLElement} main
   * @param {URLSearchParams} parameters Each is `from:`, `to:` or `value:`, and a column.
   * @param {(filters: Chosen, refresh: boolean) => Promise<Board>} load
   * @param {{ head: (board: Board | null) => Child, tile: (result: TileResult, index: number) => Child }} parts
   */
  constructor(main, parameters, load, parts) {
    this.parameters = parameters;
    this.load = load;
    this.parts = parts;
    /** @type {Board | null} The last one that arrived. */
    this.board = null;
    /** While this is set, nothing is redrawn unasked. */
    this.isHeld = false;
    this.latestLoad = 0;
    /** The filters of the address that the dashboard no longer has. */
    this.lost = "";
    this.drawnFilters = "";
    this.head = h("div", { class: "stack" });
    this.filters = h("div", { class: "row" });
    this.tiles = h("div", { class: "tiles" });
    redraw(main, this.head, this.filters, this.tiles);
    const timer = setInterval(() => {
      const isInUse =
        this.isHeld || document.querySelector("dialog[open]") || this.tiles.querySelector(":focus-visible");
      if (!this.tiles.isConnected) clearInterval(timer);
      else if (!document.hidden && !isInUse) this.reload();
    }, REFRESH_MS);
  }

  /** @returns {Chosen} */
  chosen() {
    /** @type {Chosen} */
    const chosen = {};
    for (const [name, value] of this.parameters) {
      const [, key, column] = /^(from|to|value):(.+\..+)$/s.exec(name) ?? [];
      if (column) chosen[column] = { ...chosen[column], [key]: value };
    }
    return chosen;
  }

  /** @returns {string} The filters, as the end of an address. */
  query() {
    return this.parameters.size > 0 ? `?${this.parameters}` : "";
  }

  /** @param {(column: string) => boolean} isDropped */
  clear(isDropped) {
    for (const name of [...this.parameters.keys()]) {
      if (isDropped(name.slice(name.indexOf(":") + 1))) this.parameters.delete(name);
    }
    this.drawnFilters = "";
  }

  /** A slow reply to earlier filters is dropped. */
  async reload(refresh = false) {
    const own = ++this.latestLoad;
    const chosen = this.chosen();
    if (this.tiles.isConnected) history.replaceState(null, "", location.hash.split("?")[0] + this.query());
    this.tiles.ariaBusy = "true";
    /** @type {Child} */
    let content;
    try {
      const isReversed = Object.values(chosen).some(({ from, to }) => from && to && from > to);
      if (isReversed) throw new Error(t("The first day is after the last. Change one of them."));
      const board = await this.load(chosen, refresh).catch((error) => this.withoutLostFilters(error));
      if (own !== this.latestLoad) return;
      this.board = board;
      content = [this.lost && notice("warning", t("Not filtered by {}", this.lost)), board.tiles.map(this.parts.tile)];
      if (board.tiles.length === 0) content = h("p", { class: "empty" }, t("Pin an answer to begin."));
    } catch (error) {
      if (own !== this.latestLoad) return;
      // Numbers for other filters, or behind a revoked link, must not stay.
      content = [notice("error", /** @type {Error} */ (error).message), this.parameters.size > 0 && this.clearButton()];
    }
    this.tiles.ariaBusy = null;
    redraw(this.head, this.parts.head(this.board));
    redraw(this.tiles, content);
    // A date that is half typed would not survive being drawn again.
    const filters = JSON.stringify(this.board?.filters);
    if (filters !== this.drawnFilters)
      redraw(
        this.filters,
        this.board?.filters.map((filter) => this.control(filter)),
      );
    this.drawnFilters = filters;
  }

  /**
   * A link may outlive one of the filters that it was made with.
   * @param {unknown} error
   * @returns {Promise<Board>}
   */
  async withoutLostFilters(error) {
    if (!(error instanceof Refusal) || error.status !== 400 || this.parameters.size === 0) throw error;
    const { filters } = await this.load({}, false);
    const lost = Object.keys(this.chosen()).filter((name) => filters.every(({ column }) => column !== name));
    if (lost.length === 0) throw error;
    this.lost = lost.join(", ");
    this.clear((column) => lost.includes(column));
    return this.load(this.chosen(), false);
  }

  /** @returns {HTMLElement} */
  clearButton() {
    const clear = () => {
      this.clear(() => true);
      return this.reload();
    };
    return h("div", {}, button(t("Clear the filters"), clear));
  }

  /**
   * @param {Board["filters"][number]} filter
   * @returns {HTMLElement}
   */
  control({ column, is_date: isDate, options }) {
    const set = (/** @type {string} */ key, /** @type {string} */ value) => {
      if (value) this.parameters.set(`${key}:${column}`, value);
      else this.parameters.delete(`${key}:${column}`);
      return this.reload();
    };
    const date = (/** @type {string} */ key, /** @type {string} */ label) => {
      const value = this.parameters.get(`${key}:${column}`);
      const input = h("input", { type: "date", max: "9998-12-31", value, "aria-label": `${column} ${label}` });
      input.addEventListener("change", () => !input.value.startsWith("0") && set(key, input.value));
      return input;
    };
    const values = [["", t("All")], ...options.map((value) => [value, value])];
    const chosen = this.parameters.get(`value:${column}`) ?? "";
    const controls = isDate
      ? [date("from", t("From")), "–", date("to", t("To"))]
      : select(column, values, chosen, (value) => set("value", value));
    return h("label", { class: "row" }, column, controls);
  }
}
