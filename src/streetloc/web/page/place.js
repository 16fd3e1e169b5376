// Naming a street or a position, to search around or to check a claim against.

import { getJson } from "./api.js";
import { $, ask, html } from "./dom.js";
import { index } from "./index.js";
import { sentence } from "./words.js";

const WORDS = {
  near: ["Search around a place", "Every photo is then matched only with imagery from there.", "Search here"],
  at: ["Check a claim", "Where are the photos said to be from? The claim has no say in where they are located.", "Check the claim"],
};
let found = null;

/** Resolve to the place with its `use`, or to null if cancelled. */
export async function askForPlace(use) {
  [$("place-title").textContent, $("place-help").textContent, $("place-submit").textContent] = WORDS[use];
  $("place-label").textContent = index?.has_street_names ? "Street, or latitude and longitude" : "Latitude and longitude";
  $("place-error").textContent = "";
  suggest();
  return (await ask($("place"))) ? { ...found, use } : null;
}

async function suggest() {
  const q = $("place-name").value;
  const names = index?.has_street_names ? await getJson(`streets?${new URLSearchParams({ q })}`).catch(() => []) : [];
  if (q === $("place-name").value) $("streets").replaceChildren(...names.map((value) => html("option", { value })));
}

$("place-name").oninput = suggest;
$("place-cancel").onclick = () => $("place").close();
$("place").onsubmit = async (event) => {
  event.preventDefault();
  const radius = $("place-radius").value;
  try {
    found = await getJson(`place?${new URLSearchParams({ name: $("place-name").value, ...(radius && { radius }) })}`);
    $("place").close("found");
  } catch (error) {
    $("place-error").textContent = sentence(error.message);
  }
};
