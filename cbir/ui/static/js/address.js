// The address bar names the open search, so reloading, Back and bookmarks all work.

import { collection, post, upload } from "./api.js";
import { leave } from "./leaving.js";

// How long a document may stay on the screen after it was told to go.
const UNLOAD_MILLISECONDS = 1000;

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
  if (!searchScreens) {
    leave(() => new Promise((resolve) => setTimeout(resolve, UNLOAD_MILLISECONDS)));
    return location.assign(address);
  }
  history[replace ? "replaceState" : "pushState"](null, "", address);
  changes.dispatchEvent(new Event("change"));
}

/** Show the search that `start()` gives. */
export const openSearch = (start, options) => leave(async () => go({ search: (await start()).id }, options));

export const startSearch = (body, options) => openSearch(() => post("/api/searches", body), options);

export const searchFrom = (picture) => startSearch({ pictures: [picture.id] });

export const searchFromFiles = (files, options = {}) =>
  openSearch(async () => {
    const started = await upload("/api/searches/upload", "images", files, {
      options: JSON.stringify(options),
    });
    if (files.length === 1 && !options.crop) uploaded.set(started.id, files[0]);
    return started;
  });
