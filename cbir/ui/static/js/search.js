// One search: its toolbar, its examples and questions, and its results.

import { go, searchFrom } from "./address.js";
import { get, patch, post, Refusal } from "./api.js";
import { askingPanel } from "./asking.js";
import { busy, button, fill, h, scrollToTop } from "./dom.js";
import { paintMarks } from "./grid.js";
import { listenForShortcuts } from "./keys.js";
import { SEARCH_MARKS, StoredMarks } from "./marks.js";
import { Results } from "./results.js";
import { onStatus } from "./status.js";
import { toolbar } from "./toolbar.js";
import { view } from "./viewer.js";

const QUESTIONS = 10;

/** What the parts of the screen share. */
class OpenSearch {
  // The server's description of the search, as of the last ranking.
  state;
  questions = [];
  // The depth of the marks that the ranking has seen.
  rankedAt = 0;
  #ticket = 0;

  constructor(element, id, choices, signal) {
    Object.assign(this, { element, choices, signal });
    this.route = `/api/searches/${encodeURIComponent(id)}`;
    this.marks = new StoredMarks(this.route, SEARCH_MARKS, () => this.paint(), signal);
    this.results = new Results(this);
    this.tiles = {
      marks: this.marks,
      similar: (picture) => busy(element, () => searchFrom(picture)),
      enlarge: (pictures, place) => view(pictures, place, this),
    };
  }

  paint() {
    if (this.signal.aborted) return;
    paintMarks(this.element.parentElement);
    this.toolbar?.paint();
    this.asking?.paint();
  }

  /** Rank with every mark so far, and ask anew. */
  refine() {
    return busy(this.element, async () => {
      const ticket = ++this.#ticket;
      await this.marks.flush();
      const { depth } = this.marks;
      const [state, { pictures: questions }, results] = await Promise.all([
        get(this.route),
        get(`${this.route}/suggest`, { limit: QUESTIONS }),
        this.results.load(),
        this.marks.load(),
      ]);
      if (ticket !== this.#ticket || this.signal.aborted) return;
      Object.assign(this, { state, questions, rankedAt: depth });
      this.draw(results);
    });
  }

  draw(results) {
    const hadFocus = this.element.matches(":focus-within");
    this.toolbar = toolbar(this);
    this.asking = askingPanel(this);
    scrollToTop(fill(this.element, this.toolbar, this.asking, this.results.draw(results)));
    this.paint();
    // The keyboard goes on from the first question.
    if (hadFocus) this.element.querySelector(".tile")?.focus({ preventScroll: true });
  }

  async adjust(options) {
    await patch(this.route, options);
    await this.refine();
  }

  async mend() {
    await post(`${this.route}/repair`);
    await this.refine();
  }

  unanswered() {
    return this.questions.filter((each) => !this.marks.of(each));
  }

  restAreWrong() {
    this.marks.set(this.unanswered(), "irrelevant");
    return this.refine();
  }

  /** A mark that the ranking has not seen yet is just taken off its tile. */
  async undo() {
    await this.marks.undo();
    if (this.marks.depth < this.rankedAt) await this.refine();
  }
}

export async function showSearch(element, id, choices, signal) {
  const search = new OpenSearch(element, id, choices, signal);
  try {
    await search.refine();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (signal.aborted) return;
    // It may name a model that was dropped since, or a folder that has gone.
    const canMend = error.status === 400;
    const actions = [
      canMend && button("Open it without that", () => search.mend(), { kind: "primary" }),
      button("Start over", () => go(), { kind: canMend ? "" : "primary" }),
    ];
    fill(
      element,
      h(
        ".empty.stack",
        h("p", { role: "alert" }, error.message),
        canMend && h("p", "Its examples and marks are safe."),
        h(".row.centre", actions),
      ),
    );
  }
  listenForShortcuts(search);
  onStatus("contents", () => search.paint(), signal);
}
