// Text that has been typed and not yet sent. It outlasts a reload, for as long as the tab is open.

import { session } from "./api.js";

export class Draft {
  /** @param {string} name */
  constructor(name) {
    this.key = `draft ${session.me.name} ${name}`;
  }

  /** @returns {string | null} */
  read() {
    return sessionStorage.getItem(this.key);
  }

  /** @param {string} text */
  write(text) {
    sessionStorage.setItem(this.key, text);
  }

  clear() {
    sessionStorage.removeItem(this.key);
  }

  /** @param {HTMLInputElement | HTMLTextAreaElement} box It gets the draft, and what is typed into it is kept. */
  bind(box) {
    box.value = this.read() ?? box.value;
    box.addEventListener("input", () => this.write(box.value));
  }
}
