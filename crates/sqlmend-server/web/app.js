// The frame of the page: signing in, the bar at the top, and which view the address shows.

import { analysisView } from "./analysis.js";
import { api, Refusal, session } from "./api.js";
import { askView } from "./ask.js";
import { dashboardView, sharedView } from "./dashboards.js";
import { copyExactly } from "./copying.js";
import { button, dropSecondClick, fill, form, h, notice, redraw, select, takeFocus } from "./dom.js";
import { historyView, recordView } from "./history.js";
import { metricsView } from "./metrics.js";
import { qualityView } from "./quality.js";
import { schemaView } from "./schema.js";
import { showUploads, sourceLabel, uploadForm } from "./upload.js";
import { language, t } from "./words.js";

/** @type {Record<string, [string | null, (main: HTMLElement, id: string, parameters: URLSearchParams) => Promise<void>]>} */
const VIEWS = {
  ask: ["Ask", askView],
  metrics: ["Metrics", metricsView],
  analyses: ["Analyses", analysisView],
  dashboards: ["Dashboards", dashboardView],
  history: ["History", historyView],
  schema: ["Schema", schemaView],
  quality: ["Quality", qualityView],
  record: [null, recordView],
  shared: [null, sharedView],
};

/**
 * @param {Storage} storage
 * @param {string} key
 * @param {string} value
 */
function rememberAndReload(storage, key, value) {
  storage.setItem(key, value);
  location.reload();
}

/** @param {string} name */
function turnToSource(name) {
  // What the address names belongs to the source that is being left.
  history.replaceState(
    null,
    "",
    location.hash.split("/").slice(0, 2).join("/").replace("record", "history") || "#/ask",
  );
  rememberAndReload(sessionStorage, "source", name);
}

/**
 * @param {string | null} current With none, there is nowhere else to go.
 * @returns {Child}
 */
function topBar(current) {
  const link = (/** @type {string} */ name) =>
    VIEWS[name][0] && h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, t(VIEWS[name][0]));
  const theme = (/** @type {string} */ name) =>
    localStorage.setItem("theme", (document.documentElement.dataset.theme = name));
  const sources = session.me.sources.map((name) => /** @type {[string, string]} */ ([name, sourceLabel(name)]));
  return [
    h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), "sqlmend"),
    current && h("nav", {}, Object.keys(VIEWS).map(link)),
    h("span", { class: "grow" }),
    current && sources.length > 1 && select(t("Source"), sources, session.source, turnToSource),
    current &&
      session.me.max_upload_bytes > 0 &&
      button(t("Upload a file"), showUploads, { class: "quiet", "data-key": "upload" }),
    select(
      t("Theme"),
      ["System", "Light", "Dark"].map((name) => [name, t(name)]),
      document.documentElement.dataset.theme ?? "",
      theme,
    ),
    button(
      language === "zh" ? "English" : "中文",
      () => rememberAndReload(localStorage, "language", language === "zh" ? "en" : "zh"),
      { class: "quiet" },
    ),
    current &&
      sessionStorage.getItem("token") &&
      button(t("Sign out"), () => rememberAndReload(sessionStorage, "token", ""), { class: "quiet" }),
  ];
}

/**
 * @param {Refusal} refusal
 * @returns {HTMLElement}
 */
function signIn(refusal) {
  const token = h("input", {
    type: "password",
    "aria-label": t("Token"),
    autocomplete: "off",
    required: true,
    autofocus: true,
  });
  const submit = () => rememberAndReload(sessionStorage, "token", token.value.replace(/[^\w]/g, ""));
  const failure = sessionStorage.getItem("token") && notice("error", refusal.message);
  return form(
    submit,
    { class: "card stack narrow" },
    h("h1", {}, t("Sign in")),
    h("p", {}, t("Paste the token that you were given.")),
    failure,
    token,
    h("button", { class: "primary" }, t("Sign in")),
  );
}

/** @returns {Child} Each record that a reviewer has settled, until its owner has looked at it. */
function reviewNews() {
  const key = `reviews seen ${session.me.name}`;
  /** @type {string[]} */
  const seen = JSON.parse(localStorage.getItem(key) ?? "[]");
  const unseen = session.me.reviewed.filter(({ record }) => !seen.includes(record));
  return unseen.map(({ record, by, question }) => {
    const dismiss = () => {
      seen.push(record);
      localStorage.setItem(key, JSON.stringify(seen.slice(-100)));
      shown.remove();
    };
    const link = h("a", { href: `#/record/${record}`, click: dismiss }, question ?? "SQL");
    const shown = notice(
      "good",
      t("{} has reviewed your answer:", by),
      " ",
      link,
      " ",
      button(t("Close"), dismiss, { class: "quiet" }),
    );
    return shown;
  });
}

const header = h("header", { class: "top" });
/** @type {string | null} The view on show, if the person may leave it for others. */
let currentView = null;

async function show() {
  const [path, ...query] = location.hash.split("?");
  const [, wanted, id = ""] = path.split("/");
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "ask";
  // Each visit has its own element, so a view that loads late cannot draw over the next.
  const main = h("main", { class: `stack ${name}` });
  const news = h("aside", { class: "news" });
  fill(document.body, header, news, main);
  currentView = null;
  try {
    if (name !== "shared") {
      session.me = await api("me");
      currentView = name;
      if (!session.me.sources.includes(session.source)) session.source = session.me.sources[0];
      fill(news, reviewNews());
    }
    fill(header, topBar(currentView));
    takeFocus(main);
    if (name === "shared" || session.source) await VIEWS[name][1](main, id, new URLSearchParams(query.join("?")));
    else fill(main, h("section", { class: "card stack narrow" }, h("h1", {}, t("Upload a file")), uploadForm()));
  } catch (error) {
    const mustSignIn = error instanceof Refusal && error.status === 401;
    if (mustSignIn) currentView = null;
    fill(header, topBar(currentView));
    if (mustSignIn) fill(main, signIn(error));
    else fill(main, notice("error", /** @type {Error} */ (error).message), h("div", {}, button(t("Try again"), show)));
    main.querySelector("input")?.focus();
  }
}

document.documentElement.lang = language;
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "System";
addEventListener("hashchange", show);
addEventListener("sources", () => redraw(header, topBar(currentView)));
addEventListener("click", dropSecondClick, { capture: true });
document.addEventListener("copy", copyExactly);
show();
