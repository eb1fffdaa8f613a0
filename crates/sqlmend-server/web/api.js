// The server's API, and what the page remembers between visits.

import { language, t } from "./words.js";

/** @type {{ me: Me, source: string, confirm: boolean }} */
export const session = {
  me: {
    name: "",
    role: "",
    sources: [],
    uploads: [],
    max_upload_bytes: 0,
    has_model: false,
    needs_login: false,
    reviewed: [],
  },
  source: sessionStorage.getItem("source") ?? "",
  confirm: localStorage.getItem("confirm") === "true",
};

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{ message?: string, ambiguity?: Ambiguity }} problem
   */
  constructor(status, problem) {
    super(problem.message ?? `HTTP ${status}`);
    this.status = status;
    this.ambiguity = problem.ambiguity;
  }
}

/** @typedef {{ method?: string, body?: unknown, signal?: AbortSignal, headers?: Record<string, string> }} Call */

/**
 * @param {string} path
 * @param {Call} call
 * @returns {Promise<Response>}
 */
async function send(path, { method, body, signal, headers = {} }) {
  const token = sessionStorage.getItem("token");
  const address = new URL(`api/v1/${path}`, location.href);
  // On an English page, a Chinese question still gets its answer in Chinese.
  if (language === "zh") address.searchParams.set("language", language);
  const response = await fetch(address, {
    method: method ?? (body === undefined ? "GET" : "POST"),
    body: body === undefined || body instanceof Blob ? body : JSON.stringify(body),
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }), ...headers },
    signal,
  }).catch((error) => {
    throw signal?.aborted ? error : new Error(t("The server cannot be reached."));
  });
  if (response.ok) return response;
  throw new Refusal(response.status, await response.json().catch(() => ({})));
}

/**
 * @param {string} path
 * @param {Call} call
 * @returns {Promise<any>}
 */
export async function api(path, call = {}) {
  return (await send(path, call)).json();
}

/**
 * @param {string} path
 * @param {Record<string, string>} more
 * @returns {string}
 */
export function onSource(path, more = {}) {
  return `${path}?${new URLSearchParams({ source: session.source, ...more })}`;
}

/**
 * Posts, tells `hear` of each event, and gives the last. The work goes on if the page is reloaded.
 * @param {string} path
 * @param {unknown} body
 * @param {AbortSignal} signal
 * @param {(event: string, data: any) => void} hear
 * @returns {Promise<any>}
 */
export async function stream(path, body, signal, hear) {
  const response = await send(path, { body, signal, headers: { accept: "text/event-stream", prefer: "keep-running" } });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let part = await reader?.read(); part && !part.done; part = await reader?.read()) {
    const messages = (pending + part.value).split("\n\n");
    pending = messages.pop() ?? "";
    for (const [, event, data] of messages.map((text) => /^event: (\w+)\ndata: (.*)$/s.exec(text) ?? [])) {
      if (event === "answer") return JSON.parse(data);
      if (event) hear(event, JSON.parse(data));
    }
  }
  throw new Error(t("The connection to the server was lost."));
}

/**
 * Reads something again and again, until it is no longer running.
 * @param {string} path
 * @param {() => boolean} isWanted
 * @returns {Promise<any>} Null, if nobody waits for it any more.
 */
export async function finished(path, isWanted) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 700));
    if (!isWanted()) return null;
    const found = await api(path);
    if (!found.is_running && found.status !== "running") return found;
  }
}

/**
 * @param {string} name
 * @param {Blob} content
 */
export function saveFile(name, content) {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(content);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * @param {string} path
 * @param {Call} call
 */
export async function download(path, call = {}) {
  const response = await send(path, call);
  const name = /filename="(.*)"/.exec(response.headers.get("content-disposition") ?? "")?.[1];
  saveFile(name ?? "sqlmend", await response.blob());
}
