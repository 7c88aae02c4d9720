// The ranking with its line where the matches end, and the matches as a set.

import { get, patch, post } from "./api.js";
import { toast } from "./dialogs.js";
import { button, fill, h, select } from "./dom.js";
import { grid } from "./grid.js";
import { mixButton } from "./options.js";
import { unseen } from "./paging.js";
import { showSpotCheck } from "./spotcheck.js";
import { count, number } from "./words.js";

export const PAGE = 60;
const LARGEST_PAGE = 2000;
const STRICTNESS_STEP = 0.25;
// The line is brought into view after at most this many matches, with some pictures beyond it.
const FARTHEST_LINE = 600;
const BEYOND_LINE = 18;

export const matchCount = ({ matches, estimated }) =>
  estimated
    ? `About ${number(Number(matches.toPrecision(2)))} matches`
    : count(matches, "match", "matches");

const reaching = (matches) => (matches <= FARTHEST_LINE ? matches + BEYOND_LINE : 0);

const isStacking = () => localStorage.getItem("stack similar") === "true";

export class Results {
  // "results", "matches" or "new".
  tab = "results";
  order = "score";
  element = h("section.stack", { "aria-label": "Results", "data-sequence": true });
  shown = new Set();
  #ticket = 0;

  constructor(search) {
    this.search = search;
    this.element.showMore = () => this.last.more && this.extend();
  }

  /** The counts of the matches, and whether they are settled. `ask` reads one snapshot. */
  tally(ask = this.search.ask) {
    return ask("results", { limit: 0 });
  }

  /** Fetch pictures of the open tab, with the tally: the first, or with `after` the next. */
  async load(ask, limit = PAGE, after = null) {
    const { tab, order } = this;
    if (tab === "results") {
      const offset = after?.end ?? 0;
      const page = await ask("results", { offset, limit: Math.min(limit, LARGEST_PAGE), fold: true, stack: isStacking() || null });
      for (const each of page.pictures.flatMap((top) => [top, ...top.similar]))
        each.tag = each.copies.length && count(each.copies.length + 1, "copy", "copies");
      return { ...page, end: offset + page.pictures.length };
    }
    // Marks add pictures to the matches and take some out, so offsets do not hold.
    const load = (range) => ask("matches", { ...range, order, new: tab === "new" });
    const shown = after ? this.shown : new Set();
    const [tally, { pictures, more }] = await Promise.all([this.tally(ask), unseen(load, shown, limit)]);
    return { ...tally, pictures: pictures.map((each) => ({ ...each, match: true })), more };
  }

  draw(page) {
    const { tiles } = this.search;
    this.#ticket += 1;
    this.shown = new Set();
    this.above = grid([], { ...tiles, label: "Matches" });
    this.below = grid([], { ...tiles, label: "Other results" });
    this.verdict = h("strong");
    this.more = button("Show more", () => this.extend(), { kind: "more" });
    this.toLine = button("Go to their end", () => this.showLine());
    this.cut = this.line(page);
    this.cut.hidden = this.tab === "new";
    fill(this.element, this.heading(), this.emptiness(page), this.above, this.cut, this.below, this.more);
    this.add(page);
    return this.element;
  }

  emptiness({ pictures }) {
    if (pictures.length) return null;
    const isFiltered = this.search.isFiltered && this.tab === "results";
    return h("p.empty", isFiltered ? "No picture is left by the filter." : "Nothing to show here.");
  }

  add(page) {
    const fresh = page.pictures.filter((each) => !this.shown.has(each.id));
    for (const each of fresh.flatMap((top) => [top, ...(top.similar ?? [])]))
      for (const copy of [each, ...(each.copies ?? [])]) this.shown.add(copy.id);
    this.above.add(fresh.filter((each) => each.match));
    this.below.add(fresh.filter((each) => !each.match));
    for (const each of [this.above, this.below]) each.hidden = !each.firstChild;
    this.more.hidden = !page.more;
    this.last = page;
    this.showTally(page);
  }

  showTally(tally) {
    const goesOn = this.last.more && this.below.hidden;
    const isNothing = this.above.hidden && !this.below.hidden && !tally.unmarked_matches;
    this.verdict.textContent = isNothing
      ? `Nothing ${tally.matches ? "else " : ""}here matches. These are the nearest pictures.`
      : `${matchCount(tally)}: ${goesOn ? "more follow" : this.above.hidden ? "none among these" : "they end here"}`;
    this.matchesTab.ariaLabel = this.matchesTab.firstChild.textContent = matchCount(tally);
    this.toLine.hidden = !goesOn || tally.matches > FARTHEST_LINE;
    this.matches = tally.matches;
  }

