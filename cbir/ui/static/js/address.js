// The address bar names the open search, so reloading, Back and bookmarks all work.

import { collection, post, upload } from "./api.js";

const changes = new EventTarget();
let searchScreens = 0;

/** The file of each search that this tab started from one upload, to cut a sharp part from. */
export const uploaded = new Map();

export const parameter = (name) => new URLSearchParams(location.search).get(name);

/** For the screen that shows searches: `go` then stays in the document. */
export function onAddressChange(listener, signal) {
  searchScreens += 1;
  signal.addEventListener("abort", () => (searchScreens -= 1));
  changes.addEventListener("change", listener, { signal });
  window.addEventListener("popstate", listener, { signal });
}

export function go(query = {}, { replace = false } = {}) {
  // A search's address must work whichever folder `cbir ui` is started on next.
  const named = query.search ? collection : parameter("collection");
  const given = Object.entries({ collection: named, ...query }).filter(([, value]) => value);
  const address = given.length ? `/?${new URLSearchParams(given)}` : "/";
  if (!searchScreens) return location.assign(address);
  history[replace ? "replaceState" : "pushState"](null, "", address);
  changes.dispatchEvent(new Event("change"));
}

export async function startSearch(body, options) {
  go({ search: (await post("/api/searches", body)).id }, options);
}

export const searchFrom = (picture) => startSearch({ pictures: [picture.id] });

export async function searchFromFiles(files, options = {}) {
  const { id } = await upload("/api/searches/upload", "images", files, {
    options: JSON.stringify(options),
  });
  if (files.length === 1 && !options.crop) uploaded.set(id, files[0]);
  go({ search: id });
}
