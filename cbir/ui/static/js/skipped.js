// The files that are not in the index, each with its reason.

import { get } from "./api.js";
import { dialog } from "./dialogs.js";
import { h } from "./dom.js";
import { paged } from "./paging.js";

export const reasonRow = ({ path, reason }) =>
  h("li", h("span.grow", path), h("span.grow.faint", reason));

export async function skippedList() {
  const list = h("ul.list", { "aria-label": "Skipped files" });
  const more = await paged(async (offset) => {
    const { files, total } = await get("/api/skipped", { offset });
    list.append(...files.map(reasonRow));
    return [files.length, total];
  });
  return [list, more];
}

export const showSkipped = async () =>
  dialog("Skipped files", await skippedList(), { kind: "wide" });
