// All the marks of a search, to check and change.

import { get } from "./api.js";
import { dialog } from "./dialogs.js";
import { button, h } from "./dom.js";
import { grid } from "./grid.js";
import { number } from "./words.js";

export async function showReview(search) {
  const { marks } = search;
  await marks.flush();
  const { relevant, irrelevant } = await get(search.route);
  const all = [...relevant, ...irrelevant];
  const version = marks.version;
  const part = (title, pictures) =>
    pictures.length && [
      h("h3", `${title} (${number(pictures.length)})`),
      grid(pictures.toReversed(), { ...search.tiles, kind: "small", label: title }),
    ];
  function clear() {
    marks.set(all, null);
    review.close();
  }
  const body = all.length
    ? [
        part("Right", relevant),
        part("Wrong", irrelevant),
        h(
          ".row.end",
          button("Clear all marks", clear, { title: "Undo brings them back" }),
          button("Done", () => review.close(), { kind: "primary" }),
        ),
      ]
    : h("p.empty", "Nothing is marked yet.");
  const review = dialog("Your marks", body, {
    kind: "wide",
    onclose: () => marks.version !== version && search.refine(),
  });
}
