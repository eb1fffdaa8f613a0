// A question that takes several steps: its plan, its findings, and each step as a record of its own.

import { choiceButtons } from "./shown.js";
import { api, download, finished, onSource, session, stream } from "./api.js";
import { Card } from "./card.js";
import { button, fill, form, h, notice, redraw, toast } from "./dom.js";
import { Draft } from "./drafts.js";
import { t } from "./words.js";

/**
 * @param {HTMLElement} main
 * @param {string} title
 * @param {() => unknown} cancel
 * @returns {{ stage: HTMLElement, steps: HTMLElement }}
 */
function showProgress(main, title, cancel) {
  const stage = h("span", { class: "grow", role: "status" }, t("running"));
  const steps = h("ol", { class: "claims" });
  const progress = h(
    "div",
    { class: "row progress" },
    h("i", { class: "spinner" }),
    stage,
    button(t("Cancel"), cancel),
  );
  redraw(main, h("h1", {}, title), h("section", { class: "card stack" }, progress, steps));
  return { stage, steps };
}

/**
 * @param {HTMLElement} main
 * @param {string} title
 * @param {string} path
 * @param {Record<string, unknown>} body
 * @param {(failure: string) => unknown} goBack Shows again what was typed, if the analysis cannot begin.
 */
async function run(main, title, path, body, goBack) {
  let id = "";
  let isCancelled = false;
  const cancel = async () => {
    isCancelled = true;
    if (id) await api(`analyses/${id}/cancel`, { body: {} });
  };
  const { stage, steps } = showProgress(main, title, cancel);
  const hear = (/** @type {string} */ event, /** @type {any} */ data) => {
    if (event === "stage") fill(stage, t(data.stage));
    if (event === "step") steps.append(h("li", { value: data.number }, `${data.question} · ${t(data.status)}`));
    if (event !== "record") return;
    id = data.record;
    // From here on, a reload finds it again.
    new Draft(`title ${id}`).write(title);
    if (main.isConnected) history.replaceState(null, "", `#/analyses/${id}`);
    if (isCancelled) cancel().catch(toast);
  };
  try {
    const analysis = await stream(path, body, new AbortController().signal, hear);
    if (!analysis.id) throw new Error(analysis.message);
    new Draft("analysis").clear();
    show(main, analysis);
  } catch (error) {
    await goBack(/** @type {Error} */ (error).message);
  }
}

/**
 * @param {HTMLElement} main
 * @param {Analysis} analysis
 * @param {Record<string, unknown>} body
 */
function resume(main, analysis, body) {
  return run(main, analysis.question, `analyses/${analysis.id}/run`, body, (failure) => show(main, analysis, failure));
}

/**
 * @param {HTMLElement} main
 * @param {Analysis} analysis
 * @returns {HTMLElement}
 */
function planEditor(main, analysis) {
  const line = (/** @type {Analysis["plan"][number]} */ { question, needs }, /** @type {number} */ index) =>
    `${index + 1}. ${question}${needs.length > 0 ? ` (needs ${needs.join(", ")})` : ""}`;
  const written = analysis.plan.map(line).join("\n");
  const editor = h("textarea", { rows: analysis.plan.length + 2, "aria-label": t("Plan") }, written);
  new Draft(`plan ${analysis.id}`).bind(editor);
  const hint = h("small", {}, t("One step a line. End a line with (needs 1, 2) to use earlier results."));
  return form(
    () => resume(main, analysis, editor.value === written ? {} : { plan: editor.value }),
    { class: "card stack" },
    h("h2", {}, t("Plan")),
    editor,
    h("div", { class: "row" }, h("button", { class: "primary" }, t("Run this plan")), hint),
  );
}

/**
 * @param {Step} step
 * @param {number} index
 * @returns {Child}
 */
function doubts(step, index) {
  const texts = [
    step.status !== "answered" && step.state === "done" && step.message,
    step.truncated &&
      t("Only the first {} rows are shown. More exist, and sorting covers only these.", step.rows.length),
    ...step.unchecked,
    ...step.findings.filter(({ severity }) => severity === "warning").map(({ message }) => message),
  ];
  return texts.map((text) => text && notice("warning", h("b", {}, t("Step {}", index + 1)), " ", text));
}

/**
 * @param {HTMLElement} main
 * @param {Analysis} analysis
 * @param {string} [failure] Why the last action could not begin.
 * @returns {void}
 */
