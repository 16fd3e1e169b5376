// The page's controls, joined to what they do.

import { showAnswer } from "./answer.js";
import { showScope, watchArea } from "./area.js";
import { companions, current, forgetCase, photos, remove, restoreCase, undoRemoval, update } from "./case.js";
import { changed, onChange } from "./changes.js";
import { askForCrop } from "./crop.js";
import { $, ask, notify } from "./dom.js";
import { exportAnswers, exportReport, offerExports, reportOn, saving } from "./exports.js";
import { refreshIndex } from "./index.js";
import { watchIntake } from "./intake.js";
import { inListOrder, showList } from "./list.js";
import { showOthers } from "./marks.js";
import { follow, needsRetry, retry } from "./queue.js";
import { askForGroup } from "./together.js";

$("retry").onclick = () => retry(current);
$("retry-all").onclick = () => photos.filter(needsRetry).forEach(retry);
$("kind").onclick = () => update(current, { panorama: !current.result.answer.panorama, crop: null });
$("crop").onclick = async () => {
  const photo = current;
  update(photo, { crop: await askForCrop(photo.whole, photo.crop) });
};
$("together").onclick = askForGroup;
$("apart").onclick = () => companions(current).forEach((photo) => update(photo, { group: null }));

$("remove").onclick = ({ detail: clicks }) => {
  if (clicks > 1) return;
  const order = inListOrder();
  const number = order.indexOf(current);
  remove(current, order[number + 1] ?? order[number - 1] ?? null);
  queueMicrotask(() => $("undo").focus({ preventScroll: true }));
};
$("undo").onclick = undoRemoval;
$("forget").onclick = async () => (await ask($("forgetter"))) && forgetCase();
$("dismiss").onclick = () => notify("");

for (const button of document.querySelectorAll("[data-export]")) button.onclick = saving(() => exportAnswers(button.dataset.export));
$("report-all").onclick = saving(() => exportReport(photos));
$("report-one").onclick = saving(() => reportOn(current));

await restoreCase();
onChange(() => {
  for (const step of [follow, showList, showScope, showAnswer, showOthers, offerExports]) step();
});
watchIntake();
watchArea();
document.body.classList.remove("starting");
changed();
refreshIndex();
