// The photo beside a candidate's view, or above it on a narrow screen.

import { current } from "./case.js";
import { compare, lineOpacity } from "./compare.js";
import { $, html, markCurrent, svg } from "./dom.js";
import { count, fileName, listed, pairs } from "./words.js";

const SIDE = 400;
const GAP = 10;
const narrow = matchMedia("(max-width: 560px)");

/** Show an entry of the list of candidates, or nothing. A panorama's photo may match in several directions. */
export function showEvidence(answer, entry) {
  $("evidence").hidden = !entry;
  narrow.onchange = null;
  if (!entry) return $("comparison").replaceChildren();
  const directions = [entry.evidence, ...entry.evidence.other_directions];
  function turn(number) {
    markCurrent($("directions"), number);
    showPair(answer, entry, directions[number]);
    $("enlarge").onclick = $("comparison").onclick = () => compare(current, entry, directions[number]);
    narrow.onchange = () => turn(number);
  }

  const button = ({ inliers }, number) => html("button", { click: () => turn(number) }, `Direction ${number + 1}: ${count(inliers.length, "inlier")}`);
  $("directions").replaceChildren(...(directions.length > 1 ? directions.map(button) : []));
  turn(0);
}

function showPair(answer, { evidence: { candidate }, title }, evidence) {
  const [photo, reference] = arrange(evidence.photo.aspect, evidence.reference.aspect);
  const [width, height] = at(reference, [1, 1]);
  const label = `The photo and the indexed image, joined by ${count(evidence.inliers.length, "line")}`;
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
      pane(photo, answer.images[evidence.photo.image], answer.location.undone.length ? "Your photo, corrected" : "Your photo"),
      pane(reference, answer.images[evidence.reference.image], title),
      svg("g", { class: "regions" }, gridLines.map((ends) => line(ends.map((end) => at(photo, end))))),
      dots(evidence.features, { class: "features" }),
      dots(evidence.kept, { class: "features kept", color: answer.kept_colour }),
      svg("g", { class: "inliers", "stroke-opacity": lineOpacity(inliers.length) }, inliers),
    ),
  );
  const here = evidence.inliers.length - evidence.keypoints;
  const lines = here === candidate.inliers ? pairs(candidate) : `${here} of its ${count(candidate.inliers, "inlier")} lie in this direction`;
  const filter = evidence.features.length ? `The filter kept ${evidence.kept.length} of ${count(evidence.features.length, "spot")}.` : "";
  $("caption").replaceChildren(
    evidence.missing ? html("strong", {}, evidence.missing) : "",
    html("span", {}, listed(fileName(candidate.path), candidate.credit, candidate.licence, lines)),
    html("span", { class: "features" }, filter),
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
  return svg("g", { class: "side" }, picture, svg("text", { x: box.x + 10, y: box.y + 26 }, title));
}

const at = (box, [across, down]) => [box.x + across * box.width, box.y + down * box.height];
const dot = ([cx, cy], r) => svg("circle", { cx, cy, r });
const line = (ends) => svg("polyline", { points: ends.join(" ") });
