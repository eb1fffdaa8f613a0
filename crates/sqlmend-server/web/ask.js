// The conversation.

import { api, onSource, session } from "./api.js";
import { Card } from "./card.js";
import { button, fill, form, h, notice, toast } from "./dom.js";
import { language, t } from "./words.js";

const KEPT_TURNS = 20;
const IS_SQL = /^\s*(select\b[\s\S]*(\bfrom\b|[(*\d'])|with\s+\S+\s*(\(|as\b)|with\s+recursive\b)/i;

/**
 * Questions to start from, made from the source's own metrics and tables.
 * @returns {Promise<string[]>}
 */
async function starters() {
  /** @typedef {{ name: string, synonyms: string[], time?: string[] }} Named */
  /** @type {{ metrics: Named[], tables: Named[] }} */
  const { metrics, tables } = await api(onSource("schema"));
  const called = (/** @type {Named} */ { name, synonyms }) =>
    (language === "zh" && synonyms.find((word) => /\p{Script=Han}/u.test(word))) || name.replaceAll("_", " ");
  const dated = metrics.filter(({ time }) => time?.length).slice(0, 2);
  return [
    ...dated.map((metric) => t("What was our {} last month?", called(metric))),
    ...tables.slice(1, 3).map((table) => t("How many {} are there?", called(table))),
  ];
}

/**
 * @param {string} id
 * @param {import("./card.js").Hooks} hooks
 * @returns {Promise<[Card, Listed]>}
 */
export async function reopened(id, hooks) {
  /** @type {Listed & { answer: Answer, is_rerun: boolean }} */
  const record = await api(`records/${encodeURIComponent(id)}`);
  const card = new Card(record.question ?? "SQL", hooks);
  card.show(record.answer);
  if (record.is_rerun && record.status === "answered")
    card.body.prepend(notice("note", t("These rows were read again just now.")));
  return [card, record];
}

/**
 * @param {HTMLElement} main
 */
export async function askView(main) {
  const key = `conversation ${session.me.name} ${session.source}`;
  /** @type {string[]} */
  const records = JSON.parse(sessionStorage.getItem(key) ?? "[]");
  /** @type {{ after: string | null, cards: Card[] }} */
  const talk = { after: null, cards: [] };
  const [thread, chips] = [h("div", { class: "stack thread" }), h("div", { class: "row chips" })];
  const welcome = h(
    "section",
    { class: "welcome" },
    h("h1", {}, t("What do you want to know?")),
    h("p", {}, t("Every query is checked against your schema and data before you see a number.")),
    chips,
  );
  const prompt = t(session.me.has_model ? "Ask a question, or paste SQL" : "Ask about a metric, or paste SQL");
  const input = h("textarea", { rows: 1, placeholder: prompt, "aria-label": prompt });
  const [confirm, effort] = [
    h("input", { type: "checkbox", checked: session.confirm }),
    h("input", { type: "checkbox" }),
  ];

  /** @type {import("./card.js").Hooks} */
  const hooks = {
    recorded(record) {
      if (!records.includes(record)) records.push(record);
      sessionStorage.setItem(key, JSON.stringify(records.slice(-KEPT_TURNS)));
    },
    answered(answer) {
      if (answer.status === "answered") talk.after = answer.record;
      if (answer.record === records.at(-1)) thread.lastElementChild?.scrollIntoView({ block: "start" });
    },
    followUp: (question) => send(question),
  };

  /** @param {string} text */
  function send(text) {
    if (!text.trim()) return;
    // An interpretation that is still being written would hold up the model.
    for (const card of talk.cards) if (card.status.hasChildNodes()) card.work.abort();
    const isSql = IS_SQL.test(text);
    const [card, common] = [
      new Card(isSql ? "SQL" : text, hooks),
      { source: session.source, confirm: session.confirm },
    ];
    talk.cards.push(card);
    welcome.remove();
    thread.append(card.element);
    card.run(
      isSql ? "fix" : "ask",
      isSql
        ? { ...common, sql: text }
        : { ...common, question: text, after: talk.after, effort: effort.checked ? "high" : null },
    );
    card.element.scrollIntoView({ block: "start" });
  }

  const submit = () => {
    send(input.value);
    input.value = "";
  };
  const restart = () => {
    sessionStorage.removeItem(key);
    return askView(main);
  };
  const analyse = () => (location.hash = `#/analyses/?${new URLSearchParams({ q: input.value })}`);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit();
  });
  confirm.addEventListener("change", () =>
    localStorage.setItem("confirm", String((session.confirm = confirm.checked))),
  );
  const composer = form(
    submit,
    { class: "composer" },
    h("div", { class: "row" }, input, button(t("Analyse"), analyse), h("button", { class: "primary" }, t("Ask"))),
    h(
      "div",
      { class: "row" },
      h("label", {}, confirm, t("Approve before running")),
      session.me.has_model && h("label", {}, effort, t("High effort")),
      h("span", { class: "grow" }),
      button(t("New conversation"), restart, { class: "quiet" }),
    ),
  );
  const earlier = (await Promise.allSettled(records.map((id) => reopened(id, hooks)))).flatMap((outcome) =>
    outcome.status === "fulfilled" ? [outcome.value] : [],
  );
  talk.after = earlier.findLast(([, record]) => record.status === "answered")?.[1].id ?? null;
  fill(thread, earlier.length > 0 ? earlier.map(([card]) => card.element) : welcome);
  fill(main, thread, composer);
  if (earlier.length > 0) thread.lastElementChild?.scrollIntoView({ block: "start" });
  else if (session.me.has_model)
    starters().then(
      (questions) =>
        fill(
          chips,
          questions.map((question) => button(question, () => send(question))),
        ),
      toast,
    );
  input.focus({ preventScroll: true });
}
