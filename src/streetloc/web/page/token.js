// The server's token, which is kept until the tab closes.

import { $, ask } from "./dom.js";

let asking = null;
let declined = false;

export const currentToken = () => sessionStorage.getItem("token");

/** Resolve to whether there is another token to try than the `refused` one. */
export async function replaceToken(refused) {
  if (refused !== currentToken()) return true;
  if (declined) return false;
  return (asking ??= askForToken(refused));
}

/** Let the next refusal open the prompt again. */
export const offerToken = () => (declined = false);

async function askForToken(refused) {
  $("gate-note").textContent = refused ? "That token was refused." : "Whoever started the server has it.";
  declined = !(await ask($("gate")));
  if (declined) sessionStorage.removeItem("token");
  else sessionStorage.setItem("token", $("token").value.trim());
  $("token").value = "";
  asking = null;
  return !declined;
}
