// The view in which questions are asked.

import { api, onSource, session } from "./api.js";
import { Conversation } from "./conversation.js";
import { button, fill, form, h, toast } from "./dom.js";
import { Draft } from "./drafts.js";
import { isSql } from "./sql.js";
import { language, t } from "./words.js";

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
 * @param {(question: string) => void} send
 * @returns {HTMLElement}
 */
function welcome(send) {
  const chips = h("div", { class: "row chips" });
  const offer = (/** @type {string} */ question) => button(question, () => send(question));
  if (session.me.has_model) starters().then((questions) => fill(chips, questions.map(offer)), toast);
  return h(
    "section",
    { class: "welcome" },
    h("h1", {}, t("What do you want to know?")),
    h("p", {}, t("Every query is checked against your schema and data before you see a number.")),
    chips,
  );
}

/** @param {HTMLElement} main */
export async function askView(main) {
  const conversation = new Conversation();
  const prompt = t(session.me.has_model ? "Ask a question, or paste SQL" : "Ask about a metric, or paste SQL");
  const input = h("textarea", { rows: 1, placeholder: prompt, "aria-label": prompt });
  const draft = new Draft(`question ${session.source}`);
  const confirm = h("input", { type: "checkbox", checked: session.confirm });
  const effort = h("input", { type: "checkbox" });
  draft.bind(input);

  const send = (/** @type {string} */ text) => {
    if (isSql(text)) return conversation.begin("SQL", { path: "fix", body: { sql: text } });
    const body = { question: text, after: conversation.latestAnswered(), effort: effort.checked ? "high" : null };
    conversation.begin(text, { path: "ask", body });
  };
  const submit = () => {
    if (!input.value.trim()) return;
    send(input.value);
    input.value = "";
    draft.clear();
  };
  const restart = () => {
    conversation.forget();
    return askView(main);
  };
  const analyse = () => (location.hash = `#/analyses/?${new URLSearchParams({ q: input.value })}`);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit();
  });
  confirm.addEventListener("change", () => {
    session.confirm = confirm.checked;
    localStorage.setItem("confirm", String(confirm.checked));
  });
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
  if (conversation.turns.length === 0) conversation.element.append(welcome(send));
  fill(main, conversation.element);
  await conversation.restore();
  main.append(composer);
  conversation.cards.at(-1)?.element.scrollIntoView({ block: "start" });
  input.focus({ preventScroll: true });
}
