// A dashboard as its owner has it. Each change is made to the stored one as it is now, so that a stale tab undoes nothing.

import { api, download, onSource } from "./api.js";
import { BoardView } from "./board.js";
import { displays } from "./chart.js";
import { agreed, button, dialog, h, notice, select, toast } from "./dom.js";
import { Draft } from "./drafts.js";
import { share } from "./sharing.js";
import { difference } from "./sql.js";
import { table } from "./table.js";
import { tileCard } from "./tiles.js";
import { findingNotice } from "./trail.js";
import { t } from "./words.js";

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

export class OwnDashboard {
  /**
   * @param {HTMLElement} main
   * @param {string} path
   * @param {Dashboard} saved
   * @param {URLSearchParams} parameters
   */
  constructor(main, path, saved, parameters) {
    this.path = path;
    this.saved = saved;
    this.isArranging = false;
    /** @type {string[]} */
    this.filterable = [];
    /** @type {{ tile: Tile, index: number }[]} Those that can be put back, the latest last. */
    this.removed = JSON.parse(new Draft(`removed ${path}`).read() ?? "[]");
    /** The changes that are under way. Each waits for the one before it. */
    this.saving = Promise.resolve();
    this.dragged = "";
    const load = async (/** @type {import("./board.js").Chosen} */ filters, /** @type {boolean} */ refresh) => {
      await this.saving;
      this.saved = await api(path);
      return api(`${path}/view`, { body: { filters, refresh } });
    };
    this.view = new BoardView(main, parameters, load, {
      head: () => this.head(),
      tile: (result, index) => this.tile(result, index),
    });
    this.view.clear((column) => !saved.filters.includes(column));
  }

  /** @param {(dashboard: Dashboard) => unknown} edit */
  async store(edit) {
    const stored = this.saving.then(async () => {
      const current = await api(this.path);
      edit(current);
      await api(this.path, { method: "PUT", body: current });
    });
    this.saving = stored.catch(() => {});
    await stored;
  }

  /** @param {(dashboard: Dashboard) => unknown} edit */
  async change(edit) {
    await this.store(edit).catch(toast);
    await this.view.reload();
  }

  /**
   * @param {string} id
   * @param {Partial<Tile>} fields
   */
  changeTile(id, fields) {
    return this.change(({ tiles }) => Object.assign(tiles.find((tile) => tile.id === id) ?? {}, fields));
  }

  /**
   * @param {string} id
   * @param {string} otherId The tile whose place it takes.
   */
  move(id, otherId) {
    return this.change(({ tiles }) => {
      const from = tiles.findIndex((tile) => tile.id === id);
      const to = tiles.findIndex((tile) => tile.id === otherId);
      if (from >= 0 && to >= 0) tiles.splice(to, 0, ...tiles.splice(from, 1));
    });
  }

  /** @param {string} id */
  async remove(id) {
    await this.change(({ tiles }) => {
      const index = tiles.findIndex((tile) => tile.id === id);
      if (index >= 0) this.removed.push({ tile: tiles.splice(index, 1)[0], index });
      this.keepRemoved();
    });
    /** @type {HTMLElement | null} */ (this.view.head.querySelector('[data-key="undo"]'))?.focus();
  }

  keepRemoved() {
    new Draft(`removed ${this.path}`).write(JSON.stringify(this.removed.slice(-20)));
  }

  async undoRemoval() {
    const { tile, index } = this.removed[this.removed.length - 1];
    await this.store(({ tiles }) => tiles.every(({ id }) => id !== tile.id) && tiles.splice(index, 0, tile));
    this.removed.pop();
    this.keepRemoved();
    await this.view.reload();
  }

