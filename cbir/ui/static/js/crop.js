// Drag a box on a picture, or place one with the keys.

import { h } from "./dom.js";

const LEAST_PIXELS = 16;
const CLICK_PIXELS = 5;
const MIDDLE = [0.25, 0.25, 0.75, 0.75];
const STEP = 0.05;
// The axis of each key, and its direction.
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] };

export const CROP_KEYS = "Arrows move a box, Shift and arrows size it, Enter takes it.";

const within = (least, value, most) => Math.min(most, Math.max(least, value));

function stepped(crop, [axis, sign], resizes) {
  const [low, high] = [crop[axis], crop[axis + 2]];
  if (resizes) return crop.with(axis + 2, within(low + 2 * STEP, high + sign * STEP, 1));
  const shift = within(-low, sign * STEP, 1 - high);
  return crop.with(axis, low + shift).with(axis + 2, high + shift);
}

/**
 * `take` gets [left, top, right, bottom] as shares of the picture. Once the element has `objects`,
 * {regions, boxes}, the one under the pointer is outlined, and a click takes it.
 */
export function croppable(source, alt, take) {
  const box = h(".box", { hidden: true });
  const image = h("img", { src: source, alt, draggable: "false" });
  const element = h(
    ".overlaid.croppable",
    { tabindex: 0, role: "application", "aria-label": `Choose a part. ${CROP_KEYS}` },
    image,
    box,
  );
  image.onload = () =>
    element.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
  let start, placed, isTaking;

  function draw([left, top, right, bottom]) {
    box.style.inset = [top, 1 - right, 1 - bottom, left]
      .map((share) => `${100 * share}%`)
      .join(" ");
    box.hidden = false;
  }
  function clear() {
    start = placed = null;
    box.hidden = true;
  }

  const point = (event) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
    return shares.map((share) => within(0, share, 1));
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
  function objectAt(event) {
    const { regions, boxes } = element.objects ?? {};
    if (!regions) return null;
    const [x, y] = point(event).map((share) => Math.floor(0.999 * share * regions.length));
    return boxes[regions[y][x]];
  }
  function dragged(event) {
    const [left, top, right, bottom] = spanned(event);
    const { width, height } = element.getBoundingClientRect();
    return [(right - left) * width, (bottom - top) * height];
  }
  const isClick = (event) => Math.max(...dragged(event)) < CLICK_PIXELS;
  element.onpointermove = (event) => {
    const shown = start && !isClick(event) ? spanned(event) : objectAt(event);
    if (shown && !isTaking) draw(shown);
  };
  element.onpointerleave = () => void (start || placed || isTaking || clear());
  element.onpointercancel = element.onblur = clear;
  element.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (event.key === "Escape") return clear();
    if (event.altKey || event.metaKey || event.ctrlKey) return;
    if (!arrow && (event.key !== "Enter" || event.repeat)) return;
    event.preventDefault();
    if (placed && !arrow) return take(placed.map((share) => within(0, share, 1))).finally(clear);
    placed = placed ? stepped(placed, arrow, event.shiftKey) : MIDDLE;
    draw(placed);
  };
  element.onpointerup = async (event) => {
    if (!start) return;
    const isLarge = Math.min(...dragged(event)) >= LEAST_PIXELS;
    const crop = isClick(event) ? objectAt(event) : isLarge && spanned(event);
    [start, isTaking] = [null, true];
    try {
      if (crop) await take(crop);
    } finally {
      isTaking = false;
      clear();
    }
  };
  return element;
}
