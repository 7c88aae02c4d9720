// The bar that stays in view above a search.

import { go } from "./address.js";
import { button, h } from "./dom.js";
import { showExport, showSave } from "./export.js";
import { filterCount, showFilters } from "./filters.js";
import { historyButtons } from "./history.js";
import { showShortcuts } from "./keys.js";
import { showOptions } from "./options.js";
import { showReview } from "./review.js";
import { hasWords } from "./status.js";
import { number } from "./words.js";
import { wordsBox } from "./wordsbox.js";

export function toolbar(search) {
  const { marks, state } = search;
  const quiet = (label, icon, show, kind = "") =>
    button(label, () => show(search), { kind: `quiet ${kind}`, icon, title: label });
  const filters = filterCount(state.options.where);
  const title = h("span.title.clip");
  const review = button("Review the marks", () => showReview(search), {
    kind: "quiet count",
    title: "Review the marks",
  });
  const [undo, redo] = historyButtons(search);
  const words = wordsBox(state.options.text, "Add words", (text) => search.adjust({ text }));
  const element = h(
    ".toolbar",
    quiet("Start over", "back", () => go()),
    title,
    words,
    h(".grow"),
    quiet(filters ? `Filter (${filters})` : "Filter", "filter", showFilters, filters ? "on" : ""),
    quiet("Save", "save", showSave),
    quiet("Export", "download", showExport),
    quiet("Options", "options", showOptions, "bare"),
    quiet("Keys", "keys", showShortcuts, "bare hint"),
    h(".divider"),
    review,
    undo,
    redo,
    button("Refine", () => search.refine(), {
      kind: "primary",
      title: "Rank again with your marks (R)",
    }),
  );
  element.paint = () => {
    const [right, wrong] = ["relevant", "irrelevant"].map((role) => number(marks.count(role)));
    review.firstChild.textContent = `${right} right · ${wrong} wrong`;
    review.ariaLabel = `Review the marks: ${right} right, ${wrong} wrong`;
    words.hidden = !hasWords();
    [undo.disabled, redo.disabled] = [!search.history.canUndo, !search.history.canRedo];
    title.textContent = search.state.name ?? "";
  };
  return element;
}
