// The files that are not in the index, each with its reason.

import { get } from "./api.js";
import { dialog } from "./dialogs.js";
import { h } from "./dom.js";
import { paged } from "./paging.js";
import { count, number } from "./words.js";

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

/** Sections for what is damaged but indexed, and for what is no picture. */
export async function otherFiles() {
  const { cut_short: cut, passed_over: kinds } = await get("/api/other-files");
  const list = (names) => h("ul.list.small", names.map((name) => h("li", name)));
  const kind = ({ kind, count: total, names }) =>
    h(
      "details",
      h("summary", `${kind}: ${number(total)}`),
      list([...names, ...(total > names.length && names.length ? [`and ${number(total - names.length)} more`] : [])]),
    );
  return [
    cut.length > 0 && [
      h("h2", `${count(cut.length, "picture")} cut short`),
      h("p.faint", "They are indexed without their last rows. Copy them again if you can."),
      list(cut),
    ],
    kinds.length > 0 && [h("h2", "Passed over"), h("p.faint", "Other files than pictures, and photo managers' previews."), kinds.map(kind)],
  ];
}

export const showSkipped = async () =>
  dialog("Skipped files", await skippedList(), { kind: "wide" });
