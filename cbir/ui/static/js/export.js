// Keep a search under a name, or take its pictures elsewhere.

import { download, post } from "./api.js";
import { dialog, form, submitButton, toast } from "./dialogs.js";
import { checkbox, field, h, select } from "./dom.js";
import { reasonRow } from "./skipped.js";
import { status } from "./status.js";
import { count } from "./words.js";

const DOWNLOADS = [
  ["csv", "A list as CSV"],
  ["json", "A list as JSON"],
  ["nul", "A NUL-separated list, for xargs -0"],
  ["zip", "The pictures as a ZIP"],
];
const FOLDERS = [
  ["copy", "Copies in a new folder"],
  ["link", "Links in a new folder"],
];

export function showSave(search) {
  const { name, options } = search.state;
  const input = h("input", {
    type: "text",
    name: "name",
    value: name ?? options.text,
    required: true,
    autofocus: true,
  });
  async function submit() {
    await search.marks.flush();
    search.state = await post(`${search.route}/save`, { name: input.value });
    search.paint();
    toast(`Saved as “${search.state.name}”`);
  }
  const about = h(
    "p.faint",
    "It keeps its examples and marks, and will show you what is new to it. Save again to keep later marks.",
  );
  dialog("Save this search", form([field("Name", input), about], submit, submitButton("Save")));
}

export async function showExport(search) {
  const { name } = search.state;
  await search.marks.flush();
  const { matches } = await search.results.load(0, 0);
  const all = count(matches, "match", "matches");
  const what = select(
    "what",
    [
      ["score", `The ${all}, best first`],
      ["date", `The ${all}, oldest first`],
      ["top", "The best unmarked results"],
    ],
    search.results.order,
  );
  const format = select("format", status.is_shared ? DOWNLOADS : [...DOWNLOADS, ...FOLDERS]);
  const suggested = `~/${name?.replace(/[\\/:*?"<>|]/g, "_") ?? "cbir export"}`;
  const howMany = field(
    "How many",
    h("input", { type: "number", name: "k", value: 100, min: 1, required: true }),
  );
  const folder = field(
    "Folder. Nothing in it is overwritten.",
    h("input", { type: "text", name: "folder", value: suggested }),
  );
  const sidecars = "Add XMP sidecars with the search's name as a keyword";
  const xmp = checkbox(name ? sidecars : `${sidecars} (save the search first)`, {
    name: "xmp",
    disabled: !name,
  });

  function showWhatApplies() {
    howMany.hidden = what.value !== "top";
    folder.hidden = !["copy", "link"].includes(format.value);
    xmp.hidden = folder.hidden && format.value !== "zip";
  }

  async function submit(data) {
    const chosen = {
      format: format.value,
      xmp: !xmp.hidden && data.has("xmp"),
      ...(howMany.hidden ? { order: what.value } : { k: Number(data.get("k")) }),
    };
    if (folder.hidden) return download(`${search.route}/download`, chosen);
    const skipped = await post(`${search.route.replace("/api", "/ui")}/export`, {
      ...chosen,
      folder: data.get("folder"),
    });
    if (skipped.length) dialog("Exported, except for these", h("ul.list", skipped.map(reasonRow)));
    else toast(`Exported to ${data.get("folder")}`);
  }

  showWhatApplies();
  what.onchange = format.onchange = showWhatApplies;
  dialog(
    "Export",
    form(
      [field("What", what), howMany, field("As", format), folder, xmp],
      submit,
      submitButton("Export"),
    ),
  );
}
