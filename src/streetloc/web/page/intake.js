// Taking in photos, folders and videos: chosen, dropped or pasted.

import { getJson, upload } from "./api.js";
import { MAX_PHOTOS, add, newId, photos, select } from "./case.js";
import { $, notify } from "./dom.js";
import { index } from "./index.js";
import { count, sentence } from "./words.js";

const IMAGE = /\.(jpe?g|png|webp|tiff?|heic|heif|hif|avif)$/i;
const VIDEO = /\.(mp4|m4v|mov|avi|mkv|webm)$/i;
const MAX_ENTRIES = 10_000;
const FULL = `A case holds ${MAX_PHOTOS} photos. Export and forget this one to go on.`;

const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const isMedia = (name) => !name.startsWith(".") && (IMAGE.test(name) || VIDEO.test(name));

async function take(files, problems = []) {
  let first = null;
  for (const file of files) {
    try {
      const parts = await partsOf(file);
      if (photos.length + parts.length > MAX_PHOTOS) {
        problems.unshift(FULL);
        break;
      }
      const group = parts.length > 1 ? newId() : null;
      const [added] = parts.map((part) => add(part.name, part.file, group));
      if (!first) select((first = added));
    } catch (error) {
      problems.push(sentence(`“${file.name}” was not added: ${error.message.replace(`${file.name}: `, "")}`));
    }
  }
  notify([...problems.slice(0, 3), problems.length > 3 ? `So it was with ${problems.length - 3} more.` : ""].join(" ").trim());
}

/** Return a copy of a photo, which outlasts a renaming of its file, or a video's frames. */
async function partsOf(file) {
  if (file.size >= index?.max_upload_bytes) throw new Error(`it is over the server's limit of ${index.max_upload_bytes / 1e6} MB`);
  const bytes = await file.arrayBuffer().catch(() => Promise.reject(new Error("the browser cannot read it")));
  const copy = { name: file.name, file: new Blob([bytes]) };
  if (!VIDEO.test(file.name)) return [copy];
  $("reading").textContent = `Reading ${file.name}…`;
  const frames = await getJson("frames", upload([copy])).finally(() => ($("reading").textContent = ""));
  return frames.map(({ name, image }) => ({
    name: file.name + name.slice(name.lastIndexOf("#")),
    file: new Blob([Uint8Array.from(atob(image.split(",")[1]), (letter) => letter.charCodeAt(0))]),
  }));
}

/** Resolve to the photos and videos in a dropped folder and those below it. */
async function filesIn(folder, problems) {
  const [found, folders] = [[], [folder]];
  let seen = 0;
  for (const next of folders) {
    const reader = next.createReader();
    for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
      if ((seen += batch.length) > MAX_ENTRIES) throw new Error(`it holds over ${count(MAX_ENTRIES, "file")}`);
      folders.push(...batch.filter((entry) => entry.isDirectory && !entry.name.startsWith(".")));
      found.push(...batch.filter((entry) => entry.isFile && isMedia(entry.name)));
    }
  }
  if (!found.length) problems.push(`“${folder.name}” holds no photos or videos.`);
  found.sort((first, second) => byName(first.fullPath, second.fullPath));
  return Promise.all(found.map((entry) => new Promise((...settle) => entry.file(...settle))));
}

async function takeTransfer({ items }) {
  // The items can be read only until the event's handler returns.
  const given = [...items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const [files, problems] = [[], []];
  for (const [entry, file] of given) {
    try {
      files.push(...(entry?.isDirectory ? await filesIn(entry, problems) : [file]));
    } catch (error) {
      problems.push(sentence(`“${entry.name}” was not added: ${error.message}`));
    }
  }
  if (given.length) take(files, problems);
}

export function watchIntake() {
  $("choose").onclick = () => $("files").click();
  $("choose-folder").onclick = () => $("folder").click();
  $("files").onchange = ({ target }) => {
    take([...target.files]);
    target.value = "";
  };
  $("folder").onchange = ({ target }) => {
    const files = [...target.files].filter(({ name }) => isMedia(name));
    files.sort((first, second) => byName(first.webkitRelativePath, second.webkitRelativePath));
    take(files, files.length ? [] : ["That folder holds no photos or videos."]);
    target.value = "";
  };
  addEventListener("paste", ({ clipboardData }) => takeTransfer(clipboardData));
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      event.preventDefault();
      $("drop").classList.toggle("over", type === "dragover");
      if (type === "drop") takeTransfer(event.dataTransfer);
    });
  }
}
