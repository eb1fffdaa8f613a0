// One record: its progress, then its answer and all that can be done with it.

import { api, download, session, stream } from "./api.js";
import { chart, displays } from "./chart.js";
import { button, fill, form, h, notice, select, toast } from "./dom.js";
import { pin } from "./pinning.js";
import { highlighted } from "./sql.js";
import { capNotice, table } from "./table.js";
import { findingNotice, reading, restatesError, trail } from "./trail.js";
import { language, t } from "./words.js";

/** A longer query is folded away, unless a finding points into it. */
const LONG_SQL = 600;

/**
 * @typedef {object} Hooks
 * @property {(record: string) => void} [recorded]
 * @property {(answer: Answer) => void} [answered] After the loop has run.
 * @property {(question: string) => void} [followUp] With it, the card also asks for suggestions and an interpretation.
 * @property {() => void} [changing] The SQL is about to change.
 * @property {() => void} [settled] It has changed, or the change was given up.
 * @property {(answer: Answer) => Child} [picture] Stands in for the usual chart.
 */

/**
 * @param {Answer} answer
 * @returns {HTMLElement}
 */
function badge({ status, findings, unchecked, basis }) {
  const [kind, text] =
    status !== "answered"
      ? [["failed", "refused"].includes(status) ? "error" : "note", status]
      : findings.some(({ severity }) => severity !== "note")
        ? ["warning", "Has warnings"]
        : unchecked.length > 0
          ? ["warning", "Not fully checked"]
          : ["good", basis === "defined" ? "From the definitions" : "Checked, no warnings"];
  return h("span", { class: `badge ${kind}` }, t(text));
}

export class Card {
  /**
   * @param {string} title
   * @param {Hooks} hooks
   */
  constructor(title, hooks = {}) {
    this.title = title;
    this.hooks = hooks;
    this.body = h("div", { class: "body" });
    this.status = h("span", { role: "status" });
    this.element = h(
      "article",
      { class: "card", tabindex: -1 },
      h("header", { class: "row" }, h("h2", { class: "grow" }, title), this.status),
      this.body,
    );
    /** All that is under way for the SQL on show. Aborting it is what keeps a late reply from appearing beside other SQL. */
    this.work = new AbortController();
    /** @type {Display} */
    this.display = "table";
    /** @type {string | null} A correction that is kept as soon as it has run, which may be after its approval. */
    this.correction = null;
  }

  /** @returns {AbortSignal} */
  restart() {
    this.work.abort();
    this.work = new AbortController();
    return this.work.signal;
  }

  /**
   * @param {string} path
   * @param {Record<string, unknown>} body
   * @param {Answer} [before] Shown again if the request is turned down.
   */
  async run(path, body, before) {
    const [signal, stage] = [this.restart(), h("span", { class: "grow", role: "status" }, t("checking"))];
    let record = before?.record;
    this.hooks.changing?.();
    const cancel = () => (record ? api(`records/${record}/cancel`, { body: {} }) : this.work.abort());
    fill(this.status);
    fill(
      this.body,
      h("div", { class: "row progress" }, h("i", { class: "spinner" }), stage, button(t("Cancel"), cancel)),
    );
    if (before) this.element.focus({ preventScroll: true });
    try {
      const answer = await stream(path, body, signal, (event, data) => {
        if (event === "record") this.hooks.recorded?.((record = data.record));
        if (event === "stage") fill(stage, t(data.stage), data.total && ` ${data.done}/${data.total}`);
        if (event === "notice") toast(data.message);
      });
      if (before && !answer.record) throw new Error(answer.message);
      this.show(answer, true);
      this.hooks.answered?.(answer);
      await this.keepCorrection(answer);
    } catch (error) {
      if (before) this.show(before);
      else
        fill(
          this.body,
          notice(
            signal.aborted ? "note" : "error",
            signal.aborted ? t("Cancelled") : /** @type {Error} */ (error).message,
          ),
        );
      if (before) toast(error);
      await this.keepCorrection(null);
    }
    this.hooks.settled?.();
  }

