// Choosing a circle to search in: by dragging, or from the map's view, which a keyboard can move.

import { $ } from "./dom.js";
import { onDrag } from "./drag.js";
import { map } from "./map.js";
import { distance } from "./words.js";

const MIN_DRAG_PX = 8;
const circle = L.circle([0, 0], { radius: 1, className: "area", interactive: false });
let stopDrawing = null;

/** `{ lat, lon, radius }`, or null for the whole index. */
export let area = null;

export function watchArea(changed) {
  function settle(chosen) {
    const before = area;
    stopDrawing?.();
    stopDrawing = null;
    area = chosen;
    refresh();
    $(area ? "area-clear" : "area-start").focus({ preventScroll: true });
    if (area !== before) changed();
  }

  $("area-start").onclick = () => {
    stopDrawing = onDrag($("map"), (first, latest, isOver) => {
      const [centre, edge] = [first, latest].map((event) => map.mouseEventToContainerPoint(event));
      if (centre.distanceTo(edge) >= MIN_DRAG_PX && isOver) settle(between(centre, edge));
      else draw(isOver ? null : between(centre, edge));
    });
    refresh();
    $("area-view").focus({ preventScroll: true });
  };
  $("area-view").onclick = () => {
    const centre = map.getSize().divideBy(2);
    settle(between(centre, centre.add([0.95 * Math.min(centre.x, centre.y), 0])));
  };
  $("area-clear").onclick = () => settle(null);
  addEventListener("keydown", ({ key }) => key === "Escape" && stopDrawing && settle(null));
}

function between(...points) {
  const [centre, edge] = points.map((point) => map.containerPointToLatLng(point).wrap());
  return { lat: centre.lat, lon: centre.lng, radius: centre.distanceTo(edge) };
}

function draw(shape) {
  if (shape) circle.setLatLng([shape.lat, shape.lon]).setRadius(shape.radius).addTo(map);
  else circle.remove();
}

function refresh() {
  const drawing = Boolean(stopDrawing);
  draw(area);
  map.dragging[drawing ? "disable" : "enable"]();
  $("map").classList.toggle("drawing", drawing);
  $("area-help").hidden = $("area-view").hidden = !drawing;
  $("area-start").hidden = drawing || Boolean(area);
  $("area-clear").hidden = !$("area-start").hidden;
  $("area-clear").textContent = area ? `Clear the ${distance(area.radius)} search area` : "Cancel";
}
