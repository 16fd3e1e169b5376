// Answers on the map: the chosen photo's in full, and a mark for each of the others.

import { current, photos, select, statusOf } from "./case.js";
import { whenDifferent } from "./changes.js";
import { $, html, svg } from "./dom.js";
import { frame, map } from "./map.js";

const PIN_PX = 22;
const CLEARANCE_PX = 26;
const [chosenLayer, leaderLayer, othersLayer] = [0, 1, 2].map(() => L.layerGroup().addTo(map));
let pins = [];
let camera = null;

const icon = (element, size) => L.divIcon({ html: element, className: "mark", iconSize: [size, size] });
const positionOf = ({ lat, lon }) => L.latLng(lat, lon);

/** Draw a location, or nothing. `choose` is called with the number of an entry whose pin is clicked. */
export function showOnMap(location, entries, choose) {
  chosenLayer.clearLayers();
  pins = entries.map(({ evidence, mark }, number) => {
    const place = positionOf(evidence.candidate);
    // The list beside the map does the same for the keyboard.
    const marker = L.marker(place, { icon: icon(html("span", { class: "number" }, mark), PIN_PX), keyboard: false, zIndexOffset: 2000 });
    return { place, marker: marker.on("click", () => choose(number)).addTo(chosenLayer) };
  });
  camera = location?.lat == null ? null : positionOf(location);
  const bounds = camera ? drawCamera(location) : L.latLngBounds(pins.map(({ place }) => place));
  if (location?.better_outside) {
    const [place, label] = [positionOf(location.better_outside), html("span", { class: "outside" }, "Better match")];
    L.marker(place, { icon: icon(label, 14), interactive: false, keyboard: false, zIndexOffset: 3000 }).addTo(chosenLayer);
    bounds.extend(place.toBounds(40));
  }
  if (location?.verdict && entries.at(-1)?.mark === "C") bounds.extend(pins.at(-1).place.toBounds(40));
  if (bounds.isValid()) frame(bounds);
  spreadPins();
  markChosen(0);
}

export function revealOnMap(chosen) {
  markChosen(chosen);
  if (pins[chosen]) map.panInside(pins[chosen].marker.getLatLng(), { padding: [48, 48] });
}

function markChosen(chosen) {
  pins.forEach(({ marker }, number) => marker.getElement().firstChild.classList.toggle("chosen", number === chosen));
}

/** Draw the position and heading, and return the bounds that show them well. */
function drawCamera({ heading, status, error_radius_m: radius }) {
  // The radius holds only if the place is right.
  const sure = status === "located";
  if (sure) L.circle(camera, { radius, className: "radius located", interactive: false }).addTo(chosenLayer);
  const symbol = svg(
    "svg",
    { class: `camera ${status}`, viewBox: "-60 -60 120 120" },
    heading !== null && svg("path", { d: "M0 0-29-50A58 58 0 0 1 29-50z", transform: `rotate(${heading})` }),
    svg("circle", { r: 8 }),
  );
  L.marker(camera, { icon: icon(symbol, 120), interactive: false, keyboard: false, zIndexOffset: 1000 }).addTo(chosenLayer);
  return camera.toBounds(sure ? Math.max(2.4 * radius, 60) : 100);
}

/** Move each pin to the nearest free spot, and join it to its place by a line. */
function spreadPins() {
  leaderLayer.clearLayers();
  const taken = camera ? [map.project(camera)] : [];
  for (const { place, marker } of pins) {
    const wanted = map.project(place);
    let spot = wanted;
    for (let step = 1; taken.some((other) => other.distanceTo(spot) < CLEARANCE_PX); step++) {
      spot = wanted.add(L.point(Math.cos(step), Math.sin(step)).multiplyBy(CLEARANCE_PX + step));
    }
    taken.push(spot);
    marker.setLatLng(map.unproject(spot));
    if (spot !== wanted) L.polyline([place, marker.getLatLng()], { className: "leader", interactive: false }).addTo(leaderLayer);
  }
}

const placed = () => photos.filter((photo) => photo.result?.answer.location.lat != null && !["waiting", "stale"].includes(statusOf(photo)));
const placeOf = (photo) => positionOf(photo.result.answer.location);

export function showOthers() {
  const shown = placed();
  $("all-answers").hidden = $("others-key").hidden = shown.length < 2;
  drawOthers(JSON.stringify(shown.map((photo) => [photo.id, photo.group, statusOf(photo), placeOf(photo)])), current);
}

const drawOthers = whenDifferent(() => {
  othersLayer.clearLayers();
  const shown = placed();
  for (const [group, walk] of Map.groupBy(shown, (photo) => photo.group)) {
    if (group) L.polyline(walk.map(placeOf), { className: "track", interactive: false }).addTo(othersLayer);
  }
  for (const photo of shown.filter((other) => other !== current)) {
    const mark = icon(html("span", { class: `other ${statusOf(photo)}` }), 16);
    L.marker(placeOf(photo), { icon: mark, title: photo.name, keyboard: false }).on("click", () => select(photo)).addTo(othersLayer);
  }
});

map.on("zoomend", spreadPins);
$("all-answers").onclick = () => frame(L.latLngBounds(placed().map(placeOf)).pad(0.1));
