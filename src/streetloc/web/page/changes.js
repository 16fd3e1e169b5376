// Whatever changes the case or learns something of the server says so here, and the page is brought up to date once.

let listener = () => {};
let due = false;

export const onChange = (given) => (listener = given);

export function changed() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    listener();
  });
}

/** Wrap `draw` so that it runs only when an argument differs from the last call's, which spares focus and zoom. */
export function whenDifferent(draw) {
  let last = null;
  return (...latest) => {
    if (last?.every((value, number) => value === latest[number])) return;
    last = latest;
    draw(...latest);
  };
}
