// The examples, the questions, and the marks that look like slips.

import { searchFromFiles, startSearch, uploaded } from "./address.js";
import { get } from "./api.js";
import { CROP_KEYS, croppable } from "./crop.js";
import { confirm } from "./dialogs.js";
import { busy, button, h } from "./dom.js";
import { showExport, showSave } from "./export.js";
import { grid } from "./grid.js";
import { lookOnlyNotice } from "./models.js";

function examples(search) {
  const { id, examples: given, options } = search.state;

  async function searchPart({ picture, thumbnail }, crop) {
    const kept = { crop, text: options.text, where: options.where };
    if (picture) return startSearch({ pictures: [picture.id], ...kept });
    return searchFromFiles([uploaded.get(id) ?? (await (await fetch(thumbnail)).blob())], kept);
  }

  /** A click or a slip of the mouse must not take the user away from their marks. */
  function takePart(example, crop) {
    if (!Object.values(search.marks.held).some(Boolean))
      return busy(search.element, () => searchPart(example, crop));
    const about = "That starts a new search, without your marks. This one stays under “Recent searches”.";
    confirm("Search for this part?", about, "Start a new search", () => searchPart(example, crop), "primary");
  }

  const shown = given.map((each) =>
    croppable(each.thumbnail, each.picture?.name ?? "Your example", async (crop) => takePart(each, crop)),
  );
  const hint = h("p.faint.small.hint", "Drag a box on it to search for a part.");
  shown.forEach((element, number) => {
    async function fetchObjects() {
      element.objects ??= await get(`${search.route}/examples/${number}/objects`);
      if (element.objects) hint.textContent = "Click a thing in it, or drag a box, to search for that.";
    }
    if (number) element.addEventListener("pointerenter", fetchObjects, { once: true });
    else fetchObjects();
  });
  return h(
    "section.stack",
    { "aria-label": "Query" },
    h(".heading", h("h2", options.ranker === "parts" ? "Looking for this part" : "Looking for")),
    options.text && h("q", options.text),
    shown.length && [
      h(".examples", shown),
      hint,
      h("p.small.crop-keys", CROP_KEYS),
    ],
    lookOnlyNotice(search.signal),
  );
}

const settledNotice = (search) =>
  h(
    ".row.settled",
    { role: "status" },
    h("p.grow", h("strong", "You can stop here. "), "More answers are unlikely to change the matches much."),
    button("Save the search", () => showSave(search), { kind: "small" }),
    button("Export the matches", () => showExport(search), { kind: "small" }),
  );

export function askingPanel(search, { settled }) {
  const { questions, state, tiles } = search;
  const rest = button("The rest of these are wrong", () => search.restAreWrong(), {
    title: "Mark them, and refine (W)",
  });
  const asked = questions.length
    ? [
        h(
          ".heading",
          h("h2", "Are these what you mean?"),
          h("span.faint.hint", `Click the right ones.${questions[0].box ? " Outlines are only a guess." : ""}`),
          h(".row", rest),
        ),
        grid(questions, { ...tiles, kind: "even", label: "Questions" }),
      ]
    : h("p.empty", "There is nothing left to ask about.");
  const doubts = state.doubts.length && [
    h(
      ".heading",
      h("h2", "Check these"),
      h("span.faint", "These marks do not fit the search. Change any that was a slip."),
    ),
    grid(state.doubts, { ...tiles, kind: "small", label: "Check these" }),
  ];
  const element = h(".asking.card", examples(search), h("section.stack", settled && !doubts && settledNotice(search), asked, doubts));
  element.paint = () => (rest.disabled = !search.unanswered().length);
  return element;
}
