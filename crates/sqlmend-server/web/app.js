// The frame of the page: signing in, the bar at the top, and which view the address shows.

import { analysisView } from "./analysis.js";
import { api, Refusal, session } from "./api.js";
import { askView } from "./ask.js";
import { dashboardView, sharedView } from "./dashboard.js";
import { button, fill, form, h, notice, select } from "./dom.js";
import { historyView, recordView } from "./history.js";
import { qualityView } from "./quality.js";
import { schemaView } from "./schema.js";
import { showUploads, sourceLabel, uploadForm } from "./upload.js";
import { language, t } from "./words.js";

/** @type {Record<string, [string | null, (main: HTMLElement, rest: string) => Promise<void>]>} */
const VIEWS = {
  ask: ["Ask", askView],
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

/**
 * @param {string | null} current With none, there is nowhere else to go.
 * @returns {HTMLElement}
 */
function topBar(current) {
  const link = (/** @type {string} */ name) =>
    VIEWS[name][0] && h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, t(VIEWS[name][0]));
  const theme = (/** @type {string} */ name) =>
    localStorage.setItem("theme", (document.documentElement.dataset.theme = name));
  const sources = session.me.sources.map((name) => /** @type {[string, string]} */ ([name, sourceLabel(name)]));
  return h(
    "header",
    { class: "top" },
    h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), "sqlmend"),
    current && h("nav", {}, Object.keys(VIEWS).map(link)),
    h("span", { class: "grow" }),
    current &&
      sources.length > 1 &&
      select(t("Source"), sources, session.source, (name) => rememberAndReload(sessionStorage, "source", name)),
    current && session.me.max_upload_bytes > 0 && button(t("Upload a file"), showUploads, { class: "quiet" }),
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
  );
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

async function show() {
  const [, wanted, rest = ""] = location.hash.split("/");
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "ask";
  // Each visit has its own element, so a view that loads late cannot draw over the next.
  const main = h("main", { class: `stack ${name}` });
  try {
    if (name !== "shared" && session.me.sources.length === 0) session.me = await api("me");
    if (!session.me.sources.includes(session.source)) session.source = session.me.sources[0];
    fill(document.body, topBar(name === "shared" ? null : name), main);
    if (name === "shared" || session.source) await VIEWS[name][1](main, rest);
    else fill(main, h("section", { class: "card stack narrow" }, h("h1", {}, t("Upload a file")), uploadForm()));
  } catch (error) {
    if (error instanceof Refusal && error.status === 401)
      fill(document.body, topBar(null), h("main", {}, signIn(error)));
    else fill(main, notice("error", /** @type {Error} */ (error).message));
    if (!document.querySelector("main")) fill(document.body, topBar(null), main);
  }
}

document.documentElement.lang = language;
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "System";
addEventListener("hashchange", show);
show();
