// The photos of this visit, and their way to the server and back.

import { showAnswer } from "./answer.js";
import { call } from "./api.js";
import { area } from "./area.js";
import { $, html, markCurrent, notify } from "./dom.js";
import { index, refreshIndex } from "./index.js";
import { TITLES } from "./words.js";

const MAX_PHOTOS = 500;
const AT_ONCE = 3;
const waiting = new Set();
let running = 0;

export const photos = [];
export let current = null;

export function addPhotos(files) {
  const added = [...files].slice(0, MAX_PHOTOS - photos.length).map((file) => ({ file, crop: null }));
  notify(added.length < files.length ? `The page holds ${MAX_PHOTOS} photos. Export these and reload it for more.` : "");
  for (const photo of added) {
    photo.button = html("button", { click: () => select(photo), title: photo.file.name });
    $("photos").append(html("li", {}, photo.button));
    photos.push(photo);
    locate(photo);
  }
  if (added.length) select(added[0]);
}

export function removeCurrent() {
  const number = photos.indexOf(current);
  photos.splice(number, 1);
  waiting.delete(current);
  current.button.parentElement.remove();
  select(photos[number] ?? photos.at(-1) ?? null);
  (current?.button ?? $("choose")).focus();
  offerExport();
}

export function locate(photo) {
  update(photo, { status: "waiting", area, answer: null, location: null, request: null });
  waiting.add(photo);
  if (running < AT_ONCE) work();
}

async function work() {
  running++;
  for (const photo of waiting) {
    waiting.delete(photo);
    const request = (photo.request = send(photo));
    const result = await request;
    // The photo may have been sent again meanwhile, with another crop or area.
    if (photo.request === request) update(photo, { ...result, status: result.location.status });
  }
  if (--running === 0) refreshIndex();
}

async function send({ file, crop, area, whole, panorama }) {
  try {
    if (file.size >= index?.max_upload_bytes) throw new Error(`The file is over ${index.max_upload_bytes / 1e6} MB.`);
    const body = new FormData();
    body.append("photo", file);
    const options = new URLSearchParams({ ...area, ...(crop && { crop }), ...(panorama !== undefined && { panorama }) });
    const answer = await (await call(`explain?${options}`, { method: "POST", body })).json();
    const [image] = answer.images;
    const location = { ...answer.location, photo: file.name }; // A browser escapes the quotes in a name it sends.
    return { answer, location, image, whole: answer.panorama ? null : (whole ?? image) };
  } catch (error) {
    return { location: { photo: file.name, status: "error", error: error.message } };
  }
}

function update(photo, changes) {
  const { button, file, image, status } = Object.assign(photo, changes);
  button.className = status;
  button.setAttribute("aria-label", `${file.name}: ${TITLES[status]}`);
  button.replaceChildren(
    image ? html("img", { class: "thumb", src: image, alt: "" }) : html("span", { class: "thumb" }, file.name),
    html("small", {}, html("i", { class: "dot" }), TITLES[status]),
  );
  if (photo === current) showAnswer(photo);
  offerExport();
}

function select(photo) {
  current = photo;
  markCurrent($("photos"), photos.indexOf(photo));
  photo?.button.scrollIntoView({ block: "nearest", inline: "nearest" });
  showAnswer(photo);
}

function offerExport() {
  const ready = photos.length && photos.every((photo) => photo.location);
  for (const button of document.querySelectorAll("[data-export]")) button.disabled = !ready;
}
