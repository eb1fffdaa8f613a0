// Puts an answer on a dashboard.

import { api } from "./api.js";
import { dialog, form, h, select, toast } from "./dom.js";
import { t } from "./words.js";

/**
 * @param {Answer} answer
 * @param {string} source
 * @param {string} suggested The tile's title.
 * @param {Display} display
 */
export async function pin(answer, source, suggested, display) {
  /** @type {{ dashboards: (Dashboard & { id: string })[] }} */
  const { dashboards } = await api("dashboards");
  const options = dashboards
    .filter((board) => board.source === source)
    .map(({ id, title }) => /** @type {[string, string]} */ ([id, title]));
  const title = h("input", { value: suggested, required: true, autofocus: true, "aria-label": t("Title") });
  const name = h("input", {
    placeholder: t("New dashboard"),
    "aria-label": t("New dashboard"),
    hidden: options.length > 0,
  });
  const target = select(
    t("Dashboard"),
    [...options, ["", t("New dashboard")]],
    options[0]?.[0] ?? "",
    (id) => (name.hidden = id !== ""),
  );
  // With these, sending the form again after a failure makes neither a second dashboard nor a second tile.
  const tileId = crypto.getRandomValues(new Uint32Array(1))[0].toString(16);
  let created = "";
  const submit = async () => {
    if (!target.value && !created)
      created = (await api("dashboards", { body: { title: name.value.trim() || t("Dashboard"), source } })).id;
    const tile = { id: tileId, record: answer.record, attempt: answer.final_attempt, title: title.value, display };
    await api(`dashboards/${target.value || created}/tiles`, { body: tile });
    shown.close();
    toast(t("Pinned."));
  };
  const shown = dialog(
    t("Pin to a dashboard"),
    form(
      submit,
      { class: "stack" },
      title,
      options.length > 0 && target,
      name,
      h("button", { class: "primary" }, t("Pin")),
    ),
  );
}
