// Makes, lists and revokes a dashboard's links.

import { api } from "./api.js";
import { button, dialog, fill, h, redraw, select } from "./dom.js";
import { t, when } from "./words.js";

/**
 * @param {string} path The dashboard's.
 * @param {string} query The filters that the link opens with.
 */
export async function share(path, query) {
  const [made, list] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const reload = async () => {
    /** @type {{ shares: { id: string, expires_at: string | null }[] }} */
    const { shares } = await api(`${path}/shares`);
    const revoke = (/** @type {string} */ id) =>
      api(`${path}/shares/${id}`, { method: "DELETE" })
        .then(() => fill(made))
        .then(reload);
    redraw(
      list,
      shares.map(({ id, expires_at: end }) =>
        h(
          "div",
          { class: "row" },
          h("small", { class: "grow" }, `${id.slice(0, 8)} · ${end ? t("Expires {}", when(end)) : t("Never")}`),
          button(t("Revoke"), () => revoke(id)),
        ),
      ),
    );
  };
  const expiry = select(
    t("Expiry"),
    [
      ...["1", "7", "30"].map((days) => /** @type {[string, string]} */ ([days, t("In {} days", days)])),
      ["", t("Never")],
    ],
    "7",
    () => {},
  );
  const make = async () => {
    const { secret } = await api(`${path}/shares`, {
      body: { expires_in_seconds: Number(expiry.value) * 86_400 || null },
    });
    // After the #, the secret reaches no server's log.
    const link = h("input", {
      readonly: true,
      "aria-label": t("Link"),
      value: new URL(`#/shared/${secret}${query}`, location.href).href,
    });
    fill(made, link);
    link.select();
    await reload();
  };
  await reload();
  dialog(
    t("Share"),
    h("p", {}, t("Anyone with the link sees these tiles as you do. It is shown only once.")),
    query && h("p", {}, t("It opens with the filters that you chose, and its readers can change them.")),
    h("div", { class: "row" }, expiry, button(t("Make a link"), make, { class: "primary" })),
    made,
    list,
  );
}