  /**
   * Only a correction that ran as it was typed is stored.
   * @param {Answer | null} answer
   */
  async keepCorrection(answer) {
    const sql = this.correction;
    if (sql === null || answer?.status === "awaiting_approval") return;
    this.correction = null;
    if (answer?.status !== "answered" || answer.sql !== sql) {
      this.body.prepend(notice("warning", t("The correction was not kept, because it did not run.")));
      return;
    }
    try {
      const body = { right: false, sql, attempt: answer.final_attempt };
      const { example } = await api(`records/${answer.record}/feedback`, { body });
      toast(t(example ? "Kept as a verified example." : "Noted."));
    } catch (error) {
      this.body.prepend(notice("warning", /** @type {Error} */ (error).message));
    }
  }

  /**
   * @param {Answer} answer
   * @returns {Child}
   */
  alternatives(answer) {
    if (!answer.record || answer.alternatives.length === 0) return null;
    const offer = (/** @type {Alternative} */ { label, sql, summary }) =>
      h(
        "button",
        { type: "button", title: sql, click: () => this.goOn(answer, "edit", { sql }) },
        h("b", {}, t(label)),
        h("small", {}, summary),
      );
    return [h("small", {}, t("Use instead")), h("div", { class: "choices" }, answer.alternatives.map(offer))];
  }

  /**
   * @param {Answer} answer
   * @param {string} action
   * @param {Record<string, unknown>} body
   */
  goOn(answer, action, body = {}) {
    return this.run(`records/${answer.record}/${action}`, { confirm: session.confirm, ...body }, answer);
  }

