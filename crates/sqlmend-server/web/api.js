// The server's API, and what the page remembers between visits.

/** @type {{ me: Me, source: string, confirm: boolean }} */
export const session = {
  me: { name: "", role: "", sources: [], uploads: [], max_upload_bytes: 0, has_model: false, needs_login: false },
  source: sessionStorage.getItem("source") ?? "",
  confirm: localStorage.getItem("confirm") === "true",
};

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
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
  const response = await fetch(`api/v1/${path}`, {
    method: method ?? (body === undefined ? "GET" : "POST"),
    body: body === undefined || body instanceof Blob ? body : JSON.stringify(body),
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }), ...headers },
    signal,
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.message ?? `HTTP ${response.status}`);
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
 * Posts, tells `hear` of each event, and gives the last.
 * @param {string} path
 * @param {unknown} body
 * @param {AbortSignal} signal
 * @param {(event: string, data: any) => void} hear
 * @returns {Promise<any>}
 */
export async function stream(path, body, signal, hear) {
  const response = await send(path, { body, signal, headers: { accept: "text/event-stream" } });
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
  throw new Error("The connection to the server was lost.");
}

/** @param {string} path */
export async function download(path) {
  const [response, link] = [await send(path, {}), document.createElement("a")];
  link.download = /filename="(.*)"/.exec(response.headers.get("content-disposition") ?? "")?.[1] ?? "sqlmend";
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
