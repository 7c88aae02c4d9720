// The Saved view: open, rename, delete, export and import searches.

import { go } from "./address.js";
import { download, get, patch, remove, upload } from "./api.js";
import { confirm, dialog, form, submitButton } from "./dialogs.js";
import { button, field, filePicker, fill, h } from "./dom.js";
import { onStatus, startUpdate } from "./status.js";
import { draftCard, savedCard } from "./stored.js";

const small = (label, icon, action) => button(label, action, { kind: "quiet bare", icon });

const nameField = (value, more) =>
  field("Name", h("input", { type: "text", name: "name", value, autofocus: true, ...more }));

function importFile(files) {
  const body = [
    h("p", "Its examples and marks are applied to this collection."),
    nameField("", { placeholder: "The name in the file" }),
  ];
  async function submit(data) {
    const name = data.get("name").trim();
    const { id, dropped } = await upload("/api/saved", "file", files, name ? { name } : {});
    if (!dropped.length) return go({ search: id });
    const lack = h("p", `It needs a model for its ${dropped.join(" and ")}, so it goes without.`);
    dialog("Imported", lack, { onclose: () => go({ search: id }) });
  }
  dialog("Import a search", form(body, submit, submitButton("Import")));
}

export async function show(element, _, signal) {
  const redrawing = (action) => async (data) => {
    await action(data);
    await draw(true);
  };

  function savedActions({ id, name }) {
    const route = `/api/saved/${id}`;
    const rename = redrawing((data) => patch(route, { name: data.get("name") }));
    const warning = `“${name}” is deleted, with its marks and the tag corrections made from it. No picture is touched.`;
    return [
      small("Rename", "rename", () =>
        dialog("Rename", form(nameField(name, { required: true }), rename, submitButton("Rename"))),
      ),
      small("Export as a file", "download", () => download(`${route}/file`)),
      small("Delete", "remove", () =>
        confirm(
          "Delete this search?",
          warning,
          "Delete",
          redrawing(() => remove(route)),
        ),
      ),
    ];
  }

  function discard({ id }) {
    const action = redrawing(() => remove(`/api/searches/${id}`));
    const warning = "Its marks are deleted. Whatever was saved from it stays.";
    return small("Delete", "remove", () =>
      confirm("Delete this search?", warning, "Delete", action),
    );
  }

  async function draw(countNew) {
    const [saved, drafts] = await Promise.all([
      get("/api/saved", { count_new: countNew }),
      get("/api/searches", { limit: 48 }),
    ]);
    const none = "Save a search, and it shows here with what is new to it since you last looked.";
    fill(
      lists,
      saved.length
        ? h(
            ".cards.wide",
            { role: "group", "aria-label": "Saved searches" },
            saved.map((each) => savedCard(each, savedActions(each))),
          )
        : h("p.empty", none),
      drafts.length &&
        h(
          "section.stack",
          h("h2", "Recent, with marks that are not saved"),
          h(
            ".cards.wide",
            drafts.map((each) => draftCard(each, discard(each))),
          ),
        ),
    );
  }

  const lists = h(".stack.loose");
  const actions = [
    button("Look for new pictures", () => startUpdate(), { icon: "refresh" }),
    filePicker("Import a search", importFile, { icon: "upload", accept: ".json" }),
  ];
  fill(element, h(".heading", h("h1", "Saved searches"), h(".row", actions)), lists);
  await draw(false);
  onStatus("contents", () => draw(true), signal);
  await draw(true);
}
