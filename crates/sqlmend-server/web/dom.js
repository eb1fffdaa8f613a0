// Builds elements. Text only ever becomes text nodes, so no value can become markup.

import { t, withoutFlags } from "./words.js";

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
 * Fills an element again, and gives the focus back to the control with the same `data-key`, or else to the element.
 * @param {HTMLElement} parent
 * @param {...Child} children
 */
export function redraw(parent, ...children) {
  const focused = document.activeElement;
  const hadFocus = parent.contains(focused);
  const key = focused?.getAttribute("data-key");
  const caret = focused instanceof HTMLInputElement ? focused.selectionStart : null;
  fill(parent, children);
  if (!hadFocus) return;
  const successor = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]:not(:disabled)`);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  else takeFocus(parent);
  if (successor instanceof HTMLInputElement && caret !== null) successor.setSelectionRange(caret, caret);
}

/** @param {HTMLElement} element */
export function takeFocus(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/**
 * @param {string} kind
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function notice(kind, ...children) {
  const worded = children.map((child) => (typeof child === "string" ? withoutFlags(child) : child));
  return h("div", { class: `notice ${kind}`, role: kind === "error" ? "alert" : null }, worded);
}

/**
 * Says something for a few seconds.
 * @param {unknown} said An error, or a text.
 */
export function toast(said) {
  if (said instanceof DOMException && said.name === "AbortError") return;
  const text = said instanceof Error ? said.message : String(said);
  const shown = h("div", { class: "toast", role: "status" }, withoutFlags(text));
  document.querySelector(".toast")?.remove();
  (document.querySelector("dialog[open]") ?? document.body).append(shown);
  setTimeout(() => shown.remove(), 6000);
}

/**
 * @param {() => unknown} act If it fails, the person is told why.
 * @returns {() => Promise<void>} It does nothing while an earlier call is under way.
 */
function oneAtATime(act) {
  let isBusy = false;
  return async () => {
    if (isBusy) return;
    isBusy = true;
    try {
      await act();
    } catch (error) {
      toast(error);
    }
    isBusy = false;
  };
}

/**
 * @param {Child} label
 * @param {() => unknown} act
 * @param {Record<string, unknown>} attributes
 * @returns {HTMLButtonElement}
 */
export function button(label, act, attributes = {}) {
  return h("button", { type: "button", click: oneAtATime(act), ...attributes }, label);
}

/**
 * @param {() => unknown} act
 * @param {Record<string, unknown>} attributes
 * @param {...Child} children
 * @returns {HTMLFormElement}
 */
export function form(act, attributes, ...children) {
  const guarded = oneAtATime(act);
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    guarded();
  };
  return h("form", { submit, ...attributes }, children);
}

/**
 * @param {string} label
 * @param {string[][]} options Each value with its text.
 * @param {string} chosen
 * @param {(value: string) => unknown} change
 * @param {string} key Tells it from others with the same label, when it is redrawn.
 * @returns {HTMLSelectElement}
 */
export function select(label, options, chosen, change, key = label) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  const list = h("select", { "aria-label": label, "data-key": key }, items);
  list.addEventListener("change", () => Promise.resolve(change(list.value)).catch(toast));
  return list;
}

/**
 * @param {string} title
 * @param {...Child} children
 * @returns {HTMLDialogElement}
 */
export function dialog(title, ...children) {
  const shown = h("dialog", { "aria-label": title });
  fill(
    shown,
    h(
      "header",
      { class: "row" },
      h("h2", { class: "grow" }, title),
      button(t("Close"), () => shown.close(), { class: "quiet" }),
    ),
    children,
  );
  shown.addEventListener("close", () => shown.remove());
  document.body.append(shown);
  shown.showModal();
  return shown;
}

/**
 * Asks before something that cannot be undone.
 * @param {string} question
 * @param {string} action The label of the button that agrees.
 * @returns {Promise<boolean>}
 */
export function agreed(question, action) {
  const refuse = button(t("Cancel"), () => shown.close(), { autofocus: true });
  const agree = button(action, () => shown.close("agreed"), { class: "primary" });
  const shown = dialog(action, h("p", {}, question), h("div", { class: "row" }, agree, refuse));
  return new Promise((resolve) => shown.addEventListener("close", () => resolve(shown.returnValue === "agreed")));
}

/**
 * @param {Element} element
 * @param {() => unknown} act Called once, when the element first comes near the screen.
 */
export function whenSeen(element, act) {
  const watcher = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      watcher.disconnect();
      act();
    },
    { rootMargin: "600px" },
  );
  watcher.observe(element);
}

/**
 * The second click of a double click would land on whatever the first one put under the pointer.
 * @param {MouseEvent} event
 */
export function dropSecondClick(event) {
  const isOnButton = event.target instanceof Element && event.target.closest("button:not(th button)");
  if (event.detail < 2 || !isOnButton) return;
  event.preventDefault();
  event.stopPropagation();
}
