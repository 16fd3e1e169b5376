// The page's controls, joined to what they do.

import { call } from "./api.js";
import { watchArea } from "./area.js";
import { askForCrop } from "./crop.js";
import { $, html, notify } from "./dom.js";
import { refreshIndex } from "./index.js";
import { addPhotos, current, locate, photos, removeCurrent } from "./photos.js";

$("choose").onclick = () => $("files").click();
$("files").onchange = ({ target }) => {
  addPhotos(target.files);
  target.value = "";
};
addEventListener("paste", ({ clipboardData }) => addPhotos(clipboardData.files));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    $("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") addPhotos(event.dataTransfer.files);
  });
}

$("retry").onclick = () => locate(current);
$("kind").onclick = () => locate(Object.assign(current, { panorama: !current.answer.panorama, crop: null }));
$("remove").onclick = removeCurrent;
$("crop").onclick = async () => {
  const photo = current;
  const crop = await askForCrop(photo.whole, photo.crop);
  if (crop !== photo.crop) locate(Object.assign(photo, { crop }));
};
watchArea(() => current && locate(current));

for (const button of document.querySelectorAll("[data-export]")) {
  button.onclick = () => download(button.dataset.export).catch((error) => notify(error.message));
}

async function download(kind) {
  const body = JSON.stringify(photos.map((photo) => photo.location));
  const response = await call(`export/${kind}`, { method: "POST", headers: { "Content-Type": "application/json" }, body });
  const href = URL.createObjectURL(await response.blob());
  html("a", { href, download: `locations.${kind}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

document.addEventListener("visibilitychange", () => document.hidden || refreshIndex());
refreshIndex();
