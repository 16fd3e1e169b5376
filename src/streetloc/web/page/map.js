// The map itself.

import { $ } from "./dom.js";

export const map = L.map("map", { maxZoom: 20, zoomControl: false, attributionControl: false }).setView([0, 0], 1);
L.control.zoom({ position: "topright" }).addTo(map);
L.control.scale({ imperial: false }).addTo(map);
new ResizeObserver(() => map.invalidateSize({ animate: false })).observe($("map"));

export function frame(bounds) {
  map.invalidateSize({ animate: false }).fitBounds(bounds, { padding: [24, 24], maxZoom: 19, animate: false });
}
