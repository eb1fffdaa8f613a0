// One record's state, and each way from one state to the next. `shown.js` draws an answer.

import { answerBody } from "./shown.js";
import { api, finished, session, stream } from "./api.js";
import { answerBadges, statusBadge } from "./badges.js";
import { button, fill, form, h, notice, redraw, toast } from "./dom.js";
import { Draft } from "./drafts.js";
import { t } from "./words.js";

/**
 * @typedef {object} Hooks
 * @property {(record: string) => void} [recorded]
 * @property {(answer: Answer) => void} [answered] After the loop has run.
 * @property {(question: string, after: string | null) => void} [followUp] With it, the card offers suggestions.
 * @property {(request: MetricRequest) => void} [askAgain] Without it, a changed request takes this card's place.
 * @property {() => void} [changing] The SQL is about to change.
 * @property {() => void} [settled] It has changed, or the change was given up.
 * @property {Step} [step] The step of an analysis that it shows.
 * @property {boolean} [hasOwnChips] The request's chips are elsewhere on the screen.
 */

/** @typedef {{ path: string, body: object }} Asked What began a record, and so what "Try again" sends. */
/**
 * @typedef {{ phase: "working", stage: HTMLElement, cancel: () => unknown }
 *   | { phase: "shown", answer: Answer, isNew?: boolean, remark?: Child }
 *   | { phase: "editing", answer: Answer, failure?: string }
 *   | { phase: "stopped", failure: string | null }} CardState A stopped card with no failure was cancelled.
 */

export class Card {
  /**
   * @param {string} title
   * @param {string} source
   * @param {Hooks} hooks
   */
  constructor(title, source, hooks = {}) {
    this.title = title;
    this.source = source;
    this.hooks = hooks;
    this.heading = h("h2", { class: "grow" }, title);
    this.badges = h("span", { class: "row", role: "status" });
    this.body = h("div", { class: "body" });
    this.element = h(
      "article",
      { class: "card", tabindex: -1 },
      h("header", { class: "row" }, this.heading, this.badges),
      this.body,
    );
    /** All that is under way for this state. Aborting it is what keeps a late reply from appearing beside other SQL. */
    this.work = new AbortController();
    /** The model's reading alone, which gives way to the next question. */
    this.reading = new AbortController();
    /** @type {CardState} */
    this.state = { phase: "stopped", failure: null };
    this.isOfToday = true;
    /** @type {Asked | null} */
    this.asked = null;
    /** @type {Feedback | null} */
    this.feedback = null;
    /** @type {string | null} A correction that is kept as soon as it has run, which may be after its approval. */
    this.correction = null;
  }

  /** @param {CardState} state */
  enter(state) {
    this.work.abort();
    this.work = new AbortController();
    this.reading.abort();
    this.reading = new AbortController();
    this.state = state;
    fill(this.badges);
    if (state.phase === "working") {
      const progress = h(
        "div",
        { class: "row progress" },
        h("i", { class: "spinner" }),
        state.stage,
        button(t("Cancel"), state.cancel),
      );
      redraw(this.body, progress);
    } else if (state.phase === "shown") {
      fill(this.badges, answerBadges(state.answer, this.feedback));
      redraw(this.body, state.remark, answerBody(this, state.answer, state.isNew ?? false));
    } else if (state.phase === "editing") {
      redraw(this.body, this.editor(state.answer, state.failure));
      this.body.querySelector("textarea")?.focus();
    } else {
      fill(this.badges, statusBadge({ status: "failed", is_cancelled: state.failure === null }));
      redraw(this.body, state.failure && notice("error", state.failure), h("div", {}, this.retryButton()));
    }
  }

  /** @returns {Child} */
  retryButton() {
    const { asked } = this;
    return asked && button(t("Try again"), () => this.start(asked), { class: "primary" });
  }

  /**
   * Begins a new record.
   * @param {Asked} asked
   */
  async start(asked) {
    this.asked = asked;
    this.isOfToday = true;
    await this.run(asked.path, { source: this.source, confirm: session.confirm, ...asked.body }, null);
  }

  /**
   * @param {Answer} answer
   * @param {string} action
   * @param {Record<string, unknown>} body
   */
  async goOn(answer, action, body = {}) {
    await this.run(`records/${answer.record}/${action}`, { confirm: session.confirm, ...body }, answer);
  }

  /**
   * @param {string} path
   * @param {Record<string, unknown>} body
   * @param {Answer | null} before Shown again if the request is cancelled or turned down.
   */
  async run(path, body, before) {
    const wasEditing = this.state.phase === "editing";
    const stage = h("span", { class: "grow", role: "status" }, t("checking"));
    let record = before?.record;
    let isRunning = false;
    let isCancelled = false;
    // The server can cancel only what it has begun, so an early wish waits for its first word.
    const cancel = () => {
      isCancelled = true;
      return isRunning && api(`records/${record}/cancel`, { body: {} });
    };
    const hear = (/** @type {string} */ event, /** @type {any} */ data) => {
      if (event === "record") this.hooks.recorded?.((record = data.record));
      if (event === "stage") fill(stage, t(data.stage), data.total && ` ${data.done}/${data.total}`);
      if (event === "notice") toast(data.message);
      if (isRunning || !record) return;
      isRunning = true;
      if (isCancelled) Promise.resolve(cancel()).catch(toast);
    };
    this.hooks.changing?.();
    this.enter({ phase: "working", stage, cancel });
    try {
      /** @type {Answer} */
      const answer = await stream(path, body, this.work.signal, hear);
      if (before && !answer.record) throw new Error(answer.message ?? "");
      if (answer.error?.class === "cancelled") this.cancelled(before);
      else await this.conclude(answer);
    } catch (error) {
      const failure = /** @type {Error} */ (error).message;
      if (before && wasEditing) return this.enter({ phase: "editing", answer: before, failure });
      if (before) this.enter({ phase: "shown", answer: before, remark: notice("error", failure) });
      else this.enter({ phase: "stopped", failure });
    }
    this.hooks.settled?.();
  }

