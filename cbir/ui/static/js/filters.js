// Narrow a search by folder, date, size, orientation and file type.

import { get } from "./api.js";
import { dialog, form, submitButton } from "./dialogs.js";
import { button, checkbox, field, h, select } from "./dom.js";

export const filterCount = (where) =>
  Object.values(where).filter((value) => value != null && value.length !== 0).length;

export async function showFilters(search) {
  const { where } = search.state.options;
  const folders = await get("/api/subfolders");
  const text = (name, label, more) =>
    field(label, h("input", { type: "text", name, value: where[name], ...more }));
  const date = { placeholder: "2019, 2019-07 or 2019-07-31" };
  const size = { type: "number", min: 0, step: "any" };
  const types = search.choices.types.map((type) =>
    checkbox(type.toUpperCase(), {
      name: "types",
      value: type,
      checked: where.types.includes(type),
    }),
  );
  const body = [
    h(
      ".fields",
      [where.folder].flat().map((value, place) =>
        text("folder", place ? "Or sub-folder" : "Sub-folder", { value, list: "subfolders", placeholder: "All", autocomplete: "off" }),
      ),
      field(
        "Orientation",
        select("orientation", [["", "any"], ...search.choices.orientation], where.orientation),
      ),
      text("after", "Taken from", date),
      text("before", "Taken until", date),
      text("min_megapixels", "Megapixels, at least", size),
      text("max_megapixels", "Megapixels, at most", size),
    ),
    h(
      "datalist",
      { id: "subfolders" },
      folders.map((value) => h("option", { value })),
    ),
    h(".field", h("span", "File types. With none ticked: all."), h("div", types)),
  ];
  function submit(data) {
    const given = Object.fromEntries([...data].map(([name, value]) => [name, value || null]));
    return search.adjust({ where: { ...given, folder: data.getAll("folder"), types: data.getAll("types") } });
  }
  async function clear() {
    await search.adjust({ where: null });
    filters.close();
  }
  const filters = dialog(
    "Filter",
    form(body, submit, button("Clear", clear), submitButton("Apply")),
  );
}
