// Uploading a data file, and removing one.

import { api, Refusal, session } from "./api.js";
import { agreed, button, dialog, fill, form, h, notice, redraw, select } from "./dom.js";
import { t, withoutFlags } from "./words.js";

const ENDINGS = ".csv,.tsv,.txt,.xlsx,.xlsm,.xls,.ods,.jsonl,.ndjson,.parquet";

/** @type {[string, string, [string, string][]][]} Each option with its label, its values and their examples. */
const CHOICES = [
  [
    "date_order",
    "Date order",
    [
      ["dmy", "Day first: 31/12/2026"],
      ["mdy", "Month first: 12/31/2026"],
    ],
  ],
  [
    "decimal",
    "Decimal mark",
    [
      ["point", "1,200.50"],
      ["comma", "1.200,50"],
    ],
  ],
  [
    "total_rows",
    "Total rows",
    [
      ["drop", "Leave out"],
      ["keep", "Keep"],
    ],
  ],
  [
    "encoding",
    "Encoding",
    [
      ["utf-8", "UTF-8"],
      ["gbk", "GBK"],
      ["big5", "Big5"],
      ["windows-1252", "Windows-1252"],
    ],
  ],
];

/**
 * An upload's source is its file's name, and then a mark of whose it is.
 * @param {string} source
 * @returns {string}
 */
export function sourceLabel(source) {
  return session.me.uploads.includes(source) ? source.slice(0, source.lastIndexOf("#")) : source;
}

/** @param {string} source */
function turnTo(source) {
  sessionStorage.setItem("source", source);
  history.replaceState(null, "", "#/ask");
  location.reload();
}

/**
 * @param {File} file
 * @param {URLSearchParams} options
 * @returns {Promise<Uploaded>}
 */
function send(file, options) {
  if (file.size > session.me.max_upload_bytes)
    throw new Error(t("This server takes files of up to {} MB.", Math.floor(session.me.max_upload_bytes / 2 ** 20)));
  const headers = { "content-type": "application/octet-stream" };
  return api(`uploads/${encodeURIComponent(file.name)}?${options}`, { method: "PUT", body: file, headers });
}

/** The bar at the top lists the sources, and hears of this. */
async function refreshSources() {
  session.me = await api("me");
  dispatchEvent(new Event("sources"));
}

/**
 * @param {Uploaded} uploaded
 * @returns {Child}
 */
function report({ source, tables }) {
  const read = tables.map(({ name, notes, warnings }) => [
    h("h3", {}, name),
    warnings.map((warning) => notice("warning", warning)),
    notes.length > 0 &&
      h(
        "ul",
        {},
        notes.map((note) => h("li", {}, withoutFlags(note))),
      ),
    notes.length + warnings.length === 0 && h("p", {}, t("Read as it is.")),
  ]);
  return [read, button(t("Ask about it"), () => turnTo(source), { class: "primary" })];
}

/**
 * @param {Ambiguity} ambiguity
 * @param {(value: string) => unknown} settle
 * @returns {Child}
 */
function asking({ question, option, values }, settle) {
  const [, label, examples] = CHOICES.find(([key]) => key === option) ?? ["", option, []];
  const offer = (/** @type {string} */ value) => button(t(new Map(examples).get(value) ?? value), () => settle(value));
  return [notice("warning", h("b", {}, t(label)), " ", question), h("div", { class: "choices" }, values.map(offer))];
}

/** @returns {HTMLElement} */
export function uploadForm() {
  const file = h("input", { type: "file", accept: ENDINGS, required: true, "aria-label": t("File") });
  const outcome = h("div", { class: "stack", "aria-live": "polite" });
  const headerRow = h("input", { type: "number", min: 0, placeholder: t("Detect") });
  /** @type {Record<string, HTMLInputElement | HTMLSelectElement>} */
  const controls = {};
  const line = (/** @type {string} */ label, /** @type {HTMLElement} */ control) =>
    h("label", { class: "row" }, h("span", { class: "grow" }, t(label)), control);
  const lines = CHOICES.map(([key, label, values]) => {
    controls[key] = select(
      t(label),
      [["", t("Detect")], ...values.map(([value, text]) => [value, t(text)])],
      "",
      () => {},
    );
    return line(label, controls[key]);
  });
  controls.header_row = headerRow;
  const settings = h(
    "details",
    {},
    h("summary", {}, t("How to read it")),
    h("div", { class: "stack" }, lines, line("Header row", headerRow)),
  );
  /** @type {File | null} Sending it again with other options replaces nothing of value. */
  let accepted = null;
  // What settled one file says nothing of the next.
  file.addEventListener("change", () => {
    if (outcome.hasChildNodes()) for (const control of Object.values(controls)) control.value = "";
    fill(outcome);
  });
  const question = (/** @type {Ambiguity | null | undefined} */ ambiguity) =>
    ambiguity &&
    asking(ambiguity, (value) => {
      controls[ambiguity.option].value = value;
      return submit();
    });
  const submit = async () => {
    const chosen = file.files?.[0];
    if (!chosen) return;
    await refreshSources();
    const replaces = chosen !== accepted && session.me.uploads.some((source) => sourceLabel(source) === chosen.name);
    const warning = t(
      "You have a file called {} already. Its answers and tiles will then come from the new one.",
      chosen.name,
    );
    if (replaces && !(await agreed(warning, t("Replace")))) return;
    const options = Object.entries(controls).flatMap(([key, { value }]) => (value ? [[key, value]] : []));
    redraw(outcome, h("progress", { "aria-label": t("Importing") }));
    try {
      const uploaded = await send(chosen, new URLSearchParams(options));
      accepted = chosen;
      redraw(outcome, question(uploaded.ambiguity), report(uploaded));
      await refreshSources();
    } catch (error) {
      const asked = error instanceof Refusal && question(error.ambiguity);
      settings.open ||= !asked;
      redraw(outcome, asked || notice("error", /** @type {Error} */ (error).message));
    }
  };
  const about = h("p", {}, t("A CSV, Excel, OpenDocument, JSON Lines or Parquet file. Only you can query it."));
  return form(submit, { class: "stack" }, about, file, settings, h("button", {}, t("Upload")), outcome);
}

export function showUploads() {
  const kept = h("div", { class: "stack" });
  const remove = async (/** @type {string} */ source) => {
    const name = sourceLabel(source);
    if (!(await agreed(t("Remove {}? Its history and its dashboards go with it.", name), t("Remove")))) return;
    await api(`uploads/${encodeURIComponent(name)}`, { method: "DELETE" });
    if (source === session.source) turnTo("");
    else await refreshSources();
  };
  const line = (/** @type {string} */ source) =>
    h(
      "div",
      { class: "row" },
      h("span", { class: "grow" }, sourceLabel(source)),
      button(t("Remove"), () => remove(source), { class: "quiet" }),
    );
  const list = () => redraw(kept, session.me.uploads.map(line));
  list();
  addEventListener("sources", list);
  const shown = dialog(t("Upload a file"), h("div", { class: "stack" }, uploadForm(), kept));
  shown.addEventListener("close", () => removeEventListener("sources", list));
}
