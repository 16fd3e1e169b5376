// Calls to the server. They wait out a full queue, ask for the token if one is needed, and give up in time.

import { currentToken, replaceToken } from "./token.js";

const MAX_TRIES = 30;
const PATIENCE_S = 60;
const SLOWEST_BYTES_PER_S = 200_000;
const SLOWEST_PHOTO_S = 10;

/** The server, and not the request, is at fault, so the same request may succeed later. */
export class Unavailable extends Error {}
export class Locked extends Unavailable {}

export const getJson = async (path, options) => JSON.parse(await (await call(path, options)).text());

/** Return the options of a call that sends photos, each a `{ name, file }`. */
export function upload(photos, signal) {
  const body = new FormData();
  for (const { name, file } of photos) body.append("photo", file, name);
  const seconds = PATIENCE_S + totalBytes(photos) / SLOWEST_BYTES_PER_S + SLOWEST_PHOTO_S * photos.length;
  return { method: "POST", body, signal, seconds };
}

export const totalBytes = (photos) => photos.reduce((sum, { file }) => sum + file.size, 0);

/** Resolve to the answer's body, as a Blob. */
export async function call(path, options = {}) {
  for (let tries = 1; ; tries++) {
    const token = currentToken();
    const [{ ok, status, headers }, body] = await exchange(path, token, options);
    if (ok) return body;
    if (status === 401) {
      if (!(await replaceToken(token))) throw new Locked("This server needs its token.");
    } else if (status === 429 && tries < MAX_TRIES) {
      await new Promise((resolve) => setTimeout(resolve, 1000 * (headers.get("Retry-After") ?? 1)));
    } else {
      throw await refusal(status, body);
    }
  }
}

async function exchange(path, token, { seconds = PATIENCE_S, signal, headers, ...options }) {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), 1000 * seconds);
  try {
    const response = await fetch(`/api/${path}`, {
      ...options,
      headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) },
      signal: signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal,
    });
    return [response, await response.blob()];
  } catch {
    if (deadline.signal.aborted) throw new Error(`The server did not answer within ${Math.round(seconds)} seconds.`);
    throw new Unavailable("The server cannot be reached.");
  } finally {
    clearTimeout(timer);
  }
}

async function refusal(status, body) {
  // A proxy answers in a form of its own.
  const { error } = await new Response(body).json().catch(() => ({}));
  if (status === 502 || status === 503) return new Unavailable(error ?? "The server cannot be reached.");
  if (status === 413) return new Error("The upload is larger than the server, or a proxy before it, accepts.");
  return new Error(error ?? `The server failed (HTTP ${status}).`);
}
