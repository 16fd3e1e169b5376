// The case: its photos, the place that they are searched in or checked against, and their answers.
//
// A photo is { id, name, file, crop, panorama, group, result, failure, whole }. Its `result` is { answer, asked, key }:
// an answer keeps the question that it was given for, so one that no longer fits can be told.

import { changed } from "./changes.js";
import { index } from "./index.js";
import { erase, eraseAll, read, readAll, write } from "./store.js";

export const MAX_PHOTOS = 500;
const otherTabs = new BroadcastChannel("streetloc");
let lastId = 0;

export let photos = [];
export let current = null;
/** Photos that can be brought back, the latest last. */
export let removed = [];
/** A place as /api/place gives it, with its `use`: "near" for a search area, "at" for a claim. Or null. */
export let scope = null;

export const newId = () => (lastId = Math.max(lastId + 1, 1000 * Date.now()));
export const companions = (photo) => (photo.group ? photos.filter(({ group }) => group === photo.group) : [photo]);

/** Return what decides a photo's answer, apart from the index. */
export function question(photo) {
  const place = scope && { use: scope.use, name: scope.name, radius_m: scope.radius_m };
  const group = companions(photo).map(({ id }) => id);
  return group.length > 1 ? { place, group } : { place, crop: photo.crop, panorama: photo.panorama };
}

export const questionKey = (photo) => JSON.stringify(question(photo));
export const fromOldIndex = ({ result }) => Boolean(result && index && result.answer.commit !== index.commit);

/** Return "waiting", "error", "stale", or the answer's verdict or status. */
export function statusOf(photo) {
  if (photo.waiting) return "waiting";
  if (!photo.result) return "error";
  if (photo.result.key !== questionKey(photo) || fromOldIndex(photo)) return "stale";
  return photo.result.answer.location.verdict ?? photo.result.answer.location.status;
}

export function add(name, file, group = null) {
  const photo = { id: newId(), name, file, group, crop: null, panorama: null };
  enter(photo);
  return photo;
}

export function update(photo, changes) {
  const { id, name, crop, panorama, group, result, failure, whole } = Object.assign(photo, changes);
  if (photos.includes(photo)) write("photos", id, { id, name, crop, panorama, group, result, failure, whole });
  changed();
}

export function select(photo) {
  current = photo;
  write("settings", "current", photo?.id);
  changed();
}

export function setScope(place) {
  scope = place;
  write("settings", "scope", place);
  changed();
}

export function remove(photo, next) {
  photos = photos.filter((other) => other !== photo);
  removed.push(photo);
  erase("photos", photo.id);
  erase("files", photo.id);
  select(next);
}

export function undoRemoval() {
  const photo = removed.pop();
  enter(photo);
  select(photo);
}

export async function restoreCase() {
  const stored = (await readAll("photos")) ?? [];
  const whole = await Promise.all(stored.map(async (photo) => ({ ...photo, file: await read("files", photo.id) })));
  const chosen = await read("settings", "current");
  scope = (await read("settings", "scope")) ?? null;
  photos = whole.filter(({ file }) => file);
  current = photos.find(({ id }) => id === chosen) ?? photos[0] ?? null;
  changed();
}

export async function forgetCase() {
  otherTabs.postMessage("forget");
  clear();
  await eraseAll();
}

function enter(photo) {
  photos = [...photos, photo].sort((first, second) => first.id - second.id);
  write("files", photo.id, photo.file);
  update(photo, {});
}

function clear() {
  [photos, removed, current, scope] = [[], [], null, null];
  changed();
}

otherTabs.onmessage = clear;
