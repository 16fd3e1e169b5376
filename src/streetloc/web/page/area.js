// The search area or claim on the map, and choosing a circle: by dragging, or from the view, which a keyboard can move.

import { scope, setScope } from "./case.js";
import { whenDifferent } from "./changes.js";
import { $ } from "./dom.js";
import { onDrag } from "./drag.js";
import { frame, map } from "./map.js";
import { askForPlace } from "./place.js";
import { within } from "./words.js";

const MIN_DRAG_PX = 12;
const LOOK = { className: "area", interactive: false };
const shape = L.featureGroup().addTo(map);
let stopDrawing = null;

export const showScope = () => refresh(scope, Boolean(stopDrawing));

export function watchArea() {
  $("area-start").onclick = () => {
    stopDrawing = onDrag($("map"), (first, latest, phase) => {
      const [centre, edge] = [first, latest].map((event) => map.mouseEventToContainerPoint(event));
      if (phase === "done" && centre.distanceTo(edge) >= MIN_DRAG_PX) settle(circle(centre, edge));
      else draw(phase === "moving" ? circle(centre, edge) : scope);
    });
    showScope();
    $("area-view").focus({ preventScroll: true });
  };
  $("area-view").onclick = () => settle(circle(map.getSize().divideBy(2), [0, 0]), { reveal: true });
  $("area-name").onclick = () => name("near");
  $("claim").onclick = () => name("at");
  $("area-cancel").onclick = () => settle(scope);
  $("area-clear").onclick = $("everywhere").onclick = () => settle(null);
  addEventListener("keydown", ({ key }) => key === "Escape" && stopDrawing && settle(scope));
}

async function name(use) {
  const place = await askForPlace(use);
  if (place) settle(place, { reveal: true });
}

function settle(chosen, { reveal = false } = {}) {
  stopDrawing?.();
  stopDrawing = null;
  setScope(chosen);
  showScope();
  if (reveal) frame(shape.getBounds());
  $(chosen ? "area-clear" : "area-start").focus({ preventScroll: true });
}

function circle(...points) {
  const [centre, edge] = points.map((point) => map.containerPointToLatLng(point));
  const { lat, lng } = centre.wrap();
  const radius = Math.max(Math.ceil(centre.distanceTo(edge)), 1);
  return { use: "near", name: `${lat.toFixed(6)},${lng.toFixed(6)}`, centre: [lat, lng], radius_m: radius };
}

function draw(place) {
  shape.clearLayers();
  if (place?.centre) L.circle(place.centre, { ...LOOK, radius: place.radius_m }).addTo(shape);
  else if (place) L.polyline(place.lines, { ...LOOK, className: "named-street" }).addTo(shape);
}

const refresh = whenDifferent((place, drawing) => {
  draw(place);
  map.dragging[drawing ? "disable" : "enable"]();
  $("map").classList.toggle("drawing", drawing);
  $("drawing").hidden = !drawing;
  $("unscoped").hidden = drawing || Boolean(place);
  $("scoped").hidden = drawing || !place;
  $("scope-text").textContent = place ? `${place.use === "at" ? "Claim: taken" : "Searching only"} ${within(place)}` : "";
});
