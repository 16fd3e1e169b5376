// Choosing part of a photo. The server does the cutting, so any format that it reads can be cropped.

import { $, ask } from "./dom.js";
import { onDrag } from "./drag.js";

const MIN_PERCENT = 5;
const sliders = [...$("crop-edges").querySelectorAll("input")];
const edges = () => sliders.map((slider) => slider.valueAsNumber);

/** Resolve to [left, top, right, bottom] as fractions, to null for the whole photo, or to `crop` if cancelled. */
export async function askForCrop(image, crop) {
  $("crop-frame").querySelector("img").src = image;
  show((crop ?? [0, 0, 1, 1]).map((edge) => Math.round(100 * edge)));
  const choice = await ask($("cropper"));
  return choice === "crop" ? edges().map((edge) => edge / 100) : choice === "whole" ? null : crop;
}

function show([left, top, right, bottom]) {
  [left, top] = [left, top].map((edge) => Math.min(Math.max(edge, 0), 100 - MIN_PERCENT));
  const wanted = [left, top, Math.max(right, left + MIN_PERCENT), Math.max(bottom, top + MIN_PERCENT)];
  sliders.forEach((slider, side) => (slider.value = wanted[side]));
  [left, top, right, bottom] = edges();
  $("crop-box").style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
}

$("crop-edges").oninput = () => show(edges());
onDrag($("crop-frame"), (first, latest) => {
  const box = $("crop-frame").getBoundingClientRect();
  const across = [first, latest].map((event) => (100 * (event.clientX - box.x)) / box.width);
  const down = [first, latest].map((event) => (100 * (event.clientY - box.y)) / box.height);
  show([Math.min(...across), Math.min(...down), Math.max(...across), Math.max(...down)]);
});
