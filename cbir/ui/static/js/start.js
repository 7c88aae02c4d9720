// The start screen: a gallery to pick an example from, and earlier searches.

import { searchFrom, searchFromFiles, startSearch } from "./address.js";
import { get } from "./api.js";
import { busy, button, filePicker, fill, h, scrollToTop } from "./dom.js";
import { openFolder } from "./folders.js";
import { grid } from "./grid.js";
import { modelOffer } from "./models.js";
import { showSkipped } from "./skipped.js";
import { hasWords, isAddingModel, isRunning, onStatus, status } from "./status.js";
import { draftCard, savedCard } from "./stored.js";
import { view } from "./viewer.js";
import { count, number } from "./words.js";
import { wordsBox } from "./wordsbox.js";

const GALLERY = 72;
const EARLIER = 4;
let seed = 0;

export async function showStart(element, signal) {
  const [top, earlier, gallery] = [h(".stack"), h("section.stack", { hidden: true }), h("div")];
  let wasIndexed = status.is_indexed;

  function drawTop() {
    const heading = h(
      ".heading",
      h("h1", status.name),
      h("span.faint", count(status.pictures, "picture")),
      status.skipped &&
        button(`${number(status.skipped)} skipped`, showSkipped, {
          kind: "quiet small",
          title: "See why",
        }),
      h(
        ".row",
        hasWords() && wordsBox("", "Search by words", (text) => text && startSearch({ text })),
        filePicker("Upload an example", searchFromFiles, { icon: "upload", multiple: true }),
        !status.is_shared && button("Open a folder", openFolder, { icon: "folder" }),
      ),
    );
    fill(top, heading, modelOffer()).classList.toggle("adding", isAddingModel());
  }

  async function drawGallery() {
    const { pictures } = await get("/api/gallery", { seed, limit: GALLERY });
    const pick = (picture) => busy(element, () => searchFrom(picture));
    const none = isRunning()
      ? "The pictures will show here once they are indexed."
      : "This folder has no pictures yet. Put some in it and rescan it under Library, or open another.";
    fill(
      gallery,
      pictures.length
        ? grid(pictures, { label: "Gallery", pick, enlarge: view })
        : h("p.empty", none),
    );
  }

  async function drawEarlier(countNew) {
    const [saved, drafts] = await Promise.all([
      get("/api/saved", { count_new: countNew }),
      get("/api/searches", { limit: EARLIER }),
    ]);
    const fresh = saved.filter((each) => each.new);
    const rest = [...drafts, ...saved.filter((each) => !each.new)].sort(
      (a, b) => new Date(b.used) - new Date(a.used),
    );
    const cards = [...fresh, ...rest]
      .slice(0, EARLIER)
      .map((each) => (each.name ? savedCard(each) : draftCard(each)));
    fill(earlier, h("h2", "Recent searches"), h(".cards", cards)).hidden = !cards.length;
  }

  function shuffle() {
    seed += 1;
    return drawGallery();
  }

  function follow() {
    drawTop();
    drawEarlier(true);
    // Pictures do not change under the pointer, except at the end of the first indexing.
    if (!gallery.querySelector(".tile") || !wasIndexed) drawGallery();
    wasIndexed = status.is_indexed;
  }

  drawTop();
  onStatus("contents", follow, signal);
  onStatus("progress", () => top.classList.toggle("adding", isAddingModel()), signal);
  await Promise.all([drawGallery(), drawEarlier(false)]);
  if (signal.aborted) return;
  const heading = h(
    ".heading",
    h("h2", "Pick a picture to find more like it"),
    h("span.faint.hint", "or drop or paste one anywhere"),
    h(".row", button("Shuffle", shuffle, { kind: "quiet", icon: "shuffle" })),
  );
  scrollToTop(fill(element, h(".start.stack", top, earlier, heading, gallery)));
  // Counting what is new runs the saved searches, so the gallery does not wait for it.
  if (status.saved_searches) drawEarlier(true);
}
