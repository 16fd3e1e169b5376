/** Report drags on `element` by mouse, pen or finger, as `handle(first event, latest event, is over)`. */
export function onDrag(element, handle) {
  const listening = new AbortController();
  let first = null;
  const on = (type, listener) => element.addEventListener(type, listener, { signal: listening.signal });
  on("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary || event.target.closest("a")) return;
    first = event;
    element.setPointerCapture(event.pointerId);
  });
  on("pointermove", (event) => first && handle(first, event, false));
  on("pointerup", (event) => first && handle(first, event, true));
  on("lostpointercapture", () => (first = null));
  return () => listening.abort();
}
