// The photo beside a candidate's view, or above it on a narrow screen.

import { $, html, svg } from "./dom.js";
import { count, fileName, listed } from "./words.js";

const SIDE = 400;
const GAP = 10;
const narrow = matchMedia("(max-width: 560px)");

export function showEvidence(answer, number) {
  const evidence = answer?.evidence[number];
  $("evidence").hidden = !evidence;
  narrow.onchange = () => showEvidence(answer, number);
  if (!evidence) return;
  const [photo, reference] = arrange(evidence.photo.aspect, evidence.reference.aspect);
  const candidate = answer.location.candidates[number];
  const [width, height] = at(reference, [1, 1]);
  const label = `The photo beside candidate ${number + 1}, joined by ${count(evidence.inliers.length, "inlier")}`;
  const dots = (points, look) => svg("g", look, points.map((point) => dot(at(photo, point), 2.5)));
  const cuts = Array.from({ length: answer.grid - 1 }, (_, cut) => (cut + 1) / answer.grid);
  const gridLines = cuts.flatMap((cut) => [[[cut, 0], [cut, 1]], [[0, cut], [1, cut]]]);
  const inliers = evidence.inliers.map((pair, row) => {
    const ends = [at(photo, pair), at(reference, pair.slice(2))];
    return svg("g", { color: evidence.colours[row] }, line(ends), ends.map((end) => dot(end, 3)));
  });
  $("comparison").replaceChildren(
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
      pane(photo, answer.images[evidence.photo.image], "Your photo"),
      pane(reference, answer.images[evidence.reference.image], `Candidate ${number + 1}`),
      svg("g", { class: "regions" }, gridLines.map((ends) => line(ends.map((end) => at(photo, end))))),
      dots(evidence.features, { class: "features" }),
      dots(evidence.kept, { class: "features kept", color: answer.kept_colour }),
      svg("g", { class: "inliers" }, inliers),
    ),
  );
  const gone = "The source image has gone or changed since it was indexed. The answer does not depend on it.";
  $("caption").replaceChildren(
    evidence.reference.image === null ? html("strong", {}, gone) : "",
    html("span", {}, listed(fileName(candidate.path), candidate.credit, candidate.licence)),
    html("span", { class: "inliers" }, `${count(evidence.inliers.length, "inlier")}, coloured by patch region.`),
    html("span", { class: "features" }, `The filter kept ${evidence.kept.length} (green) of ${evidence.features.length} features.`),
  );
}

function arrange(first, second) {
  const size = (aspect) => (narrow.matches ? { width: SIDE, height: SIDE / aspect } : { width: SIDE * aspect, height: SIDE });
  const photo = { x: 0, y: 0, ...size(first) };
  const corner = narrow.matches ? { x: 0, y: photo.height + GAP } : { x: photo.width + GAP, y: 0 };
  return [photo, { ...corner, ...size(second) }];
}

function pane(box, href, title) {
  const [x, y] = at(box, [0.5, 0.5]);
  const picture = href
    ? [svg("image", { ...box, href, preserveAspectRatio: "none" })]
    : [svg("rect", box), svg("text", { x, y, "text-anchor": "middle" }, "Source image unavailable")];
  return svg("g", { class: "pane" }, picture, svg("text", { x: box.x + 10, y: box.y + 26 }, title));
}

const at = (box, [across, down]) => [box.x + across * box.width, box.y + down * box.height];
const dot = ([cx, cy], r) => svg("circle", { cx, cy, r });
const line = (ends) => svg("polyline", { points: ends.join(" ") });
