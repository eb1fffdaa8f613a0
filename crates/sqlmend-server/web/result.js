// An answer's rows: their chart and table, their exports, and the rows behind each number.

import { api, download } from "./api.js";
import { basisMeaning } from "./badges.js";
import { chart, displays } from "./chart.js";
import { button, dialog, fill, h, notice, select } from "./dom.js";
import { highlighted } from "./sql.js";
import { capNotice, table } from "./table.js";
import { periodText } from "./trail.js";
import { t } from "./words.js";

/**
 * @param {Answer} answer
 * @param {number} row
 */
async function showRowsBehind(answer, row) {
  if (document.querySelector("dialog.wide")) return;
  const content = h("div", { class: "stack" }, h("progress", { "aria-label": t("running") }));
  const picked = { ...answer, rows: [answer.rows[row]] };
  dialog(t("The rows behind it"), table(picked), content).classList.add("wide");
  const part = (/** @type {{ name: string | null, answer: Answer }} */ { name, answer: listed }) => [
    name && h("h3", {}, name),
    listed.status === "answered"
      ? [table(listed), capNotice(listed) || h("small", {}, rowCount(listed))]
      : notice("error", listed.message),
    h("details", {}, h("summary", {}, "SQL"), highlighted(listed.sql ?? "")),
  ];
  try {
    const { parts } = await api(`records/${answer.record}/behind?row=${row}&shown=${answer.digest}`);
    fill(
      content,
      parts.length > 0 ? parts.map(part) : notice("note", t("The rows behind this result cannot be listed.")),
    );
  } catch (error) {
    fill(content, notice("error", /** @type {Error} */ (error).message));
  }
}

/**
 * @param {Result} result
 * @returns {string}
 */
function rowCount({ rows }) {
  return rows.length === 1 ? t("1 row") : t("{} rows", rows.length);
}

export class ResultView {
  /**
   * @param {Answer} answer
   * @param {string} title
   */
  constructor(answer, title) {
    this.answer = answer;
    /** The rows' indexes, as they are on the screen. */
    this.order = [...answer.rows.keys()];
    this.display = displays(answer)[0];
    const warnings = answer.findings.filter(({ severity }) => severity !== "note").map(({ message }) => message);
    /** @type {import("./chart.js").ChartUses} */
    this.uses = {
      title,
      remarks: [...answer.periods.map(periodText), ...warnings, ...answer.unchecked, basisMeaning(answer.basis)],
      pick: answer.record ? (row) => showRowsBehind(answer, row) : undefined,
    };
    this.table = table(answer, { order: this.order, pick: this.uses.pick });
  }

  /**
   * An analysis says which columns its step's bars have, and its report draws the same.
   * @param {[number, number] | null} charted
   * @returns {Child}
   */
  asStep(charted) {
    const { answer } = this;
    const narrowed = charted && {
      columns: charted.map((column) => answer.columns[column]),
      rows: answer.rows.map((row) => charted.map((column) => row[column])),
      truncated: answer.truncated,
    };
    return [narrowed && chart(narrowed, "bar", { ...this.uses, isPlain: true }), this.table, capNotice(answer)];
  }

  /** @returns {Child} */
  asAnswer() {
    const { answer } = this;
    const picture = h("div", { class: "picture" });
    const draw = (/** @type {string} */ chosen) => {
      this.display = /** @type {Display} */ (chosen);
      fill(
        picture,
        this.display !== "table" && chart(answer, this.display, this.uses),
        this.display !== "number" && this.table,
      );
    };
    draw(this.display);
    const facts = [
      rowCount(answer),
      t("{} s", (answer.elapsed_ms / 1000).toFixed(1)),
      t("Model calls: {}", answer.usage.model_calls),
    ];
    const offered = displays(answer).map((display) => [display, t(display)]);
    const exported = (/** @type {string} */ format) => {
      const path = `records/${answer.record}/export?format=${format}&shown=${answer.digest}`;
      return button(format.toUpperCase(), () => download(path, { body: { order: this.order } }), { class: "quiet" });
    };
    const tools = [
      answer.record &&
        answer.rows.length === 1 &&
        button(t("Rows behind it"), () => showRowsBehind(answer, 0), { class: "quiet" }),
      offered.length > 1 && select(t("Chart"), offered, this.display, draw),
      answer.record && ["csv", "xlsx"].map(exported),
    ];
    return [
      picture,
      capNotice(answer),
      h("div", { class: "row" }, h("small", { class: "grow" }, facts.join(" · ")), h("span", { class: "row" }, tools)),
    ];
  }
}
