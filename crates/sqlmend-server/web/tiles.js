// A tile, as a dashboard's owner and those with a link both see it.

import { basisBadge, basisMeaning } from "./badges.js";
import { chart, displays } from "./chart.js";
import { h, notice } from "./dom.js";
import { capNotice, table } from "./table.js";
import { periodText } from "./trail.js";
import { t, when } from "./words.js";

/**
 * @param {TileResult} tile
 * @param {Child} controls
 * @param {Child} title Stands in for the heading.
 * @returns {HTMLElement}
 */
export function tileCard(tile, controls, title = null) {
  // A filter can change a result's shape, and a number must not stand for several rows.
  const display = displays(tile).includes(tile.display) ? tile.display : "table";
  const height = 30 + 90 * tile.height;
  const periods = tile.periods.map(periodText);
  const unfiltered = tile.unfiltered.length > 0 ? t("Not filtered by {}", tile.unfiltered.join(", ")) : "";
  const filters = [...new URLSearchParams(location.hash.split("?")[1])].map(([name, value]) => {
    const [key, column] = name.split(/:(.*)/s);
    return `${column} ${{ from: "≥", to: "≤" }[key] ?? "="} ${value}`;
  });
  const remarks = [...periods, ...filters, unfiltered, ...tile.warnings, basisMeaning(tile.basis)];
  let content = display === "table" ? table(tile) : chart(tile, display, { title: tile.title, remarks, height });
  if (display === "table") content.style.maxHeight = `${height + 40}px`;
  if (tile.message) content = notice("error", h("b", {}, t("This tile cannot run")), " ", tile.message);
  const card = h(
    "article",
    { class: "card stack tile" },
    h(
      "div",
      { class: "row" },
      title ?? h("h2", { class: "grow" }, tile.title || t("Untitled")),
      basisBadge(tile.basis),
    ),
    h(
      "div",
      { class: "picture" },
      content,
      capNotice(tile),
      tile.warnings.map((warning) => notice("warning", warning)),
    ),
    unfiltered && notice("note", unfiltered),
    h("small", {}, [...periods, t("Ran {}", when(tile.ran_at))].join(" · ")),
    controls,
  );
  card.style.setProperty("--width", String(tile.width));
  return card;
}