  /**
   * It is stored when it is left, and nothing is redrawn, so that the click that left it is not lost.
   * @param {string} id The tile's, or none for the dashboard's.
   * @param {string} title
   * @returns {HTMLElement}
   */
  titleBox(id, title) {
    const attributes = {
      class: "grow",
      value: title,
      "aria-label": t("Title"),
      "data-key": `title ${id}`,
    };
    const box = h("input", attributes);
    const draft = new Draft(`title ${this.path} ${id}`);
    draft.bind(box);
    let stored = title;
    const commit = async () => {
      const text = box.value.trim();
      if (!box.isConnected || text === stored) return;
      if (!text) {
        box.value = stored;
        draft.clear();
        throw new Error(t("A title cannot be empty."));
      }
      await this.store((dashboard) =>
        Object.assign(id ? (dashboard.tiles.find((tile) => tile.id === id) ?? {}) : dashboard, { title: text }),
      );
      stored = text;
      if (draft.read()?.trim() === text) draft.clear();
    };
    // A redraw takes the focus too, but then the box is gone a moment later.
    box.addEventListener("blur", () => Promise.resolve().then(commit).catch(toast));
    box.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && commit().catch(toast));
    return box;
  }

  /** @param {string} id */
  async offerRepair(id) {
    toast(t("repairing"));
    /** @type {{ answer: Answer, tile: Tile }} */
    const { answer, tile: mended } = await api(`${this.path}/tiles/${id}/repair`, { body: {} });
    const accept = () => {
      shown.close();
      return this.changeTile(id, { sql: mended.sql });
    };
    const proposal = answer.status === "answered" && [
      difference(this.saved.tiles.find((tile) => tile.id === id)?.sql ?? "", mended.sql),
      answer.findings.map(findingNotice),
      table(answer),
      button(t("Accept this repair"), accept, { class: "primary" }),
    ];
    const shown = dialog(t("Repair"), proposal || notice("error", answer.message));
  }

  /**
   * @param {TileResult} result
   * @param {number} index
   * @returns {HTMLElement}
   */
  tile(result, index) {
    const { id } = result;
    if (!this.isArranging) {
      const repair = button(t("Repair"), () => this.offerRepair(id), { class: "primary" });
      return tileCard(result, result.can_repair && h("div", {}, repair));
    }
    const mover = (/** @type {string} */ arrow, /** @type {string} */ label, /** @type {number} */ step) => {
      const other = this.view.board?.tiles[index + step];
      return button(arrow, () => other && this.move(id, other.id), {
        "aria-label": label,
        "data-key": `${label} ${id}`,
        disabled: !other,
      });
    };
    const size = (/** @type {string} */ label, /** @type {"width" | "height"} */ key) => {
      const sizes = ["1", "2", "3", "4"].map((count) => [count, `${label} ${count}`]);
      return select(
        label,
        sizes,
        String(result[key]),
        (count) => this.changeTile(id, { [key]: Number(count) }),
        `${key} ${id}`,
      );
    };
    const offered = displays(result).map((display) => [display, t(display)]);
    const choose = (/** @type {string} */ display) =>
      this.changeTile(id, { display: /** @type {Display} */ (display) });
    const controls = h(
      "div",
      { class: "row" },
      mover("←", t("Earlier"), -1),
      mover("→", t("Later"), 1),
      size(t("Width"), "width"),
      size(t("Height"), "height"),
      select(t("Chart"), offered, result.display, choose, `chart ${id}`),
      button(t("Remove"), () => this.remove(id)),
    );
    const element = tileCard(result, controls, this.titleBox(id, result.title));
    element.draggable = true;
    element.addEventListener("dragstart", () => (this.dragged = id));
    element.addEventListener("dragover", (event) => event.preventDefault());
    element.addEventListener("drop", () => this.move(this.dragged, id));
    return element;
  }

  /** @returns {HTMLElement} */
  settings() {
    const { filters, refresh_minutes: minutes } = this.saved;
    const unused = this.filterable.filter((column) => !filters.includes(column)).map((column) => [column, column]);
    const intervals = [...new Set([5, 60, 1440, minutes ?? 5])].map((count) => [
      String(count),
      t("Every {} minutes", count),
    ]);
    const add = (/** @type {string} */ column) =>
      this.change((dashboard) => (dashboard.filters = [...new Set([...dashboard.filters, column])]));
    const drop = (/** @type {string} */ column) => {
      this.view.clear((other) => other === column);
      return this.change((dashboard) => (dashboard.filters = dashboard.filters.filter((other) => other !== column)));
    };
    const schedule = (/** @type {string} */ count) =>
      this.change((dashboard) => (dashboard.refresh_minutes = Number(count) || null));
    const remove = async () => {
      if (!(await agreed(t("Delete this dashboard and its links?"), t("Delete")))) return;
      await api(this.path, { method: "DELETE" });
      location.hash = "#/dashboards";
    };
    return h(
      "div",
      { class: "card row" },
      select(t("Add a filter"), [["", t("Add a filter")], ...unused], "", add),
      filters.map((column) => button(`${column} ✕`, () => drop(column), { "aria-label": `${t("Remove")} ${column}` })),
      h("span", { class: "grow" }),
      select(t("Schedule"), [["", t("By hand")], ...intervals], String(minutes ?? ""), schedule),
      button(t("Delete"), remove),
    );
  }

  async toggleArranging() {
    if (!this.isArranging) this.filterable = await filterable(this.saved.source);
    this.isArranging = !this.isArranging;
    this.view.isHeld = this.isArranging;
    await this.view.reload();
  }

  /** @returns {Child} */
  head() {
    const removed = this.removed.at(-1);
    const undo = button(t("Undo"), () => this.undoRemoval(), { "data-key": "undo" });
    return [
      h(
        "div",
        { class: "row" },
        this.isArranging ? this.titleBox("", this.saved.title) : h("h1", { class: "grow" }, this.saved.title),
        button(t("Refresh"), () => this.view.reload(true), { "data-key": "refresh" }),
        button(t(this.isArranging ? "Done" : "Arrange"), () => this.toggleArranging(), { "data-key": "arrange" }),
        button(t("Export"), () => download(`${this.path}/export`), { "data-key": "export" }),
        button(t("Share"), () => share(this.path, this.view.query()), { class: "primary", "data-key": "share" }),
      ),
      this.isArranging && this.settings(),
      removed && notice("note", t("“{}” was removed.", removed.tile.title), " ", undo),
    ];
  }
}
