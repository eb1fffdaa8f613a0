// A conversation's turns. They outlast a reload, with what each asked, so that any of them can be tried again.

import { api, session } from "./api.js";
import { Card } from "./card.js";
import { h } from "./dom.js";
import { requestTitle } from "./request.js";
import { t } from "./words.js";

const KEPT_TURNS = 20;

/** @typedef {{ title: string, asked: import("./card.js").Asked, record: string | null }} Turn */

export class Conversation {
  constructor() {
    this.key = `turns ${session.me.name} ${session.source}`;
    /** @type {Turn[]} */
    this.turns = JSON.parse(sessionStorage.getItem(this.key) ?? "[]");
    /** @type {Card[]} */
    this.cards = [];
    this.element = h("div", { class: "stack thread" });
  }

  store() {
    // A view that was left must not write over the one that took its place.
    if (this.element.isConnected) sessionStorage.setItem(this.key, JSON.stringify(this.turns.slice(-KEPT_TURNS)));
  }

  forget() {
    sessionStorage.removeItem(this.key);
  }

  /** @returns {string | null} The record that a typed question follows. */
  latestAnswered() {
    const answers = this.cards.map(({ state }) => ("answer" in state ? state.answer : null));
    return answers.findLast((answer) => answer?.status === "answered")?.record ?? null;
  }

  /**
   * @param {Turn} turn
   * @returns {Card}
   */
  addCard(turn) {
    const card = new Card(turn.title, session.source, {
      recorded: (record) => {
        turn.record = record;
        this.store();
      },
      answered: () => card === this.cards.at(-1) && card.element.scrollIntoView({ block: "start" }),
      followUp: (question, after) => this.begin(question, { path: "ask", body: { question, after } }),
      askAgain: (request) => this.begin(requestTitle(request), { path: "query", body: request }),
    });
    card.asked = turn.asked;
    this.cards.push(card);
    this.element.append(card.element);
    return card;
  }

  /**
   * @param {string} title
   * @param {import("./card.js").Asked} asked
   */
  begin(title, asked) {
    // An interpretation that is still being written would hold up the model.
    for (const card of this.cards) card.reading.abort();
    this.element.querySelector(".welcome")?.remove();
    const turn = { title, asked, record: null };
    this.turns.push(turn);
    this.store();
    const card = this.addCard(turn);
    card.start(asked);
    card.element.scrollIntoView({ block: "start" });
    if (this.element.contains(document.activeElement) || document.activeElement === document.body)
      card.element.focus({ preventScroll: true });
  }

  /** One at a time, since each may run its query again. */
  async restore() {
    const cards = this.turns.map((turn) => this.addCard(turn));
    for (const [index, { record }] of [...this.turns.entries()].reverse()) {
      try {
        if (!record) throw new Error(t("The page was left before the server had taken this."));
        cards[index].open(await api(`records/${encodeURIComponent(record)}`));
      } catch (error) {
        cards[index].enter({ phase: "stopped", failure: /** @type {Error} */ (error).message });
      }
    }
  }
}
