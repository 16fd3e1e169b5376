// What the server's index holds, kept up to date with its commits.

import { call } from "./api.js";
import { offerBasemap } from "./basemap.js";
import { loadCoverage } from "./coverage.js";
import { $, notify } from "./dom.js";
import { frame } from "./map.js";
import { count, listed } from "./words.js";

export let index = null;
let failure = null;

export async function refreshIndex() {
  try {
    const latest = await (await call("index")).json();
    const bounds = latest.commit !== index?.commit && (await loadCoverage());
    if (!index) {
      frame(bounds);
      offerBasemap(latest.basemap);
    }
    index = latest;
    $("summary").textContent = listed(count(index.images, "indexed image"), `recipe ${index.recipe}`);
    if ($("notice").textContent === failure) notify("");
  } catch (error) {
    notify((failure = error.message));
  }
}
