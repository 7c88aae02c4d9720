// Keep a search under a name, and take pictures or labels elsewhere.

import { download, post } from "./api.js";
import { dialog, form, submitButton, toast } from "./dialogs.js";
import { checkbox, field, h, select } from "./dom.js";
import { reasonRow } from "./skipped.js";
import { status } from "./status.js";
import { count, number, percent } from "./words.js";

const DOWNLOADS = [
  ["csv", "A list as CSV"],
  ["json", "A list as JSON"],
  ["nul", "A NUL-separated list, for xargs -0"],
  ["coco", "A list with boxes, as COCO JSON"],
  ["zip", "The pictures as a ZIP"],
];
const FOLDERS = [
  ["copy", "Copies in a folder"],
  ["link", "Links in a folder"],
  ["crops", "The boxes, cut out, in a folder"],
];
const BOXED = ["coco", "crops"];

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
    search.state.name = (await post(`${search.route}/save`, { name: input.value })).name;
    search.paint();
    toast(`Saved as “${search.state.name}”`);
  }
  const about = h(
    "p.faint",
    "It keeps its examples and marks, and will show you what is new to it. Save again to keep later marks.",
  );
  dialog("Save this search", form([field("Name", input), about], submit, submitButton("Save")));
}

/**
 * Ask for a format, and export from `route`. `choices` are further fields, and `chosen(data)` gives
 * their part of the request. `asShown(request)` calls that with the snapshot on the screen, if any.
 */
function exportDialog(route, { choices, chosen, suggested, keyword, hasBoxes, asShown = (request) => request() }) {
  const offered = status.is_shared ? DOWNLOADS : [...DOWNLOADS, ...FOLDERS];
  const format = select("format", offered.filter(([value]) => hasBoxes || !BOXED.includes(value)));
  const rough = h("p.faint.small", "Except for those that you drew, the boxes are made by a model, and are rough.");
  const folder = field(
    "Folder. Nothing in it is overwritten.",
    h("input", { type: "text", name: "folder", value: suggested }),
  );
  const sidecars = `Add XMP sidecars with ${keyword ?? "the search's name"} as a keyword`;
  const xmp = checkbox(keyword ? sidecars : `${sidecars} (save the search first)`, {
    name: "xmp",
    disabled: !keyword,
  });
  format.onchange = () => {
    folder.hidden = !FOLDERS.some(([value]) => value === format.value);
    rough.hidden = !BOXED.includes(format.value);
    xmp.hidden = folder.hidden && format.value !== "zip";
  };
  format.onchange();

  async function submit(data) {
    const request = { ...chosen(data), format: format.value, xmp: !xmp.hidden && data.has("xmp") };
    const missing = await asShown(async (snapshot) => {
      // A download cannot show a refusal, so it is checked first.
      const checked = await post(`${route}/export`, { ...request, folder: data.get("folder") }, { snapshot });
      if (folder.hidden) download(`${route}/download`, { ...request, snapshot });
      return checked;
    });
    const title = `Exported, except for ${count(missing.length, "file")}`;
    if (missing.length) dialog(title, h("ul.list", missing.map(reasonRow)));
    else if (!folder.hidden) toast(`Exported to ${data.get("folder")}`);
  }

  dialog("Export", form([choices, field("As", format), rough, folder, xmp], submit, submitButton("Export")));
}

export async function showExport(search) {
  const { name } = search.state;
  // Another tab may have marked pictures, and those marks count.
  await search.marks.load();
  const { matches, pictures } = await search.ask("results", { limit: 1 });
  search.results.recount();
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
  const howMany = field(
    "How many",
    h("input", { type: "number", name: "k", value: 100, min: 1, required: true }),
  );
  what.onchange = () => (howMany.hidden = howMany.control.disabled = what.value !== "top");
  what.onchange();
  exportDialog(search.route, {
    choices: [field("What", what), howMany],
    chosen: (data) => (howMany.hidden ? { order: what.value } : { k: Number(data.get("k")) }),
    suggested: `~/${name?.replace(/[\\/:*?"<>|]/g, "_") ?? "cbir export"}`,
    keyword: name && "the search's name",
    hasBoxes: pictures.some((each) => each.box) || Object.keys(search.marks.standing.boxes).length > 0,
    asShown: (request) => search.asShown(request),
  });
}

export function showTagExport({ labels, min_confidence: least }, shownLabel) {
  const counted = labels.map(({ name, pictures }) => [name, `${name} (${number(pictures)})`]);
  const what = select("label", [["", "Every label"], ...counted], shownLabel);
  const unsure = least ? ` Pictures below ${percent(least)} confidence are left unlabelled.` : "";
  exportDialog("/api/tags", {
    choices: [field("What", what), h("p.faint.small", `In a folder, each label gets a sub-folder. A ZIP holds one label.${unsure}`)],
    chosen: () => ({ label: what.value || null }),
    suggested: "~/cbir tags",
    keyword: "the label",
  });
}
