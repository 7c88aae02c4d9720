// No click or key lands on a view that is on its way out, or on the one that has just replaced it.

let pending = 0;

/** Run an action that ends in another view. Until then, the present one takes no input. */
export async function leave(action) {
  pending += 1;
  try {
    return await action();
  } finally {
    pending -= 1;
  }
}

/** Call this before anything else listens to the window. */
export function guardInput(root, signal) {
  let clicked;

  /** The second half of a double click was aimed at what the first half took away. */
  function isStray({ type, detail }, target) {
    if (type !== "click") return false;
    if (detail < 2) clicked = target;
    return !clicked?.isConnected && !target.closest("[data-repeats]");
  }

  function stop(event) {
    const path = event.composedPath();
    const isKey = event.type === "keydown";
    if (!(isKey || path.includes(root)) || !(isStray(event, path[0]) || pending)) return;
    event.stopImmediatePropagation();
    if (!isKey) event.preventDefault();
  }

  for (const type of ["click", "pointerdown", "keydown"])
    window.addEventListener(type, stop, { signal, capture: true });
}
