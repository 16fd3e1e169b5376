// Ways of looking at a picture in a pane of `size` [width, height].
//
// A point is a fraction of the window that was matched. A view is { zoom, centre }, and at zoom 1 the window fits the
// pane. A lens has `centreOn(point)`, `limit(view, size)`, `project(point, view, size)` and `paint(canvas, view, size)`.

const RADIANS = Math.PI / 180;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const dot = (first, second) => first[0] * second[0] + first[1] * second[1] + first[2] * second[2];

/** Return the window's width and height on the screen. */
export function span(aspect, zoom, [width, height]) {
  const fitted = zoom * Math.min(width / aspect, height);
  return [fitted * aspect, fitted];
}

/** Show a flat picture, or the part of it within the `crop` edges. */
export function flatLens(image, [left, top, right, bottom] = [0, 0, 1, 1]) {
  const part = [left * image.width, top * image.height, (right - left) * image.width, (bottom - top) * image.height];
  const aspect = part[2] / part[3];
  function project(point, { zoom, centre }, size) {
    return span(aspect, zoom, size).map((length, axis) => size[axis] / 2 + (point[axis] - centre[axis]) * length);
  }

  return {
    aspect,
    project,
    centreOn: (point) => point,
    limit({ zoom, centre }, size) {
      const halves = span(aspect, zoom, size).map((length, axis) => Math.min(size[axis] / 2 / length, 0.5));
      return { zoom, centre: halves.map((half, axis) => clamp(centre[axis], half, 1 - half)) };
    },
    paint(canvas, view, size) {
      const pen = canvas.getContext("2d");
      pen.scale(canvas.width / size[0], canvas.height / size[1]);
      pen.imageSmoothingQuality = "high";
      pen.drawImage(image, ...part, ...project([0, 0], view, size), ...span(aspect, view.zoom, size));
    },
  };
}

/** Look around in an equirectangular picture, starting from what `camera` sees. A view's centre is then an angle. */
export function panoramaLens(image, { aspect, camera, sphere }) {
  const pen = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height }).getContext("2d");
  pen.drawImage(image, 0, 0);
  const source = pen.getImageData(0, 0, image.width, image.height);
  const across = 2 * Math.tan((camera.fov_deg * RADIANS) / 2);
  const down = across / aspect;
  const [yaw, pitch, roll] = [camera.yaw_deg, camera.pitch_deg, camera.roll_deg].map((angle) => angle * RADIANS);
  const wrapped = (angle) => Math.atan2(Math.sin(angle), Math.cos(angle));
  const axesOf = ([x, y]) => axes(yaw + (x - 0.5) * across, pitch + (0.5 - y) * down, roll);
  const focalOf = (zoom, size) => span(aspect, zoom, size)[0] / across;
  function rayOf([x, y]) {
    const [right, forward, up] = axesOf([0.5, 0.5]);
    return forward.map((ahead, axis) => ahead + (x - 0.5) * across * right[axis] + (0.5 - y) * down * up[axis]);
  }

  return {
    aspect,
    centreOn(point) {
      const [east, north, up] = rayOf(point);
      return [0.5 + wrapped(Math.atan2(east, north) - yaw) / across, 0.5 - (Math.atan2(up, Math.hypot(east, north)) - pitch) / down];
    },
    limit({ zoom, centre: [x, y] }) {
      const raised = clamp(pitch + (0.5 - y) * down, -Math.PI / 2, Math.PI / 2);
      return { zoom, centre: [0.5 + wrapped((x - 0.5) * across) / across, 0.5 - (raised - pitch) / down] };
    },
    project(point, { zoom, centre }, size) {
      const [right, forward, up] = axesOf(centre).map((axis) => dot(axis, rayOf(point)));
      const scale = forward > 0 ? focalOf(zoom, size) / forward : NaN;
      return [size[0] / 2 + right * scale, size[1] / 2 - up * scale];
    },
    paint(canvas, { zoom, centre }, size) {
      const tilted = axes(0, sphere.pitch_deg * RADIANS, sphere.roll_deg * RADIANS);
      const inSphere = axesOf(centre).map((axis) => tilted.map((own) => dot(own, axis)));
      reproject(source, sphere, canvas, inSphere, (focalOf(zoom, size) * canvas.width) / size[0]);
    },
  };
}

/** Return a camera's right, forward and up directions, as east, north and up. The server's `rotation` is the same. */
function axes(...angles) {
  const [[cy, cp, cr], [sy, sp, sr]] = [angles.map(Math.cos), angles.map(Math.sin)];
  return [
    [cy * cr + sy * sp * sr, cy * sp * sr - sy * cr, -cp * sr],
    [sy * cp, cy * cp, sp],
    [cy * sr - sy * sp * cr, -sy * sr - cy * sp * cr, cp * cr],
  ];
}

/** Fill a canvas by bilinear sampling. WebGL would be faster, but remote desktops and locked-down browsers lack it. */
function reproject({ data, width, height }, sphere, canvas, [right, forward, up], focal) {
  const view = new ImageData(canvas.width, canvas.height);
  const [out, columns, rows] = [view.data, view.width, view.height];
  for (let row = 0, at = 0; row < rows; row++) {
    const v = (rows / 2 - row - 0.5) / focal;
    for (let column = 0; column < columns; column++, at += 4) {
      const u = (column + 0.5 - columns / 2) / focal;
      const east = forward[0] + u * right[0] + v * up[0];
      const north = forward[1] + u * right[1] + v * up[1];
      const above = forward[2] + u * right[2] + v * up[2];
      const turns = Math.atan2(east, north) / (2 * Math.PI) + 0.5 - sphere.left;
      const across = (turns - Math.floor(turns)) / sphere.width;
      const down = (0.5 - Math.atan(above / Math.sqrt(east * east + north * north)) / Math.PI - sphere.top) / sphere.height;
      if (across > 1 || down < 0 || down > 1) continue;
      const x = clamp(across * width - 0.5, 0, width - 1.001);
      const y = clamp(down * height - 0.5, 0, height - 1.001);
      const dx = x - (x | 0);
      const dy = y - (y | 0);
      for (let channel = 0, top = 4 * ((y | 0) * width + (x | 0)); channel < 3; channel++, top++) {
        const bottom = top + 4 * width;
        out[at + channel] = (1 - dy) * (data[top] + dx * (data[top + 4] - data[top])) + dy * (data[bottom] + dx * (data[bottom + 4] - data[bottom]));
      }
      out[at + 3] = 255;
    }
  }
  canvas.getContext("2d").putImageData(view, 0, 0);
}
