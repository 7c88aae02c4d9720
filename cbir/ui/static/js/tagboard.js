// The labels with their counts, beside the pictures to check or those of one label.

import { collection, get, post } from "./api.js";
import { dialog, isDialogOpen } from "./dialogs.js";
import { busy, button, fill, h, scrollToTop, select } from "./dom.js";
import { showTagExport } from "./export.js";
import { History, historyButtons, historyKey } from "./history.js";
import { NONE, StoredMarks, TAG_CORRECTIONS } from "./marks.js";
import { unseen, withMore } from "./paging.js";
import { reasonRow } from "./skipped.js";
import { isRunning, onStatus, outage, status } from "./status.js";
import { LABEL_KEYS, labelGrid } from "./tagtiles.js";
import { count, facts, number, percent } from "./words.js";

const QUESTIONS = 12;
const PAGE = 60;
const TITLES = { doubtful: "To check", corrections: "Your corrections", unlabelled: "Unlabelled" };
const KEYS = [["Y", "first label"], ["N", "second"], ["1–0", "by number"], ["X", "none of these"], ["L", "another"], ["Z", "undo"], ["Space", "view large"]];

export async function showBoard(element, source, change, signal) {
  const placeKey = `cbir-tag-place-${collection}`;
  let place = JSON.parse(sessionStorage.getItem(placeKey)) ?? { part: "doubtful" };
  let summary, tiles;
  let [summariesAsked, partsAsked] = [0, 0];
  // Questions that were left unanswered, so that the next ones are new.
  const passed = new Set();
  const labels = () => summary.labels.map((each) => each.name);
  const corrections = new StoredMarks("/api/tags", TAG_CORRECTIONS, corrected, signal);
  const history = new History(corrections, setMinimum);

  const [figures, parts, main] = [h(".stack.tight"), h("nav.parts", { "aria-label": "Labels" }), h("section.stack")];
  const least = h("strong");
  const slider = h("input", { type: "range", min: 0, max: 100, step: 5, "aria-label": "Minimum confidence" });
  slider.oninput = () => (least.textContent = slider.value > 0 ? `${slider.value}%` : "none");
  // The last position that this tab gave it or saw.
  let position = 0;
  slider.onchange = () => history.change({ minimum: position }, { minimum: (position = slider.value / 100) });
  const [undoButton, redoButton] = historyButtons({ undo: () => retrace("undo"), redo: () => retrace("redo") });

  async function setMinimum({ minimum }) {
    await post("/api/tags/threshold", { min_confidence: minimum });
    await (["label", "unlabelled"].includes(place.part) ? redraw() : refresh());
  }

  function paintHistory() {
    [undoButton.disabled, redoButton.disabled] = [!history.canUndo, !history.canRedo];
  }

  function corrected() {
    paintHistory();
    for (const tile of tiles?.children ?? []) tile.repaint();
    if (summary && !corrections.unsent.length && !signal.aborted) refresh();
  }

  async function retrace(direction) {
    const step = await history[direction]();
    paintHistory();
    const changed = step && [...tiles.children].find((tile) => tile.picture.id in step);
    return changed ? changed.focus() : step && open(place);
  }

  /** Another tab may have moved the minimum, corrected pictures or renamed a label. */
  async function catchUp() {
    if (document.hidden || outage || corrections.unsent.length || history.applying || main.ariaBusy === "true") return;
    const stale = () => JSON.stringify([labels(), place.part !== "doubtful" && summary.min_confidence]);
    const before = stale();
    await refresh();
    if (stale() !== before) await open(place);
  }

  async function refresh() {
    const asked = ++summariesAsked;
    const answer = await get("/api/tags/summary");
    if (asked !== summariesAsked && summary) return;
    const isSame = JSON.stringify(answer) === JSON.stringify(summary);
    summary = answer;
    if (history.applying < 2 && !slider.matches(":active")) {
      slider.value = 100 * (position = summary.min_confidence);
      slider.oninput();
    }
    paintHistory();
    if (isSame) return;
    const showSkipped = () => dialog("Examples that were skipped", h("ul.list", summary.first_skipped.map(reasonRow)), { kind: "wide" });
    const isMeasured = summary.accuracy != null;
    fill(
      figures,
      h("span.figure", isMeasured ? `${(100 * summary.accuracy).toFixed(1)}%` : "Not measured"),
      h("span.faint.small", isMeasured ? "Cross-validated accuracy on the examples. Your corrections teach, but are not scored." : "Accuracy needs two examples of a label."),
      summary.skipped && h("div", button(`${number(summary.skipped)} skipped`, showSkipped, { kind: "small", title: "See why" })),
    );
    drawParts();
  }

  function drawParts() {
    const most = Math.max(1, ...summary.labels.map((each) => each.pictures));
    const entry = (to, amount, key) => ({ to, amount, key, name: to.label ?? TITLES[to.part] });
    const entries = [
      entry({ part: "doubtful" }),
      entry({ part: "corrections" }, summary.corrections),
      ...summary.labels.map(({ name, pictures }, index) => entry({ part: "label", label: name }, pictures, LABEL_KEYS[index])),
      entry({ part: "unlabelled" }, summary.unlabelled),
    ];
    // The buttons stay, so that new counts take away neither the focus nor a click in progress.
    while (parts.children.length > entries.length) parts.lastChild.remove();
    entries.forEach(({ to, amount, key, name }, index) => {
      const part = parts.children[index] ?? parts.appendChild(h("button.part", { type: "button" }));
      fill(part, key && h("kbd.hint", { "aria-hidden": "true" }, key), h("span.grow", name), amount != null && h("span.faint", number(amount)));
      part.style.setProperty("--share", to.label ? amount / most : 0);
      Object.assign(part, { title: name, hidden: to.part === "unlabelled" && !summary.min_confidence && !amount && place.part !== to.part, onclick: () => open(to) });
      part.ariaCurrent = `${to.part === place.part && to.label === place.label}`;
      part.dataset.part = to.part;
    });
  }

  async function open(to) {
    const asked = ++partsAsked;
    place = to.label && !labels().includes(to.label) ? { part: "doubtful" } : to;
    sessionStorage.setItem(placeKey, JSON.stringify(place));
    drawParts();
    const title = place.label ?? TITLES[place.part];
    const next = labelGrid(title, labels, corrections);
    const body = await busy(main, async () => {
      await corrections.load();
      return place.part === "doubtful" ? questions(next) : listing(next, title, place);
    });
    if (asked !== partsAsked) return;
    const hadFocus = main.matches(":focus-within");
    tiles = next;
    fill(main, body, tiles.firstChild && h("p.row.faint.small.hint.key-hints", KEYS.map(([key, meaning]) => h("span", h("kbd", key), ` ${meaning}`))));
    if (hadFocus) (main.querySelector("select") ?? tiles.firstChild)?.focus({ preventScroll: true });
    scrollToTop(element);
  }

  async function questions(shown) {
    const { pictures } = await get("/api/tags/pictures", { part: "doubtful", limit: Math.min(2000, QUESTIONS + passed.size) });
    if (pictures.every((each) => passed.has(each.id))) passed.clear();
    shown.addTagged(pictures.filter((each) => !passed.has(each.id)).slice(0, QUESTIONS));
    if (!shown.firstChild) {
      return h("p.empty", "Nothing to check: every picture is an example, or has your label. Pictures that you add outside the example folders will show here.");
    }
    const unanswered = () => [...shown.children].map((each) => each.picture).filter((each) => !corrections.of(each));
    function others() {
      for (const picture of unanswered()) passed.add(picture.id);
      return open(place);
    }
    function restAreRight() {
      corrections.set(unanswered(), (picture) => picture.label ?? NONE);
      return open(place);
    }
    const actions = h(".row", button("The rest are right", restAreRight, { icon: "yes" }), button("Next pictures", others, { kind: "primary onward", title: "Next pictures (R)" }));
    return [h(".heading", h("h2", "The least certain"), h("span.faint", "Click the right label under each. Every answer teaches it."), actions), shown];
  }

  async function listing(shown, title, wanted) {
    const amount = h("span.faint");
    // Each correction reorders the list, so offsets do not hold.
    const more = await withMore(async () => {
      await corrections.flush();
      const present = new Set([...shown.children].map((each) => each.picture.id));
      const page = await unseen((range) => get("/api/tags/pictures", { ...wanted, ...range }), present, PAGE);
      shown.addTagged(page.pictures);
      amount.textContent = count(page.total, "picture");
      return page.more;
    });
    shown.showMore = () => more.hidden || more.advance();
    const isReview = wanted.part === "corrections";
    if (!shown.firstChild) {
      return [h(".heading", h("h2", title)), h("p.empty", isReview ? "The labels that you confirm or correct will show here." : "No picture is here at this minimum confidence.")];
    }
    const order = Object.assign(select("order", [["surest", "Surest first"], ["doubtful", "Least certain first"]], wanted.order), { ariaLabel: "Order" });
    order.onchange = () => open({ ...wanted, order: order.value });
    const aside = isReview ? h("span.faint", "Click a ticked label to take it back.") : h(".row", order);
    return [h(".heading", h("h2.clip", title), amount, aside), shown, more];
  }

  async function redraw() {
    await refresh();
    await open(place);
  }

  function press(event) {
    const [target] = event.composedPath();
    if (isDialogOpen() || target.matches("input, select") || event.altKey || event.repeat) return;
    const key = event.key.toLowerCase();
    if (historyKey(event)) return retrace(historyKey(event));
    if (event.ctrlKey || event.metaKey) return;
    if (key === "r") main.querySelector(".onward")?.click();
    else if (["arrowright", "y", "n"].includes(key) && !target.closest(".tile")) tiles.firstChild?.focus();
  }

  async function showExport() {
    await corrections.flush();
    await refresh();
    showTagExport(summary, place.label);
  }

  await corrections.flush();
  await redraw();
  if (signal.aborted) return;
  const taught = source.searches ? count(source.searches.length, "saved search", "saved searches") : `the folders in ${source.folder.replace(/^\.$/, "") || status.name}`;
  const actions = h(".row", undoButton, redoButton, button("Learn from…", change, { icon: "folder" }), button("Export", showExport, { icon: "download" }));
  const threshold = h("label.field.threshold", h("span.row", h("span.grow", "Minimum confidence"), least), slider);
  fill(
    element,
    h(".heading", h("h1", "Tag"), h("span.faint.clip", facts(`Learned from ${taught}`, source.classifier)), actions),
    h(".board", h("aside.stack", h(".card.stack", figures, threshold), parts), main),
  );
  window.addEventListener("keydown", press, { signal });
  onStatus("contents", refresh, signal);
  window.addEventListener("focus", catchUp, { signal });
  onStatus("progress", () => isRunning() || catchUp().catch(() => {}), signal);
}
