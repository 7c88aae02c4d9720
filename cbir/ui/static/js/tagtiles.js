// A grid whose tiles each offer their label, the runner-up, and all the others.

import { searchFrom } from "./address.js";
import { dialog } from "./dialogs.js";
import { button, fill, h, icon } from "./dom.js";
import { grid } from "./grid.js";
import { view } from "./viewer.js";
import { percent } from "./words.js";

/** The key of each of the first ten labels. */
export const LABEL_KEYS = [..."1234567890"];

export function labelGrid(title, labels, corrections) {
  const give = (tile, label) => corrections.set([tile.picture], label);
  const element = grid([], { kind: "even.labelled", label: title, enlarge: view, similar: searchFrom });

  function chooseOther(tile) {
    const { picture } = tile;
    function choose(label) {
      give(tile, label);
      asking.close();
    }
    const choices = labels().map((label) => button(label, () => choose(label), { "aria-pressed": `${label === corrections.of(picture)}` }));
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
    const { name, label, runner_up: second, score, source } = tile.picture;
    const given = corrections.of(tile.picture);
    const answer = (title, action, attributes, ...content) => {
      function onclick(event) {
        event.stopPropagation();
        tile.focus({ preventScroll: true });
        action();
      }
      return h("button", { type: "button", tabindex: -1, title, onclick, ...attributes }, content);
    };
    const offer = (text, key) =>
      answer(given === text ? "Take back (Backspace)" : `${text} (${key})`, () => corrections.toggle(tile.picture, text), { "aria-pressed": `${given === text}` }, given === text && icon("yes"), h("span.clip", text));
    const isThird = given && given !== label && given !== second;
    const standing = given ? "Yours" : { example: "Example", correction: "Taken back", model: percent(score) }[source];
    fill(tile.querySelector(".answers"), label && offer(label, "Y"), offer(isThird ? given : second, "N"), answer("Another label (L)", () => chooseOther(tile), { "aria-label": "Another label" }, "⋯"));
    tile.querySelector(".standing").textContent = standing;
    tile.toggleAttribute("data-given", Boolean(given));
    tile.ariaLabel = given ? `${name}, labelled ${given} by you` : `${name}, ${label}, ${standing}, or else ${second}`;
  }

  element.addEventListener("keydown", (event) => {
    const tile = event.target.closest(".tile");
    if (!tile || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    const label = { y: tile.picture.label, n: tile.picture.runner_up }[key] ?? labels()[LABEL_KEYS.indexOf(key)];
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
