// The box for searching by words.

import { busy, h } from "./dom.js";

export function wordsBox(text, label, take) {
  const input = h("input", {
    type: "search",
    value: text,
    placeholder: label,
    "aria-label": label,
  });
  const form = h("form.words", { role: "search" }, input);
  form.onsubmit = (event) => {
    event.preventDefault();
    return busy(form.closest(".screen"), () => take(input.value.trim() || null));
  };
  return form;
}
