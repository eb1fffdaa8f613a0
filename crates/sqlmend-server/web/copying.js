// What reaches the clipboard is the exact value, however it is rounded on the screen.

/**
 * @param {Cell} value
 * @param {boolean} isNumber
 * @returns {string} As a spreadsheet takes it: one cell, and never a formula.
 */
export function pasteable(value, isNumber) {
  let text = String(value ?? "");
  if (!isNumber && /^\s*[=+\-@]/.test(text)) text = `'${text}`;
  return /[\t\n\r"]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {ClipboardEvent} event */
export function copyExactly(event) {
  const selection = getSelection();
  if (!selection || selection.isCollapsed) return;
  const range = selection.getRangeAt(0);
  const common = range.commonAncestorContainer;
  const holder = (common instanceof Element ? common : common.parentElement)?.closest(".scroll, .figures, .picture");
  if (!holder) return;
  /** @type {Map<Element | null, string[]>} */
  const lines = new Map();
  let hasNumber = false;
  for (const cell of holder.querySelectorAll("[data-exact]")) {
    const text = cell.firstChild;
    const isOnlyTouched = range.endOffset === 0 && cell.contains(range.endContainer);
    if (!text || !range.intersectsNode(text) || isOnlyTouched) continue;
    hasNumber ||= cell.classList.contains("number");
    const line = cell.closest("tr");
    lines.set(line, [...(lines.get(line) ?? []), cell.getAttribute("data-exact") ?? ""]);
  }
  if (!hasNumber && [...lines.values()].flat().length < 2) return;
  event.clipboardData?.setData("text/plain", [...lines.values()].map((cells) => cells.join("\t")).join("\n"));
  event.preventDefault();
}
