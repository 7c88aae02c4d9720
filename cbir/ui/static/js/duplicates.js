// The Duplicates view: groups of files that show the same picture.

import { searchFrom } from "./address.js";
import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { grid } from "./grid.js";
import { paged } from "./paging.js";
import { onStatus, status } from "./status.js";
import { view } from "./viewer.js";
import { count } from "./words.js";

function card(group) {
  const row = ({ path, width, height }, place) =>
    h(
      "li.small",
      h("strong", `${place + 1}`),
      h("span.grow", path),
      h("span.faint", `${width} × ${height}`),
    );
  const numbered = group.map((picture, place) => ({ ...picture, tag: `${place + 1}` }));
  return h(
    ".card.stack",
    grid(numbered, { kind: "small", label: "Copies", enlarge: view, similar: searchFrom }),
    h("ul.list", group.map(row)),
  );
}

async function draw(element) {
  const [groups, summary] = [h(".cards.wide"), h("span.faint")];
  const more = await paged(async (offset) => {
    const page = await get("/api/duplicates", { offset, limit: 24 });
    groups.append(...page.groups.map(card));
    summary.textContent = count(page.total, "group");
    return [page.groups.length, page.total];
  });
  const isUnfinished = !status.is_indexed || (status.update.phase === "stopped" && !status.update.model);
  const about =
    "The same picture copied, resized, recompressed, mirrored or turned. The largest comes first. cbir deletes nothing.";
  fill(
    element,
    h(".heading", h("h1", "Duplicates"), summary),
    isUnfinished && h("p.card.warning", `Indexing is unfinished, so only ${count(status.pictures, "picture")} could be compared.`),
    groups.firstChild
      ? [h("p.faint", about), groups, more]
      : !isUnfinished && h("p.empty", "No picture is in this collection twice."),
  );
}

export function show(element, _, signal) {
  fill(element, h(".heading", h("h1", "Duplicates")), h("p.empty", "Comparing the pictures…"));
  onStatus("contents", () => draw(element), signal);
  return draw(element);
}
