// What the server's index holds and whether it answers, kept up to date while the page is in view.

import { Locked, getJson } from "./api.js";
import { offerBasemap } from "./basemap.js";
import { changed } from "./changes.js";
import { loadCoverage } from "./coverage.js";
import { $ } from "./dom.js";
import { frame } from "./map.js";
import { offerToken } from "./token.js";
import { count, listed, sentence } from "./words.js";

const CHECK_EVERY_MS = 3000;
const RECHECK_EVERY_MS = 1000;
const PATIENCE_S = 20;
let bounds = null;
let refreshing = null;
let timer = null;

export let index = null;
/** The error that keeps the server from being used, or null. */
export let trouble = null;

export const refreshIndex = () => (refreshing ??= refresh().finally(() => (refreshing = null)));

export function reportTrouble(error) {
  trouble = error;
  const locked = error instanceof Locked;
  $("trouble").hidden = !error;
  $("unlock").hidden = !locked;
  const words = error ? `${sentence(error.message)} ${locked ? "" : "The page keeps trying, and your photos will wait."}` : "";
  if ($("trouble-text").textContent !== words) $("trouble-text").textContent = words;
  clearTimeout(timer);
  timer = setTimeout(() => (document.hidden && !trouble) || refreshIndex(), error ? RECHECK_EVERY_MS : CHECK_EVERY_MS);
  changed();
}

async function refresh() {
  try {
    const latest = await getJson("index", { seconds: PATIENCE_S });
    if (latest.commit !== index?.commit) bounds = await loadCoverage();
    if (!index) {
      frame(bounds);
      offerBasemap(latest.basemap);
    }
    index = latest;
    $("summary").textContent = listed(count(index.images, "indexed image"), `recipe ${index.recipe}`);
    reportTrouble(null);
  } catch (error) {
    reportTrouble(error);
  }
}

$("whole-map").onclick = () => bounds && frame(bounds);
$("unlock").onclick = () => {
  offerToken();
  refreshIndex();
};
document.addEventListener("visibilitychange", () => document.hidden || refreshIndex());
