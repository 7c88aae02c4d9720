// Outline a box on a picture that is shown whole.

import { svg } from "./dom.js";

/** `box` is [left, top, right, bottom] as shares. The drawing fits its element as the picture does. */
export function outline({ width, height }, [left, top, right, bottom]) {
  const edge = `M${left * width} ${top * height}H${right * width}V${bottom * height}H${left * width}z`;
  const drawing = svg({ class: "outline", viewBox: `0 0 ${width} ${height}` }, edge);
  // A dark line under the light one, so that it shows on any picture.
  drawing.append(drawing.firstChild.cloneNode());
  return drawing;
}

/** The CSS transform that makes a box fill most of its picture's place. */
export function zoomTo([left, top, right, bottom]) {
  const scale = Math.max(1, Math.min(8, 0.85 / Math.max(right - left, bottom - top)));
  const shift = (low, high) => `${100 * (0.5 - (low + high) / 2)}%`;
  return `scale(${scale}) translate(${shift(left, right)}, ${shift(top, bottom)})`;
}
