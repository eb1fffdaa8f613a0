// Saves a chart as a PNG file, with its title, its legend, and all that it says beside them.

import { saveFile } from "./api.js";

const MARGIN = 16;
const LINE = 20;
/** Browsers refuse a canvas that is taller. */
const MOST_PIXELS = 32_000;
const PAINT = ["fill", "stroke", "stroke-width", "font-family", "font-size"];

/**
 * The page's style sheet does not reach into an image, so each part carries its own paint.
 * @param {SVGElement} drawing
 * @returns {Promise<HTMLImageElement>}
 */
async function imageOf(drawing) {
  const copy = /** @type {SVGElement} */ (drawing.cloneNode(true));
  const copiedParts = copy.querySelectorAll("*");
  for (const [index, part] of drawing.querySelectorAll("*").entries()) {
    const style = getComputedStyle(part);
    for (const name of PAINT) copiedParts[index].setAttribute(name, style.getPropertyValue(name));
  }
  const image = new Image();
  image.src = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" }));
  await image.decode();
  URL.revokeObjectURL(image.src);
  return image;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} width
 * @returns {string[]}
 */
function wrapped(pen, text, width) {
  const lines = [""];
  for (const { segment } of new Intl.Segmenter(undefined, { granularity: "word" }).segment(text)) {
    if (pen.measureText(lines[lines.length - 1] + segment).width > width) lines.push("");
    lines[lines.length - 1] += segment;
  }
  return lines.map((line) => line.trim()).filter(Boolean);
}

/**
 * @param {HTMLElement} figure
 * @param {string[]} above
 * @param {string[]} below
 */
export async function saveImage(figure, above, below) {
  const drawing = figure.querySelector("svg");
  const canvas = document.createElement("canvas");
  const pen = canvas.getContext("2d");
  if (!drawing || !pen) return;
  const image = await imageOf(drawing);
  const { color, fontFamily, backgroundColor } = getComputedStyle(figure.closest(".card, dialog") ?? document.body);
  const font = `13px ${fontFamily}`;
  pen.font = font;
  const heads = above.flatMap((text) => wrapped(pen, text, image.width));
  const feet = below.flatMap((text) => wrapped(pen, text, image.width));
  const keys = [...figure.querySelectorAll(".legend li")];
  const height = image.height + LINE * (heads.length + keys.length + feet.length) + 3 * MARGIN;
  const scale = Math.min(2, MOST_PIXELS / height);
  canvas.width = scale * (image.width + 2 * MARGIN);
  canvas.height = scale * height;
  pen.fillStyle = backgroundColor;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(scale, scale);
  pen.font = font;
  pen.textBaseline = "top";
  let y = MARGIN;
  const write = (/** @type {string} */ text, indent = 0) => {
    pen.fillStyle = color;
    pen.fillText(text, MARGIN + indent, y);
    y += LINE;
  };
  for (const line of heads) write(line);
  pen.drawImage(image, MARGIN, y);
  y += image.height + MARGIN;
  for (const key of keys) {
    pen.fillStyle = getComputedStyle(key.children[0]).color;
    pen.fillRect(MARGIN, y, 12, 12);
    write(key.textContent ?? "", 18);
  }
  for (const line of feet) write(line);
  canvas.toBlob((content) => content && saveFile("sqlmend-chart.png", content));
}
