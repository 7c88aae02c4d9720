// The ranking with its line where the matches end, and the matches as a set.

import { get, patch } from "./api.js";
import { toast } from "./dialogs.js";
import { button, fill, h, select } from "./dom.js";
import { grid } from "./grid.js";
import { mixButton } from "./options.js";
import { showSpotCheck } from "./spotcheck.js";
import { count, number } from "./words.js";

const PAGE = 60;
const LARGEST_PAGE = 2000;
const STRICTNESS_STEP = 0.25;
// The line is brought into view after at most this many matches, with some pictures beyond it.
const FARTHEST_LINE = 600;
const BEYOND_LINE = 18;

const matchCount = ({ matches, estimated }) =>
  estimated
    ? `About ${number(Number(matches.toPrecision(2)))} matches`
    : count(matches, "match", "matches");

export class Results {
  // "results", "matches" or "new".
  tab = "results";
  order = "score";
  element = h("section.stack", { "aria-label": "Results", "data-sequence": true });
  #ticket = 0;

  constructor(search) {
    this.search = search;
  }

  /** Fetch a page of the open tab, with the counts for all tabs. */
  async load(offset = 0, limit = PAGE) {
    const { route, marks } = this.search;
    const { tab, order } = this;
    const version = marks.version;
    const matches = (query) => get(`${route}/matches`, { limit: 0, ...query });
    const range = { offset, limit: Math.min(limit, LARGEST_PAGE) };
    const [page, all] = await Promise.all([
      tab === "results"
        ? get(`${route}/results`, { ...range, fold: true })
        : matches({ ...range, order, new: tab === "new" }),
      tab === "new" && matches(),
    ]);
    const { pictures } = page;
    for (const each of pictures) {
      each.match ??= true;
      each.tag = each.copies?.length && count(each.copies.length + 1, "copy", "copies");
    }
    const end = offset + pictures.length;
    return {
      pictures,
      end,
      version,
      more: page.more ?? end < page.total,
      matches: page.matches ?? (all || page).total,
      estimated: page.estimated,
    };
  }

  draw(page) {
    const { tiles } = this.search;
    this.#ticket += 1;
    this.shown = new Set();
    this.above = grid([], { ...tiles, label: "Matches" });
    this.below = grid([], { ...tiles, label: "Other results" });
    this.verdict = h("strong");
    this.more = button("Show more", () => this.extend(), { kind: "more" });
    this.toLine = button("Go to their end", () => this.showLine(this.last.matches));
    this.cut = this.line();
    this.cut.hidden = this.tab === "new";
    const none =
      !page.pictures.length &&
      h("p.empty", "Nothing to show here. A filter may be leaving everything out.");
    fill(this.element, this.heading(page), none, this.above, this.cut, this.below, this.more);
    this.add(page);
    return this.element;
  }

  add(page) {
    const fresh = page.pictures.filter((each) => !this.shown.has(each.id));
    for (const each of fresh)
      for (const copy of [each, ...(each.copies ?? [])]) this.shown.add(copy.id);
    this.above.add(fresh.filter((each) => each.match));
    this.below.add(fresh.filter((each) => !each.match));
    for (const each of [this.above, this.below]) each.hidden = !each.firstChild;
    const goesOn = page.more && this.below.hidden;
    const where = goesOn ? "more follow" : this.above.hidden ? "none among these" : "they end here";
    this.verdict.textContent = `${matchCount(page)}: ${where}`;
    this.toLine.hidden = !goesOn || page.matches > FARTHEST_LINE;
    this.more.hidden = !page.more;
    this.last = page;
  }

  /** New marks reorder the ranking, so then it is read from the top for what is not shown yet. */
  async extend() {
    const ticket = this.#ticket;
    const { marks } = this.search;
    await marks.flush();
    const page = await (marks.version === this.last.version
      ? this.load(this.last.end)
      : this.load(0, this.last.end + PAGE));
    if (ticket === this.#ticket) this.add(page);
  }

  async redraw(limit) {
    const ticket = ++this.#ticket;
    const focused = this.element.querySelector(":focus")?.ariaLabel;
    await this.search.marks.flush();
    const page = await this.load(0, limit);
    if (ticket !== this.#ticket) return;
    this.draw(page);
    const controls = [...this.element.querySelectorAll(".button, select")];
    const same = controls.find((each) => focused && each.ariaLabel === focused);
    // A button of the line may have done all that it can.
    const isSpent = same && (same.disabled || same.hidden);
    (isSpent ? this.cut.querySelector(".button:enabled:not([hidden])") : same)?.focus();
  }

  heading(page) {
    const { search } = this;
    const tab = (name, label) =>
      button(label, () => Object.assign(this, { tab: name }).redraw(), {
        kind: "quiet tab",
        "aria-pressed": `${this.tab === name}`,
      });
    const tabs = h(".row.tabs", tab("results", "Results"), tab("matches", matchCount(page)));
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
    order.ariaLabel = "Order";
    order.onchange = () => Object.assign(this, { order: order.value }).redraw();
    return h(
      ".heading",
      tabs,
      this.tab !== "results" && h("div", order),
      h(".row", mixButton(search)),
    );
  }

  async showLine(matches) {
    const toLine = matches <= FARTHEST_LINE ? matches + BEYOND_LINE : 0;
    await this.redraw(Math.max(this.last.end, PAGE, toLine));
    this.cut.scrollIntoView({ block: "center" });
  }

  /** Scores have gaps, in which a step changes nothing. So step on until the matches change. */
  async moveLine(sign) {
    const { search } = this;
    const tally = () => get(`${search.route}/results`, { limit: 1 });
    await search.marks.flush();
    const before = await tally();
    let after = before;
    const isSame = () => matchCount(after) === matchCount(before);
    while (isSame() && sign * search.state.options.strictness < 1) {
      const next = search.state.options.strictness + sign * STRICTNESS_STEP;
      search.state = await patch(search.route, { strictness: Math.max(-1, Math.min(1, next)) });
      after = await tally();
    }
    await this.showLine(after.matches);
    toast(
      isSame()
        ? "The line goes no further. Marks can still move it."
        : `${matchCount(after)}, ${sign > 0 ? "down" : "up"} from ${matchCount(before).toLowerCase()}`,
    );
  }

  line() {
    const { search } = this;
    const { strictness } = search.state.options;
    const move = (label, sign, title) =>
      button(label, () => this.moveLine(sign), { title, disabled: sign * strictness >= 1 });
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
