// The case's photos as a list, with totals and progress.

import { current, photos, removed, select, statusOf } from "./case.js";
import { changed, whenDifferent } from "./changes.js";
import { $, html, thumb } from "./dom.js";
import { trouble } from "./index.js";
import { needsRetry } from "./queue.js";
import { TITLES, chance, count, listed } from "./words.js";

const STATUSES = Object.keys(TITLES);
const locationOf = (photo) => (photo.waiting ? null : photo.result?.answer.location);
const byText = new Intl.Collator(undefined, { numeric: true }).compare;
const ORDERS = {
  added: () => 0,
  name: (first, second) => byText(first.name, second.name),
  answer: (first, second) => STATUSES.indexOf(statusOf(first)) - STATUSES.indexOf(statusOf(second)),
  confidence: (first, second) => (locationOf(second)?.confidence ?? -1) - (locationOf(first)?.confidence ?? -1),
};
const rows = new WeakMap();

export const inListOrder = () => photos.toSorted(ORDERS[$("order").value]);

export function showList() {
  const statuses = photos.map(statusOf);
  const [waiting, again] = [photos.filter((photo) => photo.waiting).length, photos.filter(needsRetry).length];
  document.body.classList.toggle("empty", !photos.length);
  $("total").textContent = count(photos.length, "photo");
  const totals = STATUSES.map((status) => [status, statuses.filter((own) => own === status).length]);
  showTotals(JSON.stringify(totals.filter(([status, number]) => number && status !== "waiting")));
  $("progress").hidden = !waiting;
  Object.assign($("progress-bar"), { max: photos.length || 1, value: photos.length - waiting });
  $("progress-text").textContent = `${photos.length - waiting} of ${photos.length} done`;
  $("retry-all").hidden = !again;
  $("retry-all").textContent = `Try ${again} again`;
  $("together").hidden = $("order-label").hidden = photos.length < 2;
  $("removal").hidden = !removed.length;
  $("removal-text").textContent = removed.length ? `Removed ${removed.at(-1).name}.` : "";
  arrange(inListOrder().map(rowOf));
  reveal(current);
}

const showTotals = whenDifferent((totals) => {
  const item = ([status, number]) => html("li", { class: status }, html("i", { class: "dot" }), `${number} ${TITLES[status].toLowerCase()}`);
  $("totals").replaceChildren(...JSON.parse(totals).map(item));
});

const reveal = whenDifferent((photo) => {
  if (!photo) return;
  // Scrolling it into view would move a phone's whole page.
  const [list, row] = [$("photos"), rows.get(photo).item];
  list.scrollTop = Math.min(Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight), row.offsetTop);
});

function arrange(items) {
  const [list, focused] = [$("photos"), document.activeElement];
  if (items.length === list.children.length && items.every((item, number) => item === list.children[number])) return;
  const { scrollTop } = list;
  list.replaceChildren(...items);
  list.scrollTop = scrollTop;
  if (list.contains(focused)) focused.focus({ preventScroll: true });
}

function rowOf(photo) {
  if (!rows.has(photo)) {
    const button = html("button", { click: () => select(photo), title: photo.name });
    rows.set(photo, { item: html("li", {}, button), fill: whenDifferent((...state) => fill(button, photo, ...state)) });
  }
  const row = rows.get(photo);
  row.fill(statusOf(photo), photo.result, photo === current, Boolean(trouble));
  return row.item;
}

function fill(button, photo, status, result, isCurrent, paused) {
  const location = status === "stale" ? null : locationOf(photo);
  const title = status === "waiting" && paused ? "Waiting for the server" : TITLES[status];
  const marks = location && listed(location.street, result.asked.crop && "cropped", result.asked.group && "together");
  button.className = status;
  button.setAttribute("aria-current", isCurrent);
  button.replaceChildren(
    thumb(result?.answer.images[0]),
    html(
      "span",
      { class: "lines" },
      html("b", {}, photo.name),
      html("small", {}, html("i", { class: "dot" }), listed(title, !location?.verdict && location?.lat != null && chance(location.confidence))),
      marks && html("small", {}, marks),
    ),
  );
}

$("order").onchange = changed;

$("photos").onkeydown = (event) => {
  const row = event.target.closest("li");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key]?.firstChild;
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.click();
};
