// The chosen photo's verdict and candidates.

import { current, fromOldIndex, statusOf } from "./case.js";
import { whenDifferent } from "./changes.js";
import { $, html, markCurrent, thumb } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { trouble } from "./index.js";
import { revealOnMap, showOnMap } from "./marks.js";
import { TITLES, advice, bearing, chance, circumstances, distance, fileName, listed, pairs, sentence } from "./words.js";

export function showAnswer() {
  const status = current && statusOf(current);
  const result = current?.waiting ? null : current?.result;
  const together = Boolean(result?.asked.group);
  $("answer").hidden = !current;
  $("crop").hidden = !current?.whole || together;
  $("kind").hidden = !result || together;
  $("kind").textContent = result?.answer.panorama ? "It is a flat photo" : "It is a panorama";
  $("apart").hidden = !current?.group;
  $("retry").hidden = !["error", "stale"].includes(status);
  $("everywhere").hidden = result?.asked.place?.use !== "near" || ["located", "stale"].includes(status);
  $("report-one").hidden = !result || status === "stale";
  showVerdict(current, status, result, current?.failure, Boolean(trouble));
  showCandidates(result?.answer, status === "stale");
}

const showVerdict = whenDifferent((photo, status, result, failure, paused) => {
  if (!photo) return $("verdict").replaceChildren();
  const location = result?.answer.location;
  const paragraphs = [
    status === "stale" && `${fromOldIndex(photo) ? "The index has changed since this answer." : "This answers an earlier question."} It was: ${TITLES[location.verdict ?? location.status].toLowerCase()}.`,
    ["stale", "error"].includes(status) && failure && sentence(failure.message.replace(`${photo.name}: `, "")),
    ...(location && status !== "stale" ? [location.reason ?? advice(location, result.asked), location.note] : []),
  ];
  $("verdict").replaceChildren(
    html(
      "div",
      { class: status },
      html("h2", {}, html("i", { class: "dot" }), status === "waiting" && paused ? "Waiting for the server" : TITLES[status]),
      html("p", { class: "quiet" }, listed(photo.name, ...(result ? circumstances(result.asked) : []))),
      paragraphs.filter(Boolean).map((text) => html("p", { class: "advice" }, text)),
      location?.lat != null && facts(location),
    ),
  );
});

function facts({ status, lat, lon, street, heading, confidence, error_radius_m: radius }) {
  const fact = (name, ...value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  const located = status === "located";
  return html(
    "dl",
    {},
    fact(located ? "Position" : "Best guess", street && html("span", { class: "street" }, street), `${lat.toFixed(6)}, ${lon.toFixed(6)}`),
    heading !== null && fact("Facing", bearing(heading)),
    located && fact("Error radius", distance(radius)),
    fact("Confidence", chance(confidence)),
  );
}

const showCandidates = whenDifferent((answer, stale) => {
  const entries = (answer?.evidence ?? []).map((evidence, number) => ({ evidence, mark: `${number + 1}`, title: `Candidate ${number + 1}` }));
  if (answer?.at_claim) entries.push({ evidence: answer.at_claim, mark: "C", title: "Best at the claimed place" });
  function choose(number) {
    markCurrent($("candidates"), number);
    showEvidence(answer, entries[number]);
    revealOnMap(number);
    $("evidence").scrollIntoView({ block: "nearest" });
  }

  $("shortlist").hidden = !entries.length;
  $("candidates").replaceChildren(...entries.map((entry, number) => row(answer, entry, () => choose(number))));
  markCurrent($("candidates"), 0);
  showEvidence(answer, entries[0]);
  showOnMap(stale ? null : answer?.location, stale ? [] : entries, choose);
});

function row(answer, { evidence, mark, title }, click) {
  const { path, street, captured_at: date, credit, licence } = evidence.candidate;
  const lines = [evidence === answer.at_claim && title, pairs(evidence.candidate), listed(street, date?.slice(0, 10)), listed(credit, licence)];
  return html(
    "li",
    {},
    html(
      "button",
      { click },
      html("span", { class: "number" }, mark),
      thumb(answer.images[evidence.reference.image]),
      html("span", { class: "lines" }, html("b", {}, fileName(path)), lines.filter(Boolean).map((text) => html("small", {}, text))),
    ),
  );
}
