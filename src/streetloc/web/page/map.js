// The map, and an answer on it.

import { $, html, svg } from "./dom.js";

export const map = L.map("map", { maxZoom: 20, zoomControl: false, attributionControl: false }).setView([0, 0], 1);
L.control.zoom({ position: "topright" }).addTo(map);
L.control.scale({ imperial: false }).addTo(map);
new ResizeObserver(() => map.invalidateSize({ animate: false })).observe($("map"));
const marks = L.layerGroup().addTo(map);
let pins = [];

const icon = (element, size) => L.divIcon({ html: element, className: "mark", iconSize: [size, size] });

export function frame(bounds) {
  map.invalidateSize({ animate: false }).fitBounds(bounds, { padding: [48, 48], maxZoom: 19, animate: false });
}

/** Draw a location, or nothing. `choose` is called with the number of a candidate that is clicked. */
export function showOnMap(location, choose) {
  marks.clearLayers();
  pins = (location?.candidates ?? []).map(({ lat, lon }, number) => {
    const pin = icon(html("span", { class: "number" }, `${number + 1}`), 22);
    // The list beside the map does the same for the keyboard.
    return L.marker([lat, lon], { icon: pin, keyboard: false, zIndexOffset: -100 * number })
      .on("click", () => choose(number))
      .addTo(marks);
  });
  if (location?.lat == null) {
    if (pins.length) frame(L.featureGroup(pins).getBounds());
    return;
  }
  const { lat, lon, heading, status, error_radius_m: radius } = location;
  if (radius) L.circle([lat, lon], { radius, className: `radius ${status}`, interactive: false }).addTo(marks);
  const camera = svg(
    "svg",
    { class: `camera ${status}`, viewBox: "-60 -60 120 120" },
    heading !== null && svg("path", { d: "M0 0-29-50A58 58 0 0 1 29-50z", transform: `rotate(${heading})` }),
    svg("circle", { r: 8 }),
  );
  L.marker([lat, lon], { icon: icon(camera, 120), interactive: false, keyboard: false, zIndexOffset: 1000 }).addTo(marks);
  frame(L.latLng(lat, lon).toBounds(Math.max(3 * radius, 90)));
}

export function revealOnMap(chosen) {
  pins.forEach((pin, number) => pin.getElement().firstChild.classList.toggle("chosen", number === chosen));
  map.panInside(pins[chosen].getLatLng(), { padding: [48, 48] });
}
