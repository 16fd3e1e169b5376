// The index's places and roads, painted on tiles, so that moving the map only draws what comes into view.

import { call } from "./api.js";
import { map } from "./map.js";

const SIZE = 256;
const MARGIN = 24;
let places = new Float64Array();
let roads = [];

const Tiles = L.GridLayer.extend({
  createTile({ x, y, z }) {
    const canvas = document.createElement("canvas");
    canvas.width = canvas.height = Math.round(SIZE * Math.min(devicePixelRatio, 2));
    const pen = canvas.getContext("2d");
    pen.scale(canvas.width / SIZE, canvas.width / SIZE);
    this.options.paint(pen, 2 ** z, x * SIZE, y * SIZE, z);
    return canvas;
  },
});
const roadLayer = new Tiles({ paint: paintRoads, zIndex: 1, className: "roads" }).addTo(map);
const placeLayer = new Tiles({ paint: paintPlaces, zIndex: 3, className: "places" }).addTo(map);

/** Fetch and draw the coverage, and return its bounds. */
export async function loadCoverage() {
  let vertices;
  [places, vertices] = await Promise.all(["places", "roads"].map(fetchPoints));
  roads = [];
  for (let start = 0, end = 0; end < vertices.length; end += 2) {
    if (!Number.isNaN(vertices[end])) continue;
    const points = vertices.subarray(start, end);
    roads.push({ points, box: boxAround(points) });
    start = end + 2;
  }
  roadLayer.redraw();
  placeLayer.redraw();
  const { min, max } = boxAround(places);
  return L.latLngBounds(map.unproject(min, 0), map.unproject(max, 0));
}

/** Return x, y, x, y, ... in the pixels of zoom 0. */
async function fetchPoints(part) {
  const points = new Float64Array(await (await call(`coverage/${part}`)).arrayBuffer());
  for (let i = 0; i < points.length; i += 2) {
    if (Number.isNaN(points[i])) continue;
    const { x, y } = map.project([points[i], points[i + 1]], 0);
    points[i] = x;
    points[i + 1] = y;
  }
  return points;
}

function boxAround(points) {
  const box = L.bounds([]);
  for (let i = 0; i < points.length; i += 2) box.extend(L.point(points[i], points[i + 1]));
  return box;
}

function paintRoads(pen, scale, left, top, zoom) {
  const [west, north] = [(left - MARGIN) / scale, (top - MARGIN) / scale];
  const span = (SIZE + 2 * MARGIN) / scale;
  for (const { points, box } of roads) {
    if (box.max.x < west || box.min.x > west + span || box.max.y < north || box.min.y > north + span) continue;
    pen.moveTo(points[0] * scale - left, points[1] * scale - top);
    for (let i = 2; i < points.length; i += 2) pen.lineTo(points[i] * scale - left, points[i + 1] * scale - top);
  }
  const width = 1.75 ** (zoom - 13.5);
  pen.lineCap = pen.lineJoin = "round";
  for (const [colour, lineWidth] of zoom < 16 ? [["#b4bdc8", zoom < 12 ? 0.5 : 1]] : [["#ccd2da", width + 2], ["#fff", width]]) {
    Object.assign(pen, { strokeStyle: colour, lineWidth }).stroke();
  }
}

function paintPlaces(pen, scale, left, top, zoom) {
  // One dot a cell bounds the work, however many places a tile holds.
  const radius = zoom < 12 ? 1 : zoom < 17 ? 1.5 : 3;
  const cells = Math.ceil((SIZE + 2 * MARGIN) / 2);
  const taken = new Uint8Array(cells * cells);
  pen.fillStyle = "#6f9be0";
  for (let i = 0; i < places.length; i += 2) {
    const x = places[i] * scale - left;
    const y = places[i + 1] * scale - top;
    if (x < -radius || y < -radius || x > SIZE + radius || y > SIZE + radius) continue;
    const cell = ((y + MARGIN) >> 1) * cells + ((x + MARGIN) >> 1);
    if (taken[cell]) continue;
    taken[cell] = 1;
    if (radius < 2) {
      pen.fillRect(Math.round(x - radius), Math.round(y - radius), 2 * radius, 2 * radius);
    } else {
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}
