// The large view, with next and previous.

import { searchFrom } from "./address.js";
import { get, post } from "./api.js";
import { croppable } from "./crop.js";
import { dialog, toast } from "./dialogs.js";
import { button, fill, h } from "./dom.js";
import { markFor } from "./grid.js";
import { historyKey } from "./history.js";
import { outline, zoomTo } from "./outline.js";
import { status } from "./status.js";
import { explanation } from "./why.js";
import { day, facts, percent } from "./words.js";

async function copyPath({ id }) {
  const details = await get(`/api/pictures/${id}`);
  const path = details.absolute_path ?? details.path;
  // A browser has no clipboard for a page that is shared over plain HTTP.
  if (!navigator.clipboard)
    return dialog(
      "Copy the path",
      h("input", {
        type: "text",
        value: path,
        readonly: true,
        autofocus: true,
        onfocus: (event) => event.target.select(),
      }),
    );
  await navigator.clipboard.writeText(path);
  toast("The path is copied.");
}

// The next page is fetched this many pictures before the end.
const AHEAD = 15;

/**
 * `sequence` has `pictures`, and may `extend()` them and `focus(picture)` afterwards. With `marks`
 * they can be marked, with `undo` and `redo` that can be taken back, and with a search's `ask` explained.
 */
export function view(sequence, start, { marks, ask, state, undo, redo } = {}) {
  const { pictures } = sequence;
  let extending;
  let place = start;
  let [isExplaining, isZoomed] = [false, false];
  // The picture with whatever is drawn on it.
  let canvas;
  const current = () => pictures[place];
  const [frame, caption] = [h(".frame"), h("p.facts.faint.small")];
  const step = (label, icon, by) =>
    button(label, () => show(place + by), { kind: "quiet bare", icon });
  const [previous, next] = [step("Previous", "previous", -1), step("Next", "next", 1)];
  const marker = (label, kind, role) =>
    Object.assign(
      button(label, () => paint(marks.toggle(current(), role)), { kind, icon: kind }),
      { marking: role },
    );
  const markers = marks
    ? [marker("Right", "yes", "relevant"), marker("Wrong", "no", "irrelevant")]
    : [];
  const why = button("Why this match?", () => show(place, !isExplaining), { kind: "quiet" });
  const zoom = button("Zoom to the match", toggleZoom, { kind: "quiet", icon: "enlarge", title: "Magnify (M)" });

  function toggleZoom() {
    isZoomed = !isZoomed;
    paint();
  }

  async function point(box) {
    marks.point(current(), box);
    paint();
  }

  function paint() {
    const box = marks?.boxOf(current()) ?? current().box;
    canvas.querySelector(".outline")?.remove();
    if (box) canvas.append(outline(current(), box));
    canvas.style.transform = box && isZoomed ? zoomTo(box) : "";
    zoom.hidden = !box || isExplaining;
    zoom.ariaPressed = `${isZoomed}`;
    for (const each of markers) each.ariaPressed = `${marks.of(current()) === each.marking}`;
    // Words alone have no regions to pair with.
    why.hidden = !(state?.examples.length || marks?.count("relevant"));
    why.ariaPressed = `${isExplaining}`;
  }

  function show(wanted, explains = isExplaining) {
    [place, isExplaining] = [Math.max(0, Math.min(pictures.length - 1, wanted)), explains];
    const picture = current();
    // The thumbnail stands in until the large picture has come, and for a file that has gone.
    canvas = ask
      ? croppable(picture.thumbnail, picture.name, point)
      : h(".overlaid", h("img", { src: picture.thumbnail, alt: picture.name }));
    // After a click or a drag, the arrows still go to the next picture.
    canvas.addEventListener("pointerup", () => element.focus());
    const image = canvas.firstChild;
    fill(frame, h(".fitted", { "--ratio": picture.width / picture.height || 1.5 }, canvas));
    element.querySelector("h2").textContent = picture.name;
    caption.textContent = facts(`${place + 1} of ${pictures.length}`, picture.path);
    [previous.disabled, next.disabled] = [place === 0, place === pictures.length - 1];
    if (!element.querySelector(":focus:enabled")) element.focus();
    paint();
    complete(picture, image);
    if (place + AHEAD >= pictures.length) extending ??= extend().finally(() => (extending = null));
  }

  async function extend() {
    await sequence.extend?.();
    next.disabled = place === pictures.length - 1;
  }

  /** Show the picture whose mark was taken back, or given again. */
  async function retrace(action) {
    const step = (await action?.()) ?? {};
    const changed = pictures.findIndex(({ id }) => id in step);
    if (element.open) show(changed < 0 ? place : changed);
  }

  async function complete(picture, image) {
    const { path, width, height, format, taken, large } = await get(`/api/pictures/${picture.id}`);
    if (!image.isConnected) return;
    const copies =
      picture.copies?.length && `also as ${picture.copies.map((each) => each.path).join(", ")}`;
    caption.textContent = facts(
      `${place + 1} of ${pictures.length}`,
      path,
      `${width} × ${height}`,
      format.toUpperCase(),
      taken && day(taken),
      picture.chance != null && !marks?.of(picture) && `${percent(Math.min(picture.chance, 0.99))} likely to be wanted`,
      copies,
      ask && !isExplaining && "Drag a box around the thing to mark it right, there",
    );
    if (isExplaining) image.closest(".fitted").replaceWith(await explanation(ask, picture));
    else Object.assign(new Image(), { onload: () => (image.src = large), src: large });
  }

  function press(event) {
    if (historyKey(event)) return event.repeat ? undefined : retrace({ undo, redo }[historyKey(event)]);
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    const role = markFor(event);
    if (event.key === "ArrowLeft" || event.key === "ArrowRight")
      show(place + (event.key === "ArrowLeft" ? -1 : 1));
    else if (event.key === " " && event.target === element) element.close();
    else if (event.key.toLowerCase() === "s") searchFrom(current());
    else if (event.key.toLowerCase() === "m" && !zoom.hidden) toggleZoom();
    else if (marks && role !== undefined) {
      marks.set([current()], role);
      show(role ? place + 1 : place);
    } else return;
    event.preventDefault();
  }

  const actions = [
    markers,
    button("Search from this", () => searchFrom(current()), { kind: "quiet", icon: "search" }),
    zoom,
    ask && why,
    button("Copy path", () => copyPath(current()), { kind: "quiet", icon: "copy" }),
    !status.is_shared &&
      button("Show in folder", () => post(`/api/pictures/${current().id}/reveal`), {
        kind: "quiet",
        icon: "folder",
      }),
  ];
  const element = dialog(
    "Large view",
    [h(".stage", previous, frame, next), caption, h(".row.centre", actions)],
    { kind: "viewer", onclose: () => sequence.focus?.(current()) },
  );
  element.onkeydown = press;
  show(start);
}
