// Drag a box on a picture.

import { h } from "./dom.js";

const LEAST_PIXELS = 12;

/** `take` gets [left, top, right, bottom] as shares of the picture. */
export function croppable(source, alt, take) {
  const box = h(".box", { hidden: true });
  const image = h("img", { src: source, alt, draggable: "false" });
  const element = h(".overlaid.croppable", image, box);
  image.onload = () =>
    element.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
  let start;

  const point = (event) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
    return shares.map((share) => Math.min(1, Math.max(0, share)));
  };
  const spanned = (event) => {
    const [x, y] = point(event);
    return [
      Math.min(x, start[0]),
      Math.min(y, start[1]),
      Math.max(x, start[0]),
      Math.max(y, start[1]),
    ];
  };
  element.onpointerdown = (event) => {
    if (event.button) return;
    start = point(event);
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => {
    if (!start) return;
    const [left, top, right, bottom] = spanned(event);
    box.style.inset = [top, 1 - right, 1 - bottom, left]
      .map((share) => `${100 * share}%`)
      .join(" ");
    box.hidden = false;
  };
  element.onpointercancel = () => {
    start = null;
    box.hidden = true;
  };
  element.onpointerup = async (event) => {
    if (!start) return;
    const crop = spanned(event);
    start = null;
    try {
      if (Math.min(box.offsetWidth, box.offsetHeight) >= LEAST_PIXELS) await take(crop);
    } finally {
      box.hidden = true;
    }
  };
  return element;
}
