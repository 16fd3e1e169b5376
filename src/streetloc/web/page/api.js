// Calls to the server. They wait out a full queue, and ask for the token if one is needed.

import { $, ask } from "./dom.js";

const MAX_TRIES = 30;
let asking = null;

export async function call(path, options = {}) {
  for (let tries = 1; ; tries++) {
    const token = sessionStorage.getItem("token");
    const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
    const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => {
      throw new Error("The server cannot be reached. Is it still running?");
    });
    if (response.ok) return response;
    if (response.status === 401 && (await (asking ??= askForToken(token)))) continue;
    if (response.status !== 429 || tries >= MAX_TRIES) {
      const body = await response.json().catch(() => ({}));
      throw new Error(body.error ?? `The server failed (HTTP ${response.status}).`);
    }
    await new Promise((resolve) => setTimeout(resolve, 1000 * response.headers.get("Retry-After")));
  }
}

async function askForToken(refused) {
  $("gate-note").textContent = refused ? "That token was refused." : "Whoever started the server has it.";
  const given = await ask($("gate"));
  if (given) sessionStorage.setItem("token", $("token").value);
  $("token").value = "";
  asking = null;
  return given;
}