function show(main, analysis, failure) {
  const { id, question, status, message, steps, claims, choices } = analysis;
  const title = h("h1", { class: "grow" }, question);
  const refused = failure && notice("error", failure);
  const beginAgain = (/** @type {string | null} */ choice) => {
    const body = { source: session.source, question, choice, confirm: session.confirm };
    return run(main, question, "analyze", body, (cause) => show(main, analysis, cause));
  };
  if (status === "awaiting_approval") return redraw(main, h("div", {}, title), refused, planEditor(main, analysis));
  if (choices.length > 0) {
    const asking = h(
      "section",
      { class: "card stack" },
      h("p", {}, t("Which do you mean?")),
      choiceButtons(choices, beginAgain),
    );
    return redraw(main, h("div", {}, title), refused, asking);
  }
  const cards = steps.map((step, index) => {
    const stepTitle = `${t("Step {}", index + 1)} · ${step.question}`;
    if (step.state !== "done") {
      const header = h(
        "header",
        { class: "row" },
        h("h2", { class: "grow" }, stepTitle),
        h("span", { class: "badge note" }, t(step.state)),
      );
      return h("article", { class: "card" }, header, step.message);
    }
    // What was built on a step goes as soon as the step is touched; the server then says what still stands.
    const changing = () => {
      for (const element of [findings, ...cards.slice(index + 1)]) element.remove();
    };
    const card = new Card(stepTitle, session.source, { changing, settled: () => open(main, id).catch(toast), step });
    card.enter({ phase: "shown", answer: step });
    return card.element;
  });
  const cite = (/** @type {number} */ number) =>
    button(t("Step {}", number), () => cards[number - 1].focus(), { class: "quiet" });
  const goOn =
    steps.length > 0
      ? button(t("Run the rest"), () => resume(main, analysis, {}), { class: "primary" })
      : button(t("Try again"), () => beginAgain(null), { class: "primary" });
  const ending = analysis.is_cancelled
    ? notice("note", t("Cancelled. The steps that were done are kept."))
    : message && notice(status === "answered" ? "warning" : "error", message);
  const findings = h(
    "section",
    { class: "card stack" },
    h("h2", {}, t("Findings")),
    ending,
    claims.length > 0 &&
      h(
        "ul",
        { class: "claims" },
        claims.map((claim) => h("li", {}, claim.text, claim.steps.map(cite))),
      ),
    steps.map(doubts),
    (ending || claims.length === 0) && h("div", {}, goOn),
  );
  const exports = ["Markdown", "HTML"].map((format) =>
    button(format, () => download(`analyses/${id}/export?format=${format.toLowerCase()}`)),
  );
  redraw(main, h("div", { class: "row" }, title, steps.length > 0 && exports), refused, findings, cards);
}

/**
 * @param {HTMLElement} main
 * @param {string} id
 */
async function open(main, id) {
  /** @type {Analysis | null} */
  let analysis = await api(`analyses/${id}`);
  if (analysis?.is_running) {
    const title = analysis.question || new Draft(`title ${id}`).read() || t("Analyses");
    showProgress(main, title, () => api(`analyses/${id}/cancel`, { body: {} }));
    analysis = await finished(`analyses/${id}`, () => main.isConnected);
  }
  if (analysis) show(main, analysis);
}

/**
 * @param {HTMLElement} main
 * @param {string | null} question
 * @param {string} [failure]
 */
async function showList(main, question, failure) {
  const input = h("input", {
    class: "grow",
    required: true,
    placeholder: t("Why did revenue fall in March?"),
    "aria-label": t("Analyse"),
  });
  const draft = new Draft("analysis");
  if (question) draft.write(question);
  draft.bind(input);
  const confirm = h("input", { type: "checkbox", checked: session.confirm });
  const start = () => {
    const body = { source: session.source, question: input.value, confirm: confirm.checked };
    return run(main, input.value, "analyze", body, (cause) => showList(main, input.value, cause));
  };
  const asking = form(
    start,
    { class: "card stack" },
    h("div", { class: "row" }, input, h("button", { class: "primary" }, t("Analyse"))),
    h("label", {}, confirm, t("Approve before running")),
  );
  fill(main, h("h1", {}, t("Analyses")), failure && notice("error", failure), asking);
  input.focus();
  /** @type {{ analyses: { id: string, question: string, status: string }[] }} */
  const { analyses } = await api(onSource("analyses")).catch(() => ({ analyses: [] }));
  const entries = analyses.map((one) =>
    h(
      "a",
      { class: "row entry", href: `#/analyses/${one.id}` },
      h("span", { class: "grow" }, one.question),
      h("small", {}, t(one.status)),
    ),
  );
  if (entries.length > 0) asking.after(h("div", { class: "card list" }, entries));
}

/**
 * @param {HTMLElement} main
 * @param {string} id
 * @param {URLSearchParams} parameters `q` is the question to begin with.
 */
export function analysisView(main, id, parameters) {
  return id ? open(main, encodeURIComponent(id)) : showList(main, parameters.get("q"));
}
