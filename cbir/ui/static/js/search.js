// One search: its toolbar, its examples and questions, and its results.

import { go, searchFrom } from "./address.js";
import { get, patch, post, Refusal } from "./api.js";
import { askingPanel } from "./asking.js";
import { dismissToast } from "./dialogs.js";
import { busy, button, fill, h, scrollToTop } from "./dom.js";
import { filterCount } from "./filters.js";
import { paintMarks } from "./grid.js";
import { History } from "./history.js";
import { listenForShortcuts } from "./keys.js";
import { SEARCH_MARKS, StoredMarks } from "./marks.js";
import { PAGE, Results } from "./results.js";
import { fixButton, onStatus } from "./status.js";
import { toolbar } from "./toolbar.js";
import { view } from "./viewer.js";

const QUESTIONS = 10;
const OUTDATED = 410;

/**
 * What the parts of the screen share. All that it shows, counts and exports comes from one snapshot
 * of the ranking on the server, and only `refine` takes another.
 */
class OpenSearch {
  // The server's description of the search, with the key of the snapshot.
  state;
  questions = [];
  // The marks' depth and version that the snapshot has seen, and the version last counted.
  #rankedAt = 0;
  #rankedVersion = 0;
  #countedVersion = 0;
  #ticket = 0;

  constructor(element, id, choices, signal) {
    Object.assign(this, { element, choices, signal });
    this.route = `/api/searches/${encodeURIComponent(id)}`;
    this.marks = new StoredMarks(this.route, SEARCH_MARKS, () => this.paint(), signal);
    this.history = new History(this.marks, (options) => this.#apply(options));
    this.results = new Results(this);
    this.tiles = {
      marks: this.marks,
      similar: (picture) => busy(element, () => searchFrom(picture)),
      enlarge: (...where) => view(...where, this),
    };
  }

  get hasNewMarks() {
    return this.state.is_behind || this.marks.version !== this.#rankedVersion;
  }

  get isFiltered() {
    return filterCount(this.state.options.where) > 0;
  }

  /** A function that reads routes of this search as of one snapshot. */
  reader = (snapshot) => (path, query) => get(`${this.route}/${path}`, { ...query, snapshot });

  /** Call `request(snapshot)` for what is on the screen. After a restart, that may have to change. */
  async asShown(request) {
    await this.marks.flush();
    try {
      return await request(this.state.snapshot);
    } catch (error) {
      if (error.status === OUTDATED) await this.refine({ inPlace: true });
      throw error;
    }
  }

  ask = (path, query) => this.asShown((snapshot) => this.reader(snapshot)(path, query));

  paint() {
    if (this.signal.aborted) return;
    paintMarks(this.element.parentElement);
    this.toolbar?.paint();
    this.asking?.paint();
    this.#remember();
    const { version, unsent } = this.marks;
    if (!this.state || unsent.length || version === this.#countedVersion) return;
    this.#countedVersion = version;
    // If this fails, so will the next action, which then says why.
    this.results.recount().catch(() => {});
  }

  /** A set that was cleaned by hand outlives a reload. */
  #remember() {
    if (!this.state) return;
    const shown = this.hasNewMarks ? { like: this.state.snapshot, tab: this.results.tab } : {};
    sessionStorage.setItem(`${this.marks.address} shown`, JSON.stringify(shown));
  }

  open() {
    const { like, tab = "results" } = JSON.parse(sessionStorage.getItem(`${this.marks.address} shown`) ?? "{}");
    this.results.tab = tab;
    return this.refine({ like });
  }

  /**
   * Rank with every mark so far, and ask anew. `inPlace` keeps the length and the scroll.
   * With the key of a snapshot as `like`, it learns only from that one's marks.
   */
  refine({ inPlace = false, reach = 0, like } = {}) {
    return busy(this.element, async () => {
      const ticket = ++this.#ticket;
      await this.marks.flush();
      const { depth, version } = this.marks;
      const state = await post(`${this.route}/snapshots`, null, { like });
      const read = this.reader(state.snapshot);
      const [{ pictures: questions }, results] = await Promise.all([
        read("suggest", { limit: QUESTIONS }),
        this.results.load(read, Math.max(PAGE, reach, inPlace ? this.results.shown.size : 0)),
        this.marks.load(),
      ]);
      if (ticket !== this.#ticket || this.signal.aborted) return;
      Object.assign(this, { state, questions });
      if (!state.is_behind) this.#rankedAt = depth;
      this.#rankedVersion = this.#countedVersion = version;
      if (inPlace) return this.results.keepingFocus(() => this.#draw(results));
      const hadFocus = this.element.matches(":focus-within");
      scrollToTop(this.#draw(results));
      // The keyboard goes on from the first question.
      if (hadFocus) this.element.querySelector(".tile")?.focus({ preventScroll: true });
    });
  }

  #draw(results) {
    this.toolbar = toolbar(this);
    this.asking = askingPanel(this, results);
    fill(this.element, this.toolbar, this.asking, this.results.draw(results));
    this.paint();
    return this.element;
  }

  /** Change options, as one action to undo. */
  async adjust(options) {
    const chosen = (state) => Object.fromEntries(Object.keys(options).map((name) => [name, state.options[name]]));
    const [before, after] = [chosen(this.state), chosen(await patch(this.route, options))];
    if (JSON.stringify(before) !== JSON.stringify(after)) this.history.note({ before, after });
    await this.refine();
  }

  async #apply(options) {
    await patch(this.route, options);
    await this.refine("strictness" in options ? { inPlace: true, like: this.state.snapshot } : {});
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
  undo = async () => {
    dismissToast();
    const step = await this.history.undo();
    if (step && this.marks.depth < this.#rankedAt) await this.refine();
    this.paint();
    return step;
  };

  redo = () => this.history.redo().finally(() => this.paint());
}

export async function showSearch(element, id, choices, signal) {
  const search = new OpenSearch(element, id, choices, signal);
  try {
    await search.open();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (signal.aborted) return;
    // It may name a model that was dropped since, or a folder that has gone.
    const canMend = error.status === 400;
    const actions = [
      fixButton(error),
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
