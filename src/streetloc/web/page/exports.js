// Saving answers as a table, as map features or as a report.

import { call, upload } from "./api.js";
import { companions, photos, question, statusOf } from "./case.js";
import { $, html, notify } from "./dom.js";
import { index } from "./index.js";
import { inListOrder } from "./list.js";
import { checkSize, optionsOf } from "./queue.js";
import { circumstances, sentence } from "./words.js";

const buttons = [...document.querySelectorAll("[data-export]"), $("report-all")];

export function offerExports() {
  for (const button of buttons) button.disabled = !photos.length || photos.some(({ waiting }) => waiting);
}

export async function exportAnswers(kind) {
  const body = JSON.stringify(inListOrder().map(exported));
  save(`locations.${kind}`, await call(`export/${kind}`, { method: "POST", headers: { "Content-Type": "application/json" }, body }));
}

/** Return a photo's location, whose note says what was asked if that was not simply where the whole photo is. */
function exported(photo) {
  const { name, result, failure } = photo;
  if (!result) return { photo: name, status: "error", error: failure.message };
  const { location } = result.answer;
  const marks = [statusOf(photo) === "stale" && "out of date", ...circumstances(result.asked), location.note];
  // A browser escapes the quotes in a name that it sends, so the server's spelling is not used.
  return { ...location, photo: name, note: marks.filter(Boolean).map(sentence).join(" ") || null };
}

export async function exportReport(members) {
  const asked = question(members[0]);
  if (members.some((photo) => JSON.stringify(question(photo)) !== JSON.stringify(asked))) {
    throw new Error("A report asks one question of all its photos, and these differ in crop, kind or group. Save each one's report from its answer.");
  }
  if (!asked.group && members.length > index.max_reported) {
    throw new Error(`A report from the page takes ${index.max_reported} photos. For more, use streetloc locate --report.`);
  }
  checkSize(members);
  save("streetloc-report.html", await call(`report?together=${Boolean(asked.group)}&${optionsOf(asked)}`, upload(members)));
}

/** Return a click handler that shows its button as busy until `work` is done, and says why if it fails. */
export const saving = (work) => async ({ currentTarget: button }) => {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  await work().catch((error) => notify(sentence(error.message)));
  button.ariaBusy = null;
};

export const reportOn = (photo) => exportReport(companions(photo));

function save(download, blob) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
