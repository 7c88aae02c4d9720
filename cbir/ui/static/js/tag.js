// The Tag view: choose what to learn from, then check and browse the labels.

import { get, Refusal } from "./api.js";
import { dialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { onStatus, status } from "./status.js";
import { showBoard } from "./tagboard.js";
import { sourceForm } from "./tagsource.js";

export function show(element, { classifiers }, signal) {
  const page = (...body) => fill(element, h(".heading", h("h1", "Tag")), body);
  let leaving = new AbortController();

  async function ask(source, problem) {
    const about = "Show cbir a few pictures of each kind, and it labels the others of those kinds. Your files stay as they are.";
    const choosing = await sourceForm(source, classifiers, draw);
    page(h("p.faint", about), problem && h("p.problem", { role: "alert" }, problem), h(".card.stack.first-lesson", h("h2", "Learn from"), choosing));
  }

  async function draw() {
    leaving.abort();
    leaving = new AbortController();
    const source = await get("/api/tags/source");
    if (!source) return ask();
    const change = async () => dialog("Learn from", await sourceForm(source, classifiers, draw));
    try {
      await showBoard(element, source, change, AbortSignal.any([signal, leaving.signal]));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      await ask(source, error.message);
    }
  }

  page(h("p.empty", "Labelling the pictures…"));
  let wasIndexed = status.is_indexed;
  onStatus("contents", () => !wasIndexed && (wasIndexed = status.is_indexed) && draw(), signal);
  return draw();
}
