// One photo's verdict and candidates.

import { $, html, markCurrent } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { revealOnMap, showOnMap } from "./map.js";
import { ADVICE, TITLES, bearing, chance, count, distance, fileName, listed } from "./words.js";

export function showAnswer(photo) {
  const { answer, status } = photo ?? {};
  const candidates = answer?.location.candidates ?? [];
  function choose(number) {
    markCurrent($("candidates"), number);
    showEvidence(answer, number);
    revealOnMap(number);
    $("evidence").scrollIntoView({ block: "nearest" });
  }

  $("welcome").hidden = Boolean(photo);
  $("answer").hidden = !photo;
  $("shortlist").hidden = !candidates.length;
  $("crop").hidden = !photo?.whole;
  $("kind").hidden = !answer;
  $("kind").textContent = answer?.panorama ? "It is a flat photo" : "It is a panorama";
  $("retry").hidden = status !== "error";
  $("verdict").replaceChildren(photo ? verdict(photo) : "");
  $("candidates").replaceChildren(...candidates.map((_, number) => row(answer, number, () => choose(number))));
  markCurrent($("candidates"), 0);
  showEvidence(answer, 0);
  showOnMap(answer?.location, choose);
}

function verdict({ file, status, location, crop, area }) {
  const error = location?.error?.replace(`${file.name}: `, "");
  const advice = error ?? location?.note ?? ADVICE[status];
  return html(
    "div",
    { class: status },
    html("h2", {}, html("i", { class: "dot" }), TITLES[status]),
    html("p", { class: "quiet" }, listed(file.name, crop && "cropped", area && `searched within ${distance(area.radius)}`)),
    advice && html("p", { class: "advice" }, advice),
    location?.lat != null && facts(location),
  );
}

function facts({ status, lat, lon, heading, confidence, error_radius_m: radius }) {
  const fact = (name, value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  return html(
    "dl",
    {},
    fact("Position", `${lat.toFixed(6)}, ${lon.toFixed(6)}`),
    heading !== null && fact("Facing", bearing(heading)),
    status === "located" && radius !== null && fact("Error radius", distance(radius)),
    fact("Confidence", chance(confidence)),
  );
}

function row({ location, evidence, images }, number, click) {
  const { path, inliers, captured_at: date, credit, licence } = location.candidates[number];
  const src = images[evidence[number].reference.image];
  const lines = [listed(count(inliers, "inlier"), date?.slice(0, 10)), listed(credit, licence)];
  return html(
    "li",
    {},
    html(
      "button",
      { click },
      html("span", { class: "number" }, `${number + 1}`),
      src ? html("img", { class: "thumb", src, alt: "" }) : html("span", { class: "thumb" }, "no image"),
      html("span", { class: "lines" }, html("b", {}, fileName(path)), lines.map((text) => html("small", {}, text))),
    ),
  );
}
