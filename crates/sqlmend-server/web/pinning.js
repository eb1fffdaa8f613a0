// Puts an answer on a dashboard.

import { api } from "./api.js";
import { dialog, form, h, select, toast } from "./dom.js";
import { t } from "./words.js";

/**
 * @param {Answer} answer
 * @param {string} suggested The tile's title.
 * @param {Display} display
 */
export async function pin(answer, suggested, display) {
  /** @type {[{ dashboards: (Dashboard & { id: string })[] }, Listed]} */
  const [{ dashboards }, { source }] = await Promise.all([api("dashboards"), api(`records/${answer.record}`)]);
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
  const submit = async () => {
    const id = target.value || (await api("dashboards", { body: { title: name.value || t("Dashboard"), source } })).id;
    const tile = { record: answer.record, attempt: answer.final_attempt, title: title.value, display };
    await api(`dashboards/${id}/tiles`, { body: tile });
    shown.close();
    toast(t("Pinned."));
  };
  const shown = dialog(
    t("Pin to a dashboard"),
    t("Close"),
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
