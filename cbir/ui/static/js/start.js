// The start screen: a gallery to pick an example from, and earlier searches.

import { searchFrom, searchFromFiles, startSearch } from "./address.js";
import { get, sized } from "./api.js";
import { busy, button, filePicker, fill, h, scrollToTop } from "./dom.js";
import { openFolder } from "./folders.js";
import { grid } from "./grid.js";
import { modelOffer } from "./models.js";
import { hasWords, isRunning, onStatus, status } from "./status.js";
import { draftCard, savedCard } from "./stored.js";
import { view } from "./viewer.js";
import { count } from "./words.js";
import { wordsBox } from "./wordsbox.js";

const EARLIER = 4;
let seed = 0;

export async function showStart(element, signal) {
  const [top, earlier, gallery] = [h(".stack"), h("section.stack", { hidden: true }), h("div")];

  function drawTop() {
    const heading = h(
      ".heading",
      h("h1", status.name),
      h("span.faint", count(status.pictures, "picture")),
      h(
        ".row",
        hasWords() && wordsBox("", "Search by words", (text) => text && startSearch({ text })),
        filePicker("Upload an example", searchFromFiles, { icon: "upload", multiple: true }),
        !status.is_shared && button("Open a folder", openFolder, { icon: "folder" }),
      ),
    );
    fill(top, heading, modelOffer());
  }

  async function drawGallery() {
    const pictures = await sized((await get("/api/gallery", { seed, limit: 72 })).pictures);
    const pick = (picture) => busy(element, () => searchFrom(picture));
    const none = isRunning()
      ? "The pictures will show here once they are indexed."
      : "This folder has no pictures yet. Put some in it and rescan it under Library, or open another.";
    fill(gallery, pictures.length ? grid(pictures, { label: "Gallery", pick, enlarge: view }) : h("p.empty", none));
  }

  async function drawEarlier(countNew) {
    const [saved, drafts] = await Promise.all([
      get("/api/saved", { count_new: countNew }),
      get("/api/searches", { limit: EARLIER }),
    ]);
    const fresh = saved.filter((each) => each.new);
    const rest = [...drafts, ...saved.filter((each) => !each.new)].sort((a, b) => new Date(b.used) - new Date(a.used));
    const cards = [...fresh, ...rest].slice(0, EARLIER).map((each) => (each.name ? savedCard(each) : draftCard(each)));
    fill(earlier, h("h2", "Recent searches"), h(".cards", cards)).hidden = !cards.length;
  }

  function shuffle() {
    seed += 1;
    return drawGallery();
  }

  function follow() {
    drawTop();
    drawEarlier(true);
    // Pictures do not change under the pointer, unless there were none.
    if (!gallery.querySelector(".tile")) drawGallery();
  }

  drawTop();
  onStatus("contents", follow, signal);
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