  /** @param {Answer | null} before */
  cancelled(before) {
    this.correction = null;
    if (!before) return this.enter({ phase: "stopped", failure: null });
    this.enter({
      phase: "shown",
      answer: before,
      remark: notice("note", t("Cancelled. This is the answer from before.")),
    });
  }

  /** @param {Answer} answer */
  async conclude(answer) {
    this.feedback = null;
    if (answer.status === "answered" || answer.status === "awaiting_approval")
      new Draft(`sql ${answer.record}`).clear();
    const remark = await this.keepCorrection(answer);
    this.enter({ phase: "shown", answer, isNew: true, remark });
    this.hooks.answered?.(answer);
  }

  /**
   * Only a correction that ran as it was typed is stored.
   * @param {Answer} answer
   * @returns {Promise<Child>} Why it was not.
   */
  async keepCorrection(answer) {
    const sql = this.correction;
    if (sql === null || answer.status === "awaiting_approval") return null;
    this.correction = null;
    if (answer.status !== "answered" || answer.sql !== sql)
      return notice("warning", t("The correction was not kept, because it did not run."));
    try {
      const { example } = await api(`records/${answer.record}/feedback`, {
        body: { right: false, sql, attempt: answer.final_attempt },
      });
      this.feedback = { right: false, sql };
      // Storing it ran it once more, and the record has moved on to that attempt.
      Object.assign(answer, (await api(`records/${answer.record}`)).answer);
      toast(t(example ? "Kept as a verified example." : "Noted."));
      return null;
    } catch (error) {
      return notice("warning", /** @type {Error} */ (error).message);
    }
  }

  /**
   * Shows a stored record, and waits for it if it is still running.
   * @param {Opened} record
   */
  async open(record) {
    const { answer, status, question, sql } = record;
    this.feedback = record.feedback;
    this.isOfToday = new Date(record.created_at).toDateString() === new Date().toDateString();
    if (record.task === "ask") this.asked ??= { path: "ask", body: { question } };
    if (record.task === "fix") this.asked ??= { path: "fix", body: { question, sql } };
    if (status === "running") {
      const cancel = () => api(`records/${record.id}/cancel`, { body: {} });
      this.enter({ phase: "working", stage: h("span", { class: "grow", role: "status" }, t("running")), cancel });
      try {
        const ended = await finished(`records/${record.id}`, () => this.element.isConnected);
        if (ended) await this.open(ended);
        if (ended) this.hooks.answered?.(ended.answer);
      } catch (error) {
        this.enter({ phase: "stopped", failure: /** @type {Error} */ (error).message });
      }
    } else if (record.is_cancelled) this.enter({ phase: "stopped", failure: null });
    else if (status === "interrupted")
      this.enter({ phase: "stopped", failure: t("The server stopped before it had an answer.") });
    else {
      const draft = new Draft(`sql ${record.id}`);
      if (draft.read() === answer.sql) draft.clear();
      const remarks = [
        record.is_rerun && status === "answered" && notice("note", t("These rows were read again just now.")),
        draft.read() !== null &&
          notice("warning", t("An edit that you began has not been run. Edit SQL brings it back.")),
      ];
      this.enter({ phase: "shown", answer, remark: remarks });
    }
  }

  /**
   * @param {Answer} answer
   * @param {boolean} right
   */
  async judge(answer, right) {
    const { example } = await api(`records/${answer.record}/feedback`, {
      body: { right, attempt: answer.final_attempt },
    });
    this.feedback = { right };
    if (!right) return this.edit(answer);
    fill(this.badges, answerBadges(answer, this.feedback));
    toast(t(example ? "Kept as a verified example." : "Noted."));
  }

  /**
   * Everything that was concluded from the old SQL goes as soon as the editor opens.
   * @param {Answer} answer
   */
  edit(answer) {
    this.hooks.changing?.();
    this.enter({ phase: "editing", answer });
  }

  /**
   * @param {Answer} answer
   * @param {string | undefined} failure
   * @returns {Child}
   */
  editor(answer, failure) {
    const isCorrection = this.feedback?.right === false && !this.feedback.sql;
    const draft = new Draft(`sql ${answer.record}`);
    const box = h(
      "textarea",
      { class: "sql", rows: 8, spellcheck: "false", "aria-label": "SQL", required: true },
      answer.sql,
    );
    draft.bind(box);
    const submit = () => {
      this.correction = isCorrection || this.correction !== null ? box.value : null;
      return this.goOn(answer, "edit", { sql: box.value });
    };
    const leave = () => {
      this.enter({ phase: "shown", answer });
      this.hooks.settled?.();
    };
    const giveUp = () => {
      draft.clear();
      leave();
    };
    box.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) box.form?.requestSubmit();
      if (event.key === "Escape" && !event.isComposing) leave();
    });
    const run = h("button", { class: "primary" }, t(isCorrection ? "Save as the right answer" : "Run"));
    return [
      isCorrection && notice("note", t("Marked wrong. If you know the right SQL, enter it here.")),
      failure && notice("error", failure),
      form(submit, { class: "stack" }, box, h("div", { class: "row" }, run, button(t("Cancel"), giveUp))),
    ];
  }
}
