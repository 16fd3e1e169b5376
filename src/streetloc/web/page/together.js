// Choosing the photos that are located by their joint evidence.

import { newId, photos, update } from "./case.js";
import { $, ask, html } from "./dom.js";
import { index } from "./index.js";

const ticked = () => [...$("members").querySelectorAll("input")].map((box) => box.checked);

export async function askForGroup() {
  const offered = [...photos];
  const box = ({ group }) => html("input", { type: "checkbox", ...(!group && { checked: "" }) });
  $("members").replaceChildren(...offered.map((photo) => html("label", {}, box(photo), photo.name)));
  checkCount();
  if (!(await ask($("grouper")))) return;
  const [group, chosen] = [newId(), ticked()];
  offered.forEach((photo, number) => chosen[number] && update(photo, { group }));
}

function checkCount() {
  const [number, most] = [ticked().filter(Boolean).length, index?.max_together ?? 0];
  $("group-submit").disabled = number < 2 || number > most;
  $("group-count").textContent = `${number} chosen${$("group-submit").disabled ? `; it takes 2 to ${most}` : ""}`;
}

$("members").onchange = checkCount;
$("group-none").onclick = () => {
  for (const box of $("members").querySelectorAll("input")) box.checked = false;
  checkCount();
};
