// Keeping every answer in step with its question: photos go to the server a few at a time, and wait while it is away.

import { Unavailable, getJson, totalBytes, upload } from "./api.js";
import { companions, current, fromOldIndex, photos, question, questionKey, statusOf, update } from "./case.js";
import { changed } from "./changes.js";
import { index, refreshIndex, reportTrouble, trouble } from "./index.js";

const AT_ONCE = 3;
const MAX_OUTAGES = 3; // The photo itself may be what stops the server.
const TOP_TOGETHER = 3;
const running = new Set();

export const needsRetry = (photo) => ["error", "stale"].includes(statusOf(photo));

export function retry(photo) {
  for (const member of companions(photo)) Object.assign(member, { waiting: true, outages: 0, failure: null });
  changed();
}

/** Return a question as the API's query string. */
export function optionsOf({ place, crop, panorama }) {
  const options = { ...(place && { [place.use]: place.name, radius: place.radius_m }), crop, panorama };
  return new URLSearchParams(Object.entries(options).filter(([, value]) => value != null));
}

export function checkSize(members) {
  const limit = index.max_upload_bytes;
  const what = members.length > 1 ? "These photos are together" : "The file is";
  if (totalBytes(members) >= limit) throw new Error(`${what} over the server's limit of ${limit / 1e6} MB.`);
}

/** Queue the photos whose question has changed, drop the requests that it outdates, and send the next ones. */
export function follow() {
  for (const photo of photos) {
    const key = questionKey(photo);
    if (photo.key !== key) {
      const settled = [photo.result?.key, photo.failure?.key].includes(key);
      Object.assign(photo, { key, waiting: !settled, outages: 0 }, photo.failure?.key !== key && { failure: null });
    }
    if (fromOldIndex(photo)) withdrawEvidence(photo);
  }
  // A long build commits often, so only the photo in view follows the index unasked.
  if (current && fromOldIndex(current) && !current.waiting && !current.failure) retry(current);
  for (const { members, key, stop } of running) {
    if (members.some((photo) => photo.key !== key || !photos.includes(photo))) stop.abort();
  }
  while (index && !trouble && running.size < AT_ONCE) {
    const busy = [...running].flatMap(({ members }) => members);
    const next = [current, ...photos].find((photo) => photo?.waiting && !companions(photo).some((own) => busy.includes(own)));
    if (!next) break;
    run({ members: companions(next), asked: question(next), key: next.key, stop: new AbortController() });
  }
}

/** An answer from before a commit may show images that have since been removed. */
function withdrawEvidence(photo) {
  const { answer } = photo.result;
  if (!answer.evidence.length && !answer.at_claim) return;
  const location = { ...answer.location, candidates: [], better_outside: null };
  const bare = { ...answer, location, evidence: [], at_claim: null, images: answer.images.slice(0, 1) };
  update(photo, { result: { ...photo.result, answer: bare } });
}

async function run(job) {
  const { members, asked, key, stop } = job;
  const fail = (photo, message) => update(photo, { waiting: false, failure: { key, message } });
  running.add(job);
  try {
    const answers = await send(job);
    if (answers[0].commit !== index.commit) await refreshIndex();
    stop.signal.throwIfAborted();
    answers.forEach((answer, number) => {
      const photo = members[number];
      if (answer.location.error) return fail(photo, answer.location.error);
      const whole = answer.panorama ? null : answer.images[0];
      update(photo, { waiting: false, failure: null, result: { answer, asked, key }, whole });
    });
  } catch (error) {
    if (stop.signal.aborted) return;
    if (error instanceof Unavailable && ++members[0].outages < MAX_OUTAGES) reportTrouble(error);
    else for (const photo of members) fail(photo, error.message);
  } finally {
    running.delete(job);
    changed();
  }
}

async function send({ members, asked, stop }) {
  checkSize(members);
  const [options, body] = [optionsOf(asked), upload(members, stop.signal)];
  if (asked.group) return getJson(`together/explain?top=${TOP_TOGETHER}&${options}`, body);
  return [await getJson(`explain?${options}`, body)];
}
