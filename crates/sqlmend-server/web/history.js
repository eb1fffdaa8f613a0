// Past records, those handed over for review, and the verified examples.

import { api, onSource, session } from "./api.js";
import { basisBadge, statusBadge } from "./badges.js";
import { Card } from "./card.js";
import { agreed, button, fill, h, notice, redraw, toast } from "./dom.js";
import { highlighted } from "./sql.js";
import { t, when } from "./words.js";

const PAGE = 50;

/**
 * @param {Listed} record
 * @returns {HTMLElement}
 */
function entry(record) {
  const { id, question, sql, created_at: createdAt, owner } = record;
  const isMarkedWrong = record.feedback?.right === false && !record.feedback.sql;
  const about = h("small", {}, owner !== session.me.name && `${owner} · `, when(createdAt));
  return h(
    "a",
    { class: "row entry", href: `#/record/${id}` },
    h("span", { class: "grow" }, question ?? sql),
    record.status === "answered" && !isMarkedWrong && basisBadge(record.basis),
    (record.status !== "answered" || record.feedback) && statusBadge(record),
    about,
  );
}

/**
 * A search box that reloads what is under it. A slow reply to an earlier text is dropped.
 * @param {(text: string) => Promise<Child>} load
 * @returns {Promise<Child>}
 */
export async function searchable(load) {
  const [box, found] = [
    h("input", { type: "search", placeholder: t("Search"), "aria-label": t("Search") }),
    h("div", { class: "stack" }, await load("")),
  ];
  box.addEventListener("input", () => {
    const text = box.value;
    load(text).then((items) => text === box.value && fill(found, items), toast);
  });
  return [box, found];
}

/**
 * @param {string} q
 * @returns {Promise<Child>}
 */
async function listing(q) {
  const list = h("div", { class: "card list" });
  const more = async (/** @type {Record<string, string>} */ from) => {
    /** @type {{ records: Listed[] }} */
    const { records } = await api(onSource("history", { ...(q && { q }), ...from }));
    const entries = records.map(entry);
    const older = list.querySelector("button");
    older?.remove();
    list.append(
      ...entries,
      ...(records.length === PAGE
        ? [button(t("Older"), () => more({ before: records[PAGE - 1].id }), { class: "quiet" })]
        : []),
    );
    if (older) entries[0]?.focus();
  };
  await more({});
  return list.hasChildNodes() ? list : h("p", { class: "empty" }, t("Nothing here yet."));
}

/** @param {HTMLElement} main */
export async function historyView(main) {
  const isReviewer = session.me.role !== "analyst";
  /** @type {[{ records: Listed[] }, { examples: { id: string, question: string, sql: string, outdated?: string }[] }]} */
  const [reviews, { examples }] = await Promise.all([
    isReviewer ? api("reviews") : { records: [] },
    api(onSource("examples")),
  ]);
  const remove = async (/** @type {string} */ id) => {
    if (!(await agreed(t("Remove this verified example?"), t("Remove")))) return;
    await api(onSource(`examples/${id}`), { method: "DELETE" });
    await historyView(main);
  };
  const shown = examples.map(({ id, question, sql, outdated }) =>
    h(
      "details",
      { class: "card", open: Boolean(outdated) },
      h("summary", {}, question),
      outdated && notice("warning", t("Set aside: {}", outdated)),
      highlighted(sql),
      isReviewer && button(t("Remove"), () => remove(id)),
    ),
  );
  redraw(
    main,
    reviews.records.length > 0 && [
      h("h1", {}, t("For you to review")),
      h("div", { class: "card list" }, reviews.records.map(entry)),
    ],
    h("h1", {}, t("History")),
    await searchable(listing),
    shown.length > 0 && [h("h1", {}, t("Verified examples")), shown],
  );
}

/**
 * @param {HTMLElement} main
 * @param {string} id
 */
export async function recordView(main, id) {
  /** @type {Opened} */
  const record = await api(`records/${encodeURIComponent(id)}`);
  const recorded = (/** @type {string} */ next) =>
    main.isConnected && history.replaceState(null, "", `#/record/${next}`);
  const card = new Card(record.question ?? "SQL", record.source, { recorded });
  fill(main, card.element);
  await card.open(record);
}
