// Choose another folder of this machine, and start to index it.

import { get, post } from "./api.js";
import { dialog, form, submitButton } from "./dialogs.js";
import { button, field, fill, h } from "./dom.js";
import { status } from "./status.js";

const lastPart = (path) => path.split(/[\\/]/).filter(Boolean).pop() ?? path;

export async function openFolder() {
  const input = h("input", {
    type: "text",
    name: "folder",
    required: true,
    autofocus: true,
    spellcheck: "false",
  });
  const inside = h(".folders");

  async function browse(folder) {
    const listing = await get("/api/folders", { folder });
    input.value = listing.folder;
    input.focus();
    fill(
      inside,
      listing.parent !== listing.folder &&
        button("Up", () => browse(listing.parent), { kind: "quiet", icon: "back" }),
      listing.folders.map((each) =>
        button(lastPart(each), () => browse(each), { kind: "quiet", icon: "folder" }),
      ),
    );
  }

  async function open(folder) {
    const opened = await post("/api/collections", { folder });
    location.assign(`/?${new URLSearchParams({ collection: opened.id })}`);
  }

  const [known] = await Promise.all([get("/api/folders/indexed"), browse("~")]);
  const others = known.filter((each) => each !== status.folder);
  const body = [
    field("Folder", input),
    inside,
    h("p.faint.small", "Its sub-folders are included. Nothing in it is changed."),
  ];
  dialog("Open a folder", [
    form(body, (data) => open(data.get("folder")), submitButton("Open and index")),
    others.length && [
      h("h3", "Indexed before"),
      h(
        "ul.list",
        others.map((each) =>
          h(
            "li",
            h("span.grow", each),
            button("Open", () => open(each)),
          ),
        ),
      ),
    ],
  ]);
  input.select();
}
