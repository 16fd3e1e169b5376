// The photo and a candidate in the whole window, at their own resolution, with linked zoom and pan.

import { call, upload } from "./api.js";
import { $, svg } from "./dom.js";
import { onPanAndZoom } from "./gestures.js";
import { flatLens, panoramaLens, span } from "./lenses.js";
import { fileName, listed, sentence } from "./words.js";

const MAX_ZOOM = 32;
const SHARPEN_AFTER_MS = 150;
const ROUGH_DENSITY = 0.5;
const START = { zoom: 1, centre: [0.5, 0.5] };
const panes = [...$("panes").querySelectorAll(".pane")].map((element) => ({
  element,
  canvas: element.querySelector("canvas"),
  label: element.querySelector("figcaption"),
}));
let shown = null;
let frame = null;
let sharpening = null;

/** Hundreds of solid lines would hide the pictures. */
export const lineOpacity = (lines) => Math.min(0.75, 45 / lines);
const sizeOf = ({ element }) => [element.clientWidth, element.clientHeight];

/** Open a pair of windows, which belongs to an entry of a photo's answer. */
export async function compare(photo, { evidence, title }, pair) {
  const { answer, asked } = photo.result;
  const undone = answer.location.undone.length > 0;
  const own = (shown = { pair, stop: new AbortController(), notes: [] });
  const { path, credit, licence } = evidence.candidate;
  const names = [listed("Your photo", photo.name), listed(title, fileName(path), credit, licence)];
  const sides = [pair.photo, pair.reference];
  const sources = [() => call("original", upload([photo], own.stop.signal)), () => call(evidence.source, { signal: own.stop.signal })];
  $("as-sent").checked = false;
  $("as-sent-label").hidden = !undone;
  $("compare-note").textContent = "Loading the full resolution…";
  panes.forEach((pane, side) => {
    Object.assign(pane, { lens: null, original: null, view: START }).label.textContent = names[side];
  });
  $("compare").showModal();
  await Promise.all(
    panes.map(async (pane, side) => {
      try {
        const preview = answer.images[sides[side].image];
        if (preview) show(own, pane, { lens: flatLens(await decoded(preview)) });
        const image = await createImageBitmap(await sources[side]());
        const lens = sides[side].sphere ? panoramaLens(image, sides[side]) : flatLens(image, (!side && asked.crop) || undefined);
        // The lines belong to the corrected photo, so the file itself is only offered.
        show(own, pane, !side && undone ? { original: lens } : { lens });
        if (shown === own) pane.label.textContent = listed(names[side], `${image.width} × ${image.height}`);
      } catch (error) {
        own.notes.push(sentence(error.message));
      }
    }),
  );
  const around = sides.some(({ sphere }) => sphere) ? "Drag a panorama to look around" : "Drag to move";
  if (shown === own) $("compare-note").textContent = own.notes.join(" ") || `${around}; scroll or pinch to zoom. Arrow keys, + and − work too.`;
}

async function decoded(src) {
  const image = Object.assign(new Image(), { src });
  await image.decode();
  return image;
}

function show(comparison, pane, lenses) {
  if (shown !== comparison) return;
  Object.assign(pane, lenses);
  redraw();
}

const lensOf = (pane) => ($("as-sent").checked && pane.original) || pane.lens;

function move(pane, shift, factor, about) {
  const [lens, size, before] = [lensOf(pane), sizeOf(pane), pane.view];
  if (!lens) return;
  const zoom = Math.min(Math.max(before.zoom * factor, 1), MAX_ZOOM);
  const [was, is] = [before.zoom, zoom].map((own) => span(lens.aspect, own, size));
  const centre = before.centre.map((at, axis) => at + (about[axis] - shift[axis]) / was[axis] - about[axis] / is[axis]);
  pane.view = lens.limit({ zoom, centre }, size);
  const other = panes.find((own) => own !== pane);
  if ($("linked").checked && other.lens) other.view = lensOf(other).limit(counterpart(pane, other), sizeOf(other));
  redraw();
}

/** Return the view of `other` that shows what `pane` does. The closer one looks, the more the nearest lines decide. */
function counterpart(pane, other) {
  const { zoom, centre } = pane.view;
  const offset = [0, 0];
  let total = 0;
  for (const row of $("as-sent").checked ? [] : shown.pair.inliers) {
    const [here, there] = [pane, other].map((own) => own.lens.centreOn(endOf(row, own)));
    const weight = 1 / (0.004 + (here[0] - centre[0]) ** 2 + (here[1] - centre[1]) ** 2) ** 2;
    total += weight;
    for (const axis of [0, 1]) offset[axis] += weight * (there[axis] - here[axis]);
  }
  return { zoom, centre: centre.map((at, axis) => at + (Math.min(zoom - 1, 1) * offset[axis]) / (total || 1)) };
}

const endOf = (row, pane) => (pane === panes[0] ? row.slice(0, 2) : row.slice(2));

function redraw() {
  clearTimeout(sharpening);
  frame ??= requestAnimationFrame(() => {
    frame = null;
    paint(ROUGH_DENSITY);
    sharpening = setTimeout(() => paint(Math.min(devicePixelRatio, 2)), SHARPEN_AFTER_MS);
  });
}

function paint(density) {
  if (!shown || !$("compare").open) return;
  for (const pane of panes) {
    const size = sizeOf(pane);
    [pane.canvas.width, pane.canvas.height] = size.map((length) => Math.max(Math.round(length * density), 1));
    lensOf(pane)?.paint(pane.canvas, pane.view, size);
  }
  $("zoom-level").textContent = `${panes[0].view.zoom.toFixed(1)}×`;
  const drawn = $("lines").checked && !$("as-sent").checked && panes.every(({ lens }) => lens);
  $("links").replaceChildren(...(drawn ? links() : []));
  $("links").setAttribute("stroke-opacity", lineOpacity($("links").children.length));
}

function links() {
  const boxes = panes.map((pane) => ({ size: sizeOf(pane), corner: [pane.element.offsetLeft, pane.element.offsetTop] }));
  return shown.pair.inliers.flatMap((row, number) => {
    const ends = panes.map((pane, side) => pane.lens.project(endOf(row, pane), pane.view, boxes[side].size));
    if (!ends.every((end, side) => end.every((at, axis) => at >= 0 && at <= boxes[side].size[axis]))) return [];
    const points = ends.map((end, side) => end.map((at, axis) => at + boxes[side].corner[axis]));
    const dots = points.map(([cx, cy]) => svg("circle", { cx, cy, r: 3.5 }));
    return svg("g", { color: shown.pair.colours[number] }, svg("polyline", { points: points.join(" ") }), dots);
  });
}

for (const pane of panes) onPanAndZoom(pane.element, (...gesture) => move(pane, ...gesture));
for (const [id, factor] of [["zoom-in", 1.5], ["zoom-out", 1 / 1.5]]) {
  $(id).onclick = () => ($("linked").checked ? panes.slice(0, 1) : panes).forEach((pane) => move(pane, [0, 0], factor, [0, 0]));
}
$("zoom-reset").onclick = () => {
  for (const pane of panes) pane.view = START;
  redraw();
};
$("lines").onchange = $("as-sent").onchange = redraw;
new ResizeObserver(redraw).observe($("panes"));
$("compare").addEventListener("close", () => {
  if ($("compare").open) return; // The event comes late, and another comparison may have opened.
  shown?.stop.abort();
  shown = null;
  for (const pane of panes) Object.assign(pane, { lens: null, original: null });
});
