const KEY_STEP_PX = 60;
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOMS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

/**
 * Report dragging, pinching, the wheel, double clicks and keys on `element` as `move(shift, factor, about)`.
 * `shift` is in pixels, and so is `about`, the point to zoom on, from the element's centre.
 */
export function onPanAndZoom(element, move) {
  const pointers = new Map();
  function fromCentre({ clientX, clientY }) {
    const { x, y, width, height } = element.getBoundingClientRect();
    return [clientX - x - width / 2, clientY - y - height / 2];
  }
  function grip() {
    const [first, second = first] = pointers.values();
    return { middle: first.map((at, axis) => (at + second[axis]) / 2), apart: Math.hypot(first[0] - second[0], first[1] - second[1]) };
  }

  element.onpointerdown = (event) => {
    if (event.button !== 0) return;
    pointers.set(event.pointerId, fromCentre(event));
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = grip();
    pointers.set(event.pointerId, fromCentre(event));
    const { middle, apart } = grip();
    move(middle.map((at, axis) => at - before.middle[axis]), before.apart ? apart / before.apart : 1, middle);
  };
  element.onpointerup = element.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
  element.ondblclick = (event) => move([0, 0], 2, fromCentre(event));
  element.onwheel = (event) => {
    event.preventDefault();
    move([0, 0], 2 ** (-event.deltaY / (event.deltaMode ? 9 : 300)), fromCentre(event));
  };
  element.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in PANS || event.key in ZOOMS)) return;
    event.preventDefault();
    move((PANS[event.key] ?? [0, 0]).map((steps) => steps * KEY_STEP_PX), ZOOMS[event.key] ?? 1, [0, 0]);
  };
}
