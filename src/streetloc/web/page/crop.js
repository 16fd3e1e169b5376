// Choosing part of a photo. The server does the cutting, so any format that it reads can be cropped.

import { $, ask } from "./dom.js";
import { onDrag } from "./drag.js";

const MIN_PERCENT = 5;
const MIN_DRAG_PX = 6;
const GRIP_PX = 16;
const sliders = [...$("crop-edges").querySelectorAll("input")];
const edges = () => sliders.map((slider) => slider.valueAsNumber);
const isWhole = (box) => box.join() === "0,0,100,100";
let before = null;

/** Resolve to [left, top, right, bottom] as fractions, to null for the whole photo, or to `crop` if cancelled. */
export async function askForCrop(image, crop) {
  $("crop-frame").querySelector("img").src = image;
  show((crop ?? [0, 0, 1, 1]).map((edge) => Math.round(100 * edge)));
  const choice = await ask($("cropper"));
  if (!choice) return crop;
  return choice === "whole" || isWhole(edges()) ? null : edges().map((edge) => edge / 100);
}

function show([left, top, right, bottom]) {
  [left, top] = [left, top].map((edge) => Math.min(Math.max(edge, 0), 100 - MIN_PERCENT));
  const wanted = [left, top, Math.max(right, left + MIN_PERCENT), Math.max(bottom, top + MIN_PERCENT)];
  sliders.forEach((slider, side) => (slider.value = wanted[side]));
  [left, top, right, bottom] = edges();
  $("crop-box").style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
}

/** Return the box after a drag, all in percent: from an edge it resizes, from inside it moves, else it is drawn anew. */
function dragged(box, from, to, grip) {
  const within = (margin) => from.every((at, axis) => at > box[axis] - margin[axis] && at < box[axis + 2] + margin[axis]);
  const held = box.map((edge, side) => Math.abs(from[side % 2] - edge) < Math.min(grip[side % 2], (box[(side % 2) + 2] - box[side % 2]) / 3));
  if (within(grip) && held.includes(true)) return box.map((edge, side) => (held[side] ? to[side % 2] : edge));
  if (within([0, 0]) && !isWhole(box)) {
    const step = from.map((at, axis) => Math.round(Math.min(Math.max(to[axis] - at, -box[axis]), 100 - box[axis + 2])));
    return box.map((edge, side) => edge + step[side % 2]);
  }
  return [Math.min, Math.max].flatMap((pick) => from.map((at, axis) => pick(at, to[axis])));
}

$("crop-edges").oninput = () => show(edges());
onDrag($("crop-frame"), (first, latest, phase) => {
  before ??= edges();
  const { x, y, width, height } = $("crop-frame").getBoundingClientRect();
  const [from, to] = [first, latest].map(({ clientX, clientY }) => [(100 * (clientX - x)) / width, (100 * (clientY - y)) / height]);
  const isClick = Math.hypot(latest.clientX - first.clientX, latest.clientY - first.clientY) < MIN_DRAG_PX;
  show(isClick || phase === "cancelled" ? before : dragged(before, from, to, [(100 * GRIP_PX) / width, (100 * GRIP_PX) / height]));
  if (phase !== "moving") before = null;
});