  /**
   * Everything that was concluded from the old SQL goes as soon as the editor opens.
   * @param {Answer} answer
   * @param {boolean} isCorrection
   */
  edit(answer, isCorrection) {
    this.restart();
    this.hooks.changing?.();
    const editor = h("textarea", { class: "sql", rows: 8, spellcheck: "false", "aria-label": "SQL" }, answer.sql);
    const submit = () => {
      this.correction = isCorrection || this.correction !== null ? editor.value : null;
      return this.goOn(answer, "edit", { sql: editor.value });
    };
    const giveUp = () => {
      this.show(answer);
      this.hooks.settled?.();
    };
    const actions = h(
      "div",
      { class: "row" },
      h("button", { class: "primary" }, t(isCorrection ? "Save as the right answer" : "Run")),
      button(t("Cancel"), giveUp),
    );
    editor.addEventListener(
      "keydown",
      (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && editor.form?.requestSubmit(),
    );
    fill(this.status);
    fill(
      this.body,
      isCorrection && notice("note", t("Marked wrong. If you know the right SQL, enter it here.")),
      form(submit, { class: "stack" }, editor, actions),
    );
    editor.focus();
  }

  /**
   * @param {Answer} answer
   * @returns {Child}
   */
  result(answer) {
    const [offered, picture] = [displays(answer), h("div", { class: "picture" })];
    const draw = (/** @type {string} */ chosen) => {
      this.display = /** @type {Display} */ (chosen);
      fill(
        picture,
        this.display !== "table" && chart(answer, this.display),
        this.display !== "number" && table(answer),
      );
    };
    draw(offered[0]);
    if (this.hooks.picture) return [this.hooks.picture(answer), table(answer), capNotice(answer)];
    const count = answer.rows.length === 1 ? t("1 row") : t("{} rows", answer.rows.length);
    const facts = [
      count,
      t("{} s", (answer.elapsed_ms / 1000).toFixed(1)),
      t("Model calls: {}", answer.usage.model_calls),
      ...(answer.example ? [t("example")] : []),
    ];
    const exports =
      answer.record &&
      ["csv", "xlsx"].map((format) =>
        button(
          format.toUpperCase(),
          () => download(`records/${answer.record}/export?format=${format}&shown=${answer.digest}`),
          { class: "quiet" },
        ),
      );
    const chooser =
      offered.length > 1 &&
      select(
        t("Chart"),
        offered.map((display) => [display, t(display)]),
        this.display,
        draw,
      );
    return [
      picture,
      capNotice(answer),
      h(
        "div",
        { class: "row" },
        h("small", { class: "grow" }, facts.join(" · ")),
        h("span", { class: "row" }, chooser, exports),
      ),
    ];
  }

  /**
   * @param {Answer} answer
   * @returns {Child}
   */
  actions(answer) {
    const [path, isAnswered] = [`records/${answer.record}`, answer.status === "answered"];
    const quiet = (/** @type {string} */ label, /** @type {() => unknown} */ act) =>
      button(t(label), act, { class: "quiet" });
    const judge = async (/** @type {boolean} */ right) => {
      const { example } = await api(`${path}/feedback`, { body: { right, attempt: answer.final_attempt } });
      if (right) toast(t(example ? "Kept as a verified example." : "Noted."));
      else this.edit(answer, true);
    };
    return h(
      "footer",
      { class: "row" },
      answer.status === "awaiting_approval" &&
        button(t("Approve and run"), () => this.goOn(answer, "approve"), { class: "primary" }),
      answer.can_repair &&
        (session.me.has_model || answer.findings.some(({ fix }) => fix && fix.grade !== "hint")) &&
        button(t("Repair"), () => this.goOn(answer, "repair"), { class: "primary" }),
      answer.choices.length === 0 && button(t("Edit SQL"), () => this.edit(answer, false)),
      isAnswered && button(t("Pin"), () => pin(answer, this.title, this.display)),
      h("span", { class: "grow" }),
      isAnswered && quiet("Right", () => judge(true)),
      (isAnswered || answer.status === "failed") && quiet("Wrong", () => judge(false)),
      session.me.needs_login &&
        quiet("Send to a reviewer", () => api(`${path}/handover`, { body: {} }).then(() => toast(t("Sent.")))),
      h("a", { class: "quiet", href: `#/record/${answer.record}` }, t("Link")),
    );
  }

  /**
   * Suggestions and the interpretation come after the rows. Neither is worth an error.
   * @param {Answer} answer
   * @param {boolean} interprets
   * @param {AbortSignal} signal
   * @returns {Child}
   */
  afterthoughts(answer, interprets, signal) {
    const [prose, chips, { followUp }] = [
      h("div", { class: "interpretation" }),
      h("div", { class: "row chips" }),
      this.hooks,
    ];
    if (!followUp || !session.me.has_model) return null;
    const later = (/** @type {string} */ path, /** @type {unknown} */ body, /** @type {(reply: any) => void} */ show) =>
      api(`records/${answer.record}/${path}`, { body, signal }).then(
        (reply) => !signal.aborted && reply.attempt === answer.final_attempt && show(reply),
        () => {},
      );
    later(`suggestions?language=${language}`, undefined, ({ questions }) =>
      fill(
        chips,
        questions.map((/** @type {string} */ question) => button(question, () => followUp(question))),
      ),
    );
    if (interprets && answer.rows.length > 1)
      later("interpretation", {}, ({ text }) =>
        fill(prose, h("small", {}, t("The model's reading")), h("p", {}, text)),
      );
    return [prose, chips];
  }

  /**
   * @param {Answer} answer
   * @param {boolean} isNew
   */
  show(answer, isNew = false) {
    const [signal, isAnswered] = [this.restart(), answer.status === "answered"];
    const findings = (/** @type {boolean} */ notes) =>
      answer.findings.filter(({ severity }) => (severity === "note") === notes).map(findingNotice);
    const choice = (/** @type {Answer["choices"][number]} */ { id, label, definitions: [first] }) =>
      h(
        "button",
        { type: "button", click: () => this.goOn(answer, "clarify", { choice: id }) },
        h("b", {}, label),
        h("small", {}, first?.description ?? first?.sql),
      );
    const marked = highlighted(answer.sql ?? "", answer.findings);
    const isOnlyError = answer.attempts.length === 1 && !answer.error?.hint && answer.findings.some(restatesError);
    const isExplained = answer.choices.length > 0 || isOnlyError;
    fill(this.status, badge(answer));
    fill(
      this.body,
      answer.message &&
        !isExplained &&
        notice(["failed", "refused"].includes(answer.status) ? "error" : "note", answer.message),
      answer.choices.length > 0 && [
        h("p", {}, t("Which do you mean?")),
        h("div", { class: "choices" }, answer.choices.map(choice)),
      ],
      findings(false),
      answer.unchecked.map((item) => notice("warning", h("b", {}, t("Unchecked")), " ", item)),
      isAnswered && answer.columns.length > 0 && this.result(answer),
      this.alternatives(answer),
      reading(answer),
      answer.sql &&
        (answer.sql.length > LONG_SQL && isAnswered
          ? h("details", { open: answer.findings.some(({ span }) => span) }, h("summary", {}, "SQL"), marked)
          : marked),
      findings(true),
      trail(answer),
      answer.record && [isAnswered && this.afterthoughts(answer, isNew, signal), this.actions(answer)],
    );
  }
}
