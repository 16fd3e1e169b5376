// Tiles from elsewhere. They are off at every visit, because asking for a tile reveals the place.

import { $ } from "./dom.js";
import { map } from "./map.js";

export function offerBasemap({ url, credit }) {
  const host = new URL(url).host;
  // They lie over the index's roads, which therefore show wherever a tile is missing. OpenStreetMap requires a referrer.
  const tiles = L.tileLayer(url, { maxNativeZoom: 19, maxZoom: 20, referrerPolicy: "origin", zIndex: 2 });
  function say(failed) {
    $("basemap-note").textContent = failed ? `No tiles came from ${host}.` : `It tells ${host} where you look.`;
    $("basemap-note").classList.toggle("warning", failed);
  }

  tiles.on("tileerror", () => say(map.hasLayer(tiles))).on("loading remove", () => say(false));
  say(false);
  $("basemap-credit").textContent = credit;
  $("basemap").checked = false;
  $("basemap").onchange = ({ target: { checked } }) => {
    $("basemap-credit").hidden = !checked;
    map[checked ? "addLayer" : "removeLayer"](tiles);
  };
}
