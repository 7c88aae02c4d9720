// A grid whose tiles each offer their label, the runner-up, and all the others.

import { searchFrom } from "./address.js";
import { dialog } from "./dialogs.js";
import { button, fill, h, icon } from "./dom.js";
import { grid } from "./grid.js";
import { NONE } from "./marks.js";
import { view } from "./viewer.js";
import { percent } from "./words.js";

/** The key of each of the first ten labels. */
export const LABEL_KEYS = [..."1234567890"];

const said = (label) => (label === NONE ? "None of these" : label);

export function labelGrid(title, labels, corrections) {
  const give = (tile, label) => corrections.set([tile.picture], label);
  const element = grid([], { kind: "even.labelled", label: title, enlarge: view, similar: searchFrom });

  function chooseOther(tile) {
    const { picture } = tile;
    function choose(label) {
      give(tile, label);
      asking.close();
    }
    const choices = [...labels(), NONE].map((label) => button(said(label), () => choose(label), { "aria-pressed": `${label === corrections.of(picture)}` }));
    const narrow = ({ target }) => choices.forEach((each) => (each.hidden = !each.textContent.toLowerCase().includes(target.value.toLowerCase())));
    function takeFirst(event) {
      if (event.key !== "Enter") return;
      event.preventDefault();
      if (event.target.value) choices.find((each) => !each.hidden)?.click();
    }
    const finder = h("input", { type: "search", "aria-label": "Find a label", placeholder: "Find a label", autofocus: true, oninput: narrow, onkeydown: takeFirst });
    const asking = dialog("Choose a label", [h("img.asked", { src: picture.thumbnail, alt: picture.name }), finder, h(".row.choices", choices)]);
  }

  function paint(tile) {
    const { name, runner_up: second, score, source } = tile.picture;
    const [label, given] = [tile.picture.label ?? NONE, corrections.of(tile.picture)];
    const answer = (title, action, attributes, ...content) => {
      function onclick(event) {
        event.stopPropagation();
        tile.focus({ preventScroll: true });
        action();
      }
      return h("button", { type: "button", tabindex: -1, title, onclick, ...attributes }, content);
    };
    const offer = (text, key) =>
      answer(given === text ? "Take back (Backspace)" : `${said(text)} (${key})`, () => corrections.toggle(tile.picture, text), { "aria-pressed": `${given === text}` }, given === text && icon("yes"), h("span", said(text)));
    const isThird = given && ![label, second, NONE].includes(given);
    const standing = given ? "Yours" : { example: "Example", correction: "Taken back", model: label === NONE ? "No label fits" : percent(score) }[source];
    const isNone = given === NONE;
    fill(
      tile.querySelector(".answers"),
      offer(label, "Y"),
      label === NONE ? h("span") : answer(isNone ? "Take back (Backspace)" : "None of these (X)", () => corrections.toggle(tile.picture, NONE), { "aria-label": "None of these", "aria-pressed": `${isNone}` }, icon("no")),
      offer(isThird ? given : second, "N"),
      answer("Another label (L)", () => chooseOther(tile), { "aria-label": "Another label" }, "⋯"),
    );
    tile.querySelector(".standing").textContent = standing;
    tile.toggleAttribute("data-given", Boolean(given));
    tile.ariaLabel = given ? `${name}, labelled ${said(given)} by you` : `${name}, ${said(label)}, ${standing}, or else ${second}`;
  }

  element.addEventListener("keydown", (event) => {
    const tile = event.target.closest(".tile");
    if (!tile || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    const label = { y: tile.picture.label ?? NONE, n: tile.picture.runner_up, x: NONE }[key] ?? labels()[LABEL_KEYS.indexOf(key)];
    if (label) {
      // A held key would label pictures that nobody has looked at.
      if (event.repeat) return;
      give(tile, label);
      tile.nextElementSibling?.focus();
    } else if (key === "backspace" || key === "delete") give(tile, null);
    else if (key === "l") chooseOther(tile);
    else return;
    event.preventDefault();
  });

  element.addTagged = (pictures) => {
    const start = element.children.length;
    element.add(pictures);
    for (const tile of [...element.children].slice(start)) {
      tile.append(h("span.standing"), h(".answers"));
      (tile.repaint = () => paint(tile))();
    }
  };
  return element;
}
