/**
 * Report drags on `element` by mouse, pen or finger, as `handle(first event, latest event, phase)`.
 * The phase is "moving", then "done", or "cancelled" if a second finger joins. Returns a function that stops it.
 */
export function onDrag(element, handle) {
  const listening = new AbortController();
  let first = null;
  const on = (type, listener) => element.addEventListener(type, listener, { signal: listening.signal });
  function report(event, phase) {
    const start = first;
    if (phase !== "moving") first = null;
    if (start) handle(start, event, phase);
  }

  on("pointerdown", (event) => {
    if (!event.isPrimary) return report(event, "cancelled");
    if (event.button !== 0 || event.target.closest("a")) return;
    first = event;
    element.setPointerCapture(event.pointerId);
  });
  on("pointermove", (event) => report(event, "moving"));
  on("pointerup", (event) => report(event, "done"));
  on("pointercancel", (event) => report(event, "cancelled"));
  return () => listening.abort();
}
