// Take the labels, or the labelled pictures, elsewhere.

import { download, post } from "./api.js";
import { dialog, form, submitButton, toast } from "./dialogs.js";
import { checkbox, field, h, select } from "./dom.js";
import { reasonRow } from "./skipped.js";
import { status } from "./status.js";
import { number, percent } from "./words.js";

const DOWNLOADS = [
  ["csv", "Paths, labels and confidences as CSV"],
  ["json", "Paths, labels and confidences as JSON"],
  ["nul", "The labelled paths, NUL-separated"],
  ["zip", "One label's pictures as a ZIP"],
];
const FOLDERS = [
  ["copy", "Copies, sorted into folders"],
  ["link", "Links, sorted into folders"],
];

export function showTagExport({ labels, min_confidence: least }, shownLabel) {
  const what = select("label", [["", "Every label"], ...labels.map(({ name, pictures }) => [name, `${name} (${number(pictures)})`])], shownLabel);
  const format = select("format", status.is_shared ? DOWNLOADS : [...DOWNLOADS, ...FOLDERS]);
  const folder = field("Folder. It gets a sub-folder for each label, and nothing in it is overwritten.", h("input", { type: "text", name: "folder", value: "~/cbir tags" }));
  const xmp = checkbox("Add XMP sidecars with the label as a keyword", { name: "xmp" });
  const note = least && h("p.faint.small", `Pictures below ${percent(least)} confidence are left unlabelled.`);

  function showWhatApplies() {
    folder.hidden = !FOLDERS.some(([value]) => value === format.value);
    xmp.hidden = folder.hidden && format.value !== "zip";
  }

  async function submit(data) {
    const chosen = { format: format.value, label: what.value || null, xmp: !xmp.hidden && data.has("xmp") };
    // A download cannot show the server's refusal.
    if (chosen.format === "zip" && !chosen.label) throw new Error("A ZIP holds one label. Choose one.");
    if (folder.hidden) return download("/ui/tags/download", chosen);
    const skipped = await post("/ui/tags/export", { ...chosen, folder: data.get("folder") });
    if (skipped.length) dialog("Exported, except for these", h("ul.list", skipped.map(reasonRow)));
    else toast(`Exported to ${data.get("folder")}`);
  }

  showWhatApplies();
  format.onchange = showWhatApplies;
  dialog("Export", form([field("What", what), field("As", format), folder, xmp, note], submit, submitButton("Export")));
}
