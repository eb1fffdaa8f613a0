// Uploading a data file, and removing one.

import { api, session } from "./api.js";
import { button, dialog, fill, form, h, notice, select } from "./dom.js";
import { t } from "./words.js";

const ENDINGS = ".csv,.tsv,.txt,.xlsx,.xlsm,.xls,.ods,.jsonl,.ndjson,.parquet";

/** @type {[string, string, [string, string][]][]} Each option with its label, its values and their examples. */
const CHOICES = [
  [
    "date_order",
    "Date order",
    [
      ["dmy", "31/12/2026"],
      ["mdy", "12/31/2026"],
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

/**
 * @param {Uploaded} uploaded
 * @returns {Child}
 */
function report({ source, tables }) {
  const read = tables.map(({ name, notes }) => [
    h("h3", {}, name),
    notes.length
      ? h(
          "ul",
          {},
          notes.map((note) => h("li", {}, note)),
        )
      : h("p", {}, t("Read as it is.")),
  ]);
  return [read, button(t("Ask about it"), () => turnTo(source), { class: "primary" })];
}

/** @returns {HTMLElement} */
export function uploadForm() {
  const file = h("input", { type: "file", accept: ENDINGS, required: true, "aria-label": t("File") });
  const [options, outcome] = [new URLSearchParams(), h("div", { class: "stack", "aria-live": "polite" })];
  const choose = (/** @type {string} */ key) => (/** @type {string} */ value) =>
    value ? options.set(key, value) : options.delete(key);
  const heading = h("input", { type: "number", min: 0, placeholder: t("Detect") });
  const choices = CHOICES.map(([key, label, values]) =>
    h(
      "label",
      { class: "row" },
      h("span", { class: "grow" }, t(label)),
      select(
        t(label),
        [["", t("Detect")], ...values.map(([value, text]) => /** @type {[string, string]} */ ([value, t(text)]))],
        "",
        choose(key),
      ),
    ),
  );
  const settings = h(
    "details",
    {},
    h("summary", {}, t("How to read it")),
    h(
      "div",
      { class: "stack" },
      choices,
      h("label", { class: "row" }, h("span", { class: "grow" }, t("Header row")), heading),
    ),
  );
  const submit = async () => {
    choose("header_row")(heading.value);
    fill(outcome, h("progress", { "aria-label": t("Importing") }));
    try {
      for (const chosen of file.files ?? []) fill(outcome, report(await send(chosen, options)));
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      settings.open ||= message.includes("--");
      fill(outcome, notice("error", message));
    }
  };
  return form(
    submit,
    { class: "stack" },
    h("p", {}, t("A CSV, Excel, OpenDocument, JSON Lines or Parquet file. Only you can query it.")),
    file,
    settings,
    h("button", {}, t("Upload")),
    outcome,
  );
}

export function showUploads() {
  const remove = async (/** @type {string} */ source) => {
    await api(`uploads/${encodeURIComponent(sourceLabel(source))}`, { method: "DELETE" });
    turnTo(session.source);
  };
  const kept = session.me.uploads.map((source) =>
    h(
      "div",
      { class: "row" },
      h("span", { class: "grow" }, sourceLabel(source)),
      button(t("Remove"), () => remove(source), { class: "quiet" }),
    ),
  );
  dialog(t("Upload a file"), t("Close"), h("div", { class: "stack" }, uploadForm(), kept));
}
