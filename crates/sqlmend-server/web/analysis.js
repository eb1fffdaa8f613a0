// A question that takes several steps: its plan, its findings, and each step as a record of its own.

import { api, download, onSource, session, stream } from "./api.js";
import { Card } from "./card.js";
import { chart, displays } from "./chart.js";
import { button, fill, form, h, notice } from "./dom.js";
import { t } from "./words.js";

/**
 * @param {HTMLElement} main
 * @param {string} title
 * @param {string} path
 * @param {Record<string, unknown>} body
 */
async function run(main, title, path, body) {
  const [work, stage, steps] = [
    new AbortController(),
    h("span", { class: "grow", role: "status" }, t("planning")),
    h("ol", { class: "claims" }),
  ];
  let id = "";
  const cancel = () => (id ? api(`analyses/${id}/cancel`, { body: {} }) : work.abort());
  fill(
    main,
    h("h1", {}, title),
    h(
      "section",
      { class: "card stack" },
      h("div", { class: "row progress" }, h("i", { class: "spinner" }), stage, button(t("Cancel"), cancel)),
      steps,
    ),
  );
  const hear = (/** @type {string} */ event, /** @type {any} */ data) => {
    if (event === "record") id = data.record;
    if (event === "stage") fill(stage, t(data.stage));
    if (event === "step") steps.append(h("li", { value: data.number }, `${data.question} · ${t(data.status)}`));
  };
  const analysis = await stream(path, body, work.signal, hear).catch((error) =>
    fill(main, notice("error", error.message)),
  );
  if (analysis && !analysis.id) return fill(main, notice("error", analysis.message));
  if (analysis && main.isConnected) history.replaceState(null, "", `#/analyses/${analysis.id}`);
  if (analysis) show(main, analysis);
}

/**
 * @param {Step} step
 * @returns {Child}
 */
function picture(step) {
  const shown = step.chart
    ? {
        ...step,
        columns: step.chart.map((column) => step.columns[column]),
        rows: step.rows.map((row) => step.chart?.map((column) => row[column]) ?? []),
      }
    : step;
  const [display] = displays(shown);
  return display !== "table" && display !== "number" && chart(shown, step.chart ? "bar" : display);
}

/**
 * @param {HTMLElement} main
 * @param {Analysis} analysis
 */
function show(main, analysis) {
  const { id, question, status, message, plan, steps, claims } = analysis;
  const goOn = (/** @type {Record<string, unknown>} */ body) => run(main, question, `analyses/${id}/run`, body);
  if (status === "awaiting_approval") {
    const written = plan
      .map(
        (step, index) =>
          `${index + 1}. ${step.question}${step.needs.length > 0 ? ` (needs ${step.needs.join(", ")})` : ""}`,
      )
      .join("\n");
    const editor = h("textarea", { rows: plan.length + 2, "aria-label": t("Plan") }, written);
    const hint = h("small", {}, t("One step a line. End a line with (needs 1, 2) to use earlier results."));
    const approve = () => goOn(editor.value === written ? {} : { plan: editor.value });
    return fill(
      main,
      h("h1", {}, question),
      form(
        approve,
        { class: "card stack" },
        h("h2", {}, t("Plan")),
        editor,
        h("div", { class: "row" }, h("button", { class: "primary" }, t("Run this plan")), hint),
      ),
    );
  }
  const cards = steps.map((step, index) => {
    const title = `${t("Step {}", index + 1)} · ${step.question}`;
    if (step.state !== "done")
      return h(
        "article",
        { class: "card" },
        h(
          "header",
          { class: "row" },
          h("h2", { class: "grow" }, title),
          h("span", { class: "badge note" }, t(step.state)),
        ),
        step.message,
      );
    // What was built on a step goes as soon as the step is touched; the server then says what still stands.
    const changing = () => {
      for (const element of [findings, ...cards.slice(index + 1)]) element.remove();
    };
    const card = new Card(title, { changing, settled: () => analysisView(main, id), picture: () => picture(step) });
    card.show(step);
    return card.element;
  });
  const cite = (/** @type {number} */ number) =>
    button(t("Step {}", number), () => cards[number - 1].focus(), {
      class: "quiet",
    });
  const doubts = steps.flatMap((step, index) => {
    const texts = [
      step.status !== "answered" && step.message,
      step.truncated &&
        t("Only the first {} rows are shown. More exist, and sorting covers only these.", step.rows.length),
      ...step.unchecked,
    ];
    return [
      ...texts,
      ...step.findings.filter(({ severity }) => severity === "warning").map((finding) => finding.message),
    ].map((text) => text && notice("warning", h("b", {}, t("Step {}", index + 1)), " ", text));
  });
  const findings = h(
    "section",
    { class: "card stack" },
    h("h2", {}, t("Findings")),
    message && notice(status === "answered" ? "warning" : "error", message),
    h(
      "ul",
      { class: "claims" },
      claims.map((claim) => h("li", {}, claim.text, claim.steps.map(cite))),
    ),
    doubts,
    steps.length > 0 &&
      (message || claims.length === 0) &&
      h(
        "div",
        {},
        button(t("Run the rest"), () => goOn({}), { class: "primary" }),
      ),
  );
  const exports = [
    ["Markdown", "markdown"],
    ["HTML", "html"],
  ].map(([label, format]) => button(label, () => download(`analyses/${id}/export?format=${format}`)));
  fill(
    main,
    h("div", { class: "row" }, h("h1", { class: "grow" }, question), steps.length > 0 && exports),
    findings,
    cards,
  );
}

/**
 * @param {HTMLElement} main
 * @param {string} rest An id, or a query with the question to begin with.
 */
export async function analysisView(main, rest) {
  if (/^\w+$/.test(rest)) return show(main, await api(`analyses/${rest}`));
  const input = h("input", {
    class: "grow",
    required: true,
    placeholder: t("Why did revenue fall in March?"),
    "aria-label": t("Analyse"),
    value: new URLSearchParams(rest).get("q"),
  });
  const confirm = h("input", { type: "checkbox", checked: session.confirm });
  const start = () =>
    run(main, input.value, "analyze", { source: session.source, question: input.value, confirm: confirm.checked });
  /** @type {{ analyses: { id: string, question: string, status: string }[] }} */
  const { analyses } = await api(onSource("analyses"));
  const entries = analyses.map(({ id, question, status }) =>
    h(
      "a",
      { class: "row entry", href: `#/analyses/${id}` },
      h("span", { class: "grow" }, question),
      h("small", {}, t(status)),
    ),
  );
  const asking = form(
    start,
    { class: "card stack" },
    h("div", { class: "row" }, input, h("button", { class: "primary" }, t("Analyse"))),
    h("label", {}, confirm, t("Approve before running")),
  );
  fill(main, h("h1", {}, t("Analyses")), asking, entries.length > 0 && h("div", { class: "card list" }, entries));
  input.focus();
}
