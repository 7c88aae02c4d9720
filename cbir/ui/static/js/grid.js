// A grid of picture tiles that is one tab stop, with arrow keys inside.

import { h, icon } from "./dom.js";
import { outline } from "./outline.js";

// A lazy picture waits for a frame even if it is cached, so only long lists are lazy.
const EAGER = 80;
const SAID = { relevant: "marked right", irrelevant: "marked wrong" };
const MARK_KEYS = { y: "relevant", n: "irrelevant", backspace: null, delete: null };

/** The role that a key gives: null to unmark, and undefined if it is not a marking key. */
export const markFor = (event) => MARK_KEYS[event.key.toLowerCase()];

/**
 * A picture has {id, name, thumbnail, width, height}, and may have a `tag` and a `box` to show.
 *
 * With `marks`, a click marks a picture as right; without, it calls `pick(picture)`.
 * `enlarge(sequence, place)` and `similar(picture)` each add a button to the tiles.
 */
export function grid(pictures, options) {
  const element = h(options.kind ? `.grid.${options.kind}` : ".grid", {
    role: "group",
    "aria-label": options.label,
  });
  element.onclick = (event) => click(event, element, options);
  element.onkeydown = (event) => void press(event, element, options);
  element.addEventListener("focusin", ({ target }) => {
    for (const each of element.querySelectorAll('.tile[tabindex="0"]')) each.tabIndex = -1;
    target.closest(".tile").tabIndex = 0;
  });
  element.add = (more) => {
    element.append(
      ...more.map((picture, place) => tile(picture, place < EAGER ? "eager" : "lazy", options)),
    );
    if (!element.querySelector('[tabindex="0"]')) element.firstChild?.setAttribute("tabindex", 0);
  };
  element.add(pictures);
  return element;
}

const picturesIn = (element) => [...element.querySelectorAll(".tile")].map((each) => each.picture);

/** Show every tile's mark as it is now. */
export function paintMarks(within) {
  for (const each of within.querySelectorAll(".tile")) paint(each);
}

function tile(picture, loading, { marks, enlarge, similar }) {
  const action = (name, symbol, label) =>
    h(
      `button.${name}`,
      { type: "button", tabindex: -1, title: label, "aria-label": label },
      icon(symbol),
    );
  const ratio = Math.min(2.6, Math.max(0.6, picture.width / picture.height || 1.5));
  const element = h(
    ".tile",
    {
      role: "group",
      tabindex: -1,
      "data-id": picture.id,
      "aria-label": picture.name,
      "--ratio": ratio,
    },
    h("img", {
      loading,
      decoding: "async",
      src: picture.thumbnail,
      alt: picture.name,
      title: picture.name,
      draggable: "false",
    }),
    picture.tag && h("span.tag.clip", picture.tag),
    picture.similar?.length > 0 &&
      h("button.unstack", { type: "button", tabindex: -1, title: "Show them (E)" }, `+${picture.similar.length} similar`),
    similar && action("similar", "search", "Search from this picture (S)"),
    enlarge && action("enlarge", "enlarge", "View large (Space)"),
    marks && [action("yes", "yes", "Right (Y)"), action("no", "no", "Wrong (N)")],
  );
  return paint(Object.assign(element, { picture, marks }));
}

function paint(element) {
  const mark = element.marks?.of(element.picture);
  if (mark !== element.dataset.mark) {
    if (mark) element.dataset.mark = mark;
    else delete element.dataset.mark;
    element.ariaLabel = [element.picture.name, SAID[mark]].filter(Boolean).join(", ");
  }
  const box = element.marks?.boxOf(element.picture) ?? element.picture.box;
  if (`${box}` !== `${element.box ?? null}`) {
    element.querySelector(".outline")?.remove();
    if (box) element.firstChild.after(outline(element.picture, box));
    element.box = box;
  }
  return element;
}

/** The large view goes through all the grids of an element with `data-sequence`, and its next pages. */
function view(element, picture, { enlarge }) {
  const owner = element.closest("[data-sequence]") ?? element;
  const root = element.getRootNode();
  const sequence = {
    pictures: picturesIn(owner),
    async extend() {
      await owner.showMore?.();
      const known = new Set(this.pictures.map(({ id }) => id));
      this.pictures.push(...picturesIn(owner).filter(({ id }) => !known.has(id)));
    },
    // The grid may have been drawn anew meanwhile.
    focus: ({ id }) => (owner.isConnected ? owner : root).querySelector(`.tile[data-id="${id}"]`)?.focus(),
  };
  return enlarge?.(sequence, sequence.pictures.indexOf(picture));
}

/** A mark on a stack is on its top picture alone. The others get tiles of their own. */
function unstack(top, options) {
  top.querySelector(".unstack").remove();
  top.after(...top.picture.similar.map((each) => tile(each, "eager", options)));
}

function click({ target }, element, options) {
  const clicked = target.closest(".tile");
  if (!clicked) return;
  const { picture } = clicked;
  // Keys act on the tile, never on one of its buttons.
  clicked.focus({ preventScroll: true });
  if (target.closest(".unstack")) return unstack(clicked, options);
  if (target.closest(".enlarge")) return view(element, picture, options);
  if (target.closest(".similar")) return options.similar(picture);
  if (options.marks)
    return options.marks.toggle(picture, target.closest(".no") ? "irrelevant" : "relevant");
  return options.pick ? options.pick(picture) : view(element, picture, options);
}

function press(event, element, options) {
  const current = event.target.closest(".tile");
  if (!current || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const { picture } = current;
  if (key.startsWith("Arrow")) neighbour(current, key)?.focus();
  else if (key === "Enter") current.click();
  else if (key === " ") view(element, picture, options);
  else if (key === "e" && current.querySelector(".unstack")) unstack(current, options);
  else if (key === "s") (options.similar ?? options.pick)?.(picture);
  else if (options.marks && markFor(event) !== undefined) {
    options.marks.set([picture], markFor(event));
    if (markFor(event)) neighbour(current, "ArrowRight")?.focus();
  } else return;
  event.preventDefault();
}

function neighbour(current, key) {
  const tiles = [
    ...(current.closest("dialog") ?? current.closest(".cbir")).querySelectorAll(".tile"),
  ];
  const place = tiles.indexOf(current);
  if (key === "ArrowLeft") return tiles[place - 1];
  if (key === "ArrowRight") return tiles[place + 1];
  const from = current.getBoundingClientRect();
  const onward = key === "ArrowDown" ? tiles.slice(place + 1) : tiles.slice(0, place).reverse();
  let best;
  for (const each of onward) {
    const box = each.getBoundingClientRect();
    if (Math.abs(box.top - from.top) < 4) continue;
    if (best && Math.abs(box.top - best.top) >= 4) break;
    const offset = Math.abs(box.left + box.right - from.left - from.right);
    if (!best || offset < best.offset) best = { each, offset, top: box.top };
  }
  return best?.each;
}
