// Choose what the Tag view learns from.

import { get, post } from "./api.js";
import { form, submitButton } from "./dialogs.js";
import { checkbox, field, h, select } from "./dom.js";
import { plainChoices } from "./names.js";
import { status } from "./status.js";

/** A form that starts from `source`, the last choice if any, and calls `learned` on success. */
export async function sourceForm(source, classifiers, learned) {
  const [saved, subfolders] = await Promise.all([get("/api/saved", { count_new: false }), get("/api/subfolders")]);
  const last = source?.searches ? "searches" : source?.folder && source.folder !== "." ? "folder" : "own";
  const option = (value, title, about, disabled) =>
    h(
      "label.source",
      h("input", { type: "radio", name: "kind", value, checked: value === last, disabled }),
      h("span.stack.tight", h("strong", title), h("span.faint.small", about)),
    );
  const where = status.is_shared ? "A folder inside the collection" : "A folder inside the collection, or a full path";
  const typed = h("input", { type: "text", name: "folder", list: "subfolders", value: last === "folder" && source.folder, spellcheck: "false", required: true });
  const folder = h(".detail", field(where, typed), h("datalist", { id: "subfolders" }, subfolders.map((value) => h("option", { value }))));
  const tick = ({ id, name }) => checkbox(name, { name: "searches", value: id, checked: source?.searches?.includes(id) ?? true });
  const searches = h(".detail.row", { role: "group", "aria-label": "Saved searches" }, saved.map(tick));
  const some = subfolders.slice(0, 5).join(", ") + (subfolders.length > 5 ? "…" : "");
  const body = [
    h(
      ".stack.sources",
      { role: "radiogroup", "aria-label": "Learn from" },
      option("own", "This collection's folders", some ? `Each is a label: ${some}` : "It has no sub-folders yet."),
      option("folder", "Another folder of examples", "It has a sub-folder for each label, with a few pictures in each."),
      folder,
      option("searches", "Saved searches", saved.length < 2 ? "Save at least two searches first." : "Each is a label, taught by its examples and right marks.", saved.length < 2),
      searches,
    ),
    checkbox("Every picture is one of these: leave none unlabelled", { name: "label_all", checked: source?.label_all }),
    h(
      "details",
      { open: Boolean(source?.classifier) },
      h("summary", "Advanced"),
      field("Classifier", select("classifier", [["", "Automatic: an LS-SVM chosen by size"], ...plainChoices("classifier", classifiers)], source?.classifier)),
    ),
    h("p.faint.learning", { role: "status" }, "Learning from the examples…"),
  ];

  async function submit(data) {
    await post("/api/tags/source", {
      folder: data.get("folder") ?? "",
      searches: data.get("kind") === "searches" ? data.getAll("searches") : null,
      classifier: data.get("classifier") || null,
      label_all: data.has("label_all"),
    });
    await learned();
  }

  function showWhatApplies() {
    const kind = element.elements.kind.value;
    typed.disabled = folder.hidden = kind !== "folder";
    searches.hidden = kind !== "searches";
  }

  const element = form(body, submit, submitButton("Learn"));
  element.onchange = showWhatApplies;
  showWhatApplies();
  return element;
}
