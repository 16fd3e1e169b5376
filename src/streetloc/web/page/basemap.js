// Tiles from elsewhere. They are off at every visit, because asking for a tile reveals the place.

import { roadLayer } from "./coverage.js";
import { $, notify } from "./dom.js";
import { map } from "./map.js";

export function offerBasemap({ url, credit }) {
  const host = new URL(url).host;
  // OpenStreetMap's servers require a referrer.
  const tiles = L.tileLayer(url, { maxNativeZoom: 19, maxZoom: 20, referrerPolicy: "origin" });
  tiles.once("tileerror", () => notify(`The basemap could not be loaded from ${host}.`));
  $("basemap-note").textContent = `It tells ${host} where you look.`;
  $("basemap-credit").textContent = credit;
  $("basemap").checked = false;
  $("basemap").onchange = ({ target: { checked } }) => {
    $("basemap-credit").hidden = !checked;
    map.removeLayer(checked ? roadLayer : tiles).addLayer(checked ? tiles : roadLayer);
  };
}
