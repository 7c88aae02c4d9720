// The mouse, fingers and keys on the map.

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };
// A press that moves fewer pixels than this is a click.
const SLACK = 5;
const PAN_STEP = 80;

/** `point(picture)` makes one current, `search(picture)` starts from it, and `enlarge` shows it. */
export function steer(map, { point, search, enlarge }) {
  const { canvas } = map;
  const pointers = new Map();
  const placeOf = (event) => [event.offsetX, event.offsetY];
  const distance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);
  let travelled = 0;

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, placeOf(event));
    travelled = pointers.size > 1 ? Infinity : 0;
  };
  canvas.onpointermove = (event) => {
    const [before, now] = [pointers.get(event.pointerId), placeOf(event)];
    if (!before) return point(map.at(now));
    pointers.set(event.pointerId, now);
    travelled += distance(before, now);
    if (travelled < SLACK) return;
    point(null);
    const other = [...pointers.values()].find((each) => each !== now);
    if (other) map.zoom(distance(now, other) / Math.max(1, distance(before, other)), other);
    else map.pan(now[0] - before[0], now[1] - before[1]);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => void pointers.delete(event.pointerId);
  canvas.onpointerleave = () => point(null);
  canvas.onclick = (event) => {
    const picture = travelled < SLACK && map.at(placeOf(event));
    if (picture) return search(picture);
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    point(null);
    // A pinch on a touchpad comes as a wheel with Ctrl, in small steps.
    map.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : event.ctrlKey ? 0.01 : 0.002)), placeOf(event));
  };

  canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [{ key }, { current }] = [event, map];
    const direction = DIRECTIONS[key];
    if (direction && event.shiftKey) map.pan(...direction.map((each) => -PAN_STEP * each));
    else if (direction) {
      point(map.toward(direction) ?? current);
      if (map.current) map.bringIntoView(map.current);
    } else if (ZOOMS[key]) map.zoom(ZOOMS[key], current && map.projection()(current));
    else if (key === "0") map.reset();
    else if (key === "Escape") point(null);
    else if (current && ["Enter", "s", "S"].includes(key)) search(current);
    else if (current && key === " ") enlarge(current);
    else return;
    event.preventDefault();
  };
}