  /** A mark adds its picture to the matches, or takes it out, at once. */
  async recount() {
    const [ticket, { version }] = [this.#ticket, this.search.marks];
    const tally = await this.tally(this.search.reader(this.search.state.snapshot));
    if (ticket === this.#ticket && version === this.search.marks.version) this.showTally(tally);
  }

  async extend() {
    // A later result may belong on an earlier stack.
    if (this.tab === "results" && isStacking()) return this.redraw(this.last.end + PAGE);
    const ticket = this.#ticket;
    const page = await this.load(this.search.ask, PAGE, this.last);
    if (ticket === this.#ticket) this.add(page);
  }

  async redraw(limit) {
    const ticket = ++this.#ticket;
    const page = await this.load(this.search.ask, limit);
    if (ticket === this.#ticket) this.keepingFocus(() => this.draw(page));
  }

  keepingFocus(draw) {
    const focused = this.element.querySelector(":focus")?.ariaLabel;
    draw();
    const controls = [...this.element.querySelectorAll(".button, select")];
    const same = controls.find((each) => focused && each.ariaLabel === focused);
    // A button of the line may have done all that it can.
    const isSpent = same && (same.disabled || same.hidden);
    (isSpent ? this.cut.querySelector(".button:enabled:not([hidden])") : same)?.focus();
  }

  heading() {
    const { search } = this;
    const tab = (name, label) =>
      button(label, () => Object.assign(this, { tab: name }).redraw(), {
        kind: "quiet tab",
        "aria-pressed": `${this.tab === name}`,
      });
    this.matchesTab = tab("matches", "Matches");
    const tabs = h(".row.tabs", tab("results", "Results"), this.matchesTab);
    // Only a saved search has a last visit to compare with.
    if (search.state.name) {
      get(`${search.route}/matches`, { new: true, limit: 0 }).then(({ total }) => {
        if (total || this.tab === "new") tabs.append(tab("new", `${number(total)} new`));
      });
    }
    const order = select(
      "order",
      [
        ["score", "Best first"],
        ["date", "Oldest first"],
      ],
      this.order,
    );
    const stack = button("Stack similar", () => (localStorage.setItem("stack similar", !isStacking()), this.redraw()), {
      kind: "quiet",
      title: "Show crops, edits and bursts as one tile. Each keeps its own mark.",
      "aria-pressed": `${isStacking()}`,
    });
    order.ariaLabel = "Order";
    order.onchange = () => Object.assign(this, { order: order.value }).redraw();
    return h(
      ".heading",
      tabs,
      this.tab !== "results" && h("div", order),
      h(".row", this.tab === "results" && stack, mixButton(search)),
    );
  }

  async showLine() {
    await this.redraw(Math.max(this.shown.size, PAGE, reaching(this.matches)));
    this.cut.scrollIntoView({ block: "center" });
  }

  /** Chances have gaps, in which a step changes nothing. So step on until the matches change. */
  async moveLine(sign) {
    const { search } = this;
    // Only the line moves: marks since the last Refine are not learned from.
    const [before, first] = [await this.tally(), search.state.options.strictness];
    let [after, strictness, like] = [before, first, search.state.snapshot];
    const isSame = () => matchCount(after) === matchCount(before);
    while (isSame() && sign * strictness < 1) {
      strictness = Math.max(-1, Math.min(1, strictness + sign * STRICTNESS_STEP));
      await patch(search.route, { strictness });
      like = (await post(`${search.route}/snapshots`, null, { like })).snapshot;
      after = await this.tally(search.reader(like));
    }
    search.history.note({ before: { strictness: first }, after: { strictness } });
    await search.refine({ inPlace: true, reach: reaching(after.matches), like });
    this.cut.scrollIntoView({ block: "center" });
    toast(
      isSame()
        ? "The line goes no further. Marks can still move it."
        : `${matchCount(after)}, ${sign > 0 ? "down" : "up"} from ${matchCount(before).toLowerCase()}`,
    );
  }

  line({ unmarked_matches: above }) {
    const { search } = this;
    const { strictness } = search.state.options;
    const move = (label, sign, title) =>
      button(label, () => this.moveLine(sign), { title, disabled: sign * strictness >= 1 || (sign > 0 && !above), "data-repeats": true });
    return h(
      ".cut",
      this.verdict,
      this.toLine,
      move("Stricter", 1, "Fewer matches, and fewer wrong ones"),
      move("Looser", -1, "More matches, and fewer missed"),
      button("Spot check", () => showSpotCheck(search), {
        kind: "quiet",
        title: "Estimate how good the matches are",
      }),
    );
  }
}
