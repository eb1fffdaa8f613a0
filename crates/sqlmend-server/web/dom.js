// Builds elements. Text only ever becomes text nodes, so no value can become markup.

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function flattened(children) {
  return children.flatMap((child) => (Array.isArray(child) ? flattened(child) : child ? [child] : []));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, unknown>} attributes Functions are listeners, by the event's name.
 * @param {Child[]} children
 * @returns {E}
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, /** @type {EventListener} */ (value));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...flattened(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, unknown>} attributes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function h(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Record<string, unknown>} attributes
 * @param {...Child} children
 * @returns {SVGElement}
 */
export function svg(tag, attributes, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...flattened(children));
}

/**
 * @param {string} kind
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function notice(kind, ...children) {
  return h("div", { class: `notice ${kind}`, role: kind === "error" ? "alert" : null }, children);
}

/**
 * Says something for a few seconds.
 * @param {unknown} said An error, or a text.
 */
export function toast(said) {
  if (said instanceof DOMException && said.name === "AbortError") return;
  const shown = h("div", { class: "toast", role: "status" }, said instanceof Error ? said.message : String(said));
  (document.querySelector("dialog[open]") ?? document.body).append(shown);
  setTimeout(() => shown.remove(), 6000);
}

/**
 * @param {string} label
 * @param {() => unknown} act If it fails, the person is told why.
 * @param {Record<string, unknown>} attributes
 * @returns {HTMLButtonElement}
 */
export function button(label, act, attributes = {}) {
  return h("button", { type: "button", click: () => Promise.resolve().then(act).catch(toast), ...attributes }, label);
}

/**
 * @param {() => unknown} act
 * @param {Record<string, unknown>} attributes
 * @param {...Child} children
 * @returns {HTMLFormElement}
 */
export function form(act, attributes, ...children) {
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    Promise.resolve().then(act).catch(toast);
  };
  return h("form", { submit, ...attributes }, children);
}

/**
 * @param {string} label
 * @param {[string, string][]} options Each value with its text.
 * @param {string} chosen
 * @param {(value: string) => unknown} change
 * @returns {HTMLSelectElement}
 */
export function select(label, options, chosen, change) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  const list = h("select", { "aria-label": label }, items);
  list.addEventListener("change", () => Promise.resolve(change(list.value)).catch(toast));
  return list;
}

/**
 * @param {string} title
 * @param {string} closeLabel
 * @param {...Child} children
 * @returns {HTMLDialogElement}
 */
export function dialog(title, closeLabel, ...children) {
  const shown = h("dialog", { "aria-label": title });
  fill(
    shown,
    h(
      "header",
      { class: "row" },
      h("h2", { class: "grow" }, title),
      button(closeLabel, () => shown.close(), { class: "quiet" }),
    ),
    children,
  );
  shown.addEventListener("close", () => shown.remove());
  document.body.append(shown);
  shown.showModal();
  return shown;
}
