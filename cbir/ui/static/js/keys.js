// The keys that work anywhere in a search, and the list of all keys.

import { dialog, isDialogOpen } from "./dialogs.js";
import { h } from "./dom.js";
import { historyKey } from "./history.js";

const LISTED = [
  [["←", "→", "↑", "↓"], "Move between pictures"],
  [["Y"], "Right, and on to the next"],
  [["N"], "Wrong, and on to the next"],
  [["Backspace"], "Take the mark off"],
  [["Space"], "View large"],
  [["S"], "Search from this picture"],
  [["E"], "Expand a stack of similar pictures"],
  [["P"], "Choose a part of the example"],
  [["W"], "The rest of the questions are wrong; refine"],
  [["R"], "Refine"],
  [["Z"], "Undo"],
  [["Shift", "Z"], "Redo"],
  [["?"], "This list"],
];

export function showShortcuts() {
  dialog(
    "Keys",
    h(
      ".keys",
      LISTED.map(([keys, meaning]) => [
        h(
          ".row",
          keys.map((key) => h("kbd", key)),
        ),
        h("span", meaning),
      ]),
    ),
  );
}

export function listenForShortcuts(search) {
  const actions = {
    p: () => search.element.querySelector(".croppable")?.focus(),
    r: () => search.refine(),
    w: () => search.restAreWrong(),
    undo: search.undo,
    redo: search.redo,
    "?": showShortcuts,
  };

  function press(event) {
    const [target] = event.composedPath();
    if (
      !search.state ||
      isDialogOpen() ||
      target.matches("input, select, textarea") ||
      event.altKey
    )
      return;
    const key = historyKey(event) ?? event.key.toLowerCase();
    if ((event.ctrlKey || event.metaKey) && !historyKey(event)) return;
    const entersGrid =
      ["arrowright", "arrowleft", "y", "n"].includes(key) && !target.closest(".tile, .croppable");
    const action = entersGrid ? () => search.element.querySelector(".tile")?.focus() : actions[key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    // A held W would mark questions that nobody has seen.
    const isEarly = event.repeat || (key === "w" && search.element.ariaBusy === "true");
    if (!isEarly) return action();
  }

  window.addEventListener("keydown", press, { signal: search.signal, capture: true });
}
