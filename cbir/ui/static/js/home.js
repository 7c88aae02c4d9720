// The Search view: the start screen, or the search that the address names.

import { go, onAddressChange, parameter, searchFromFiles, startSearch } from "./address.js";
import { Refusal } from "./api.js";
import { closeDialogs, toast } from "./dialogs.js";
import { busy } from "./dom.js";
import { takeDropsAndPastes } from "./incoming.js";
import { leave } from "./leaving.js";
import { showSearch } from "./search.js";
import { showStart } from "./start.js";

export function show(element, choices, signal) {
  let shown;
  let leaving = new AbortController();

  async function route() {
    const [search, picture] = [parameter("search"), parameter("picture")];
    const wanted = JSON.stringify([search, picture]);
    if (wanted === shown || location.pathname !== "/") return;
    shown = wanted;
    leaving.abort();
    leaving = new AbortController();
    closeDialogs();
    const until = AbortSignal.any([signal, leaving.signal]);
    if (picture) return startSearch({ pictures: [picture] }, { replace: true }).catch(backToStart);
    const load = () => (search ? showSearch(element, search, choices, until) : showStart(element, until));
    await leave(() => busy(element, load));
  }

  function backToStart(error) {
    if (!(error instanceof Refusal)) throw error;
    toast(error.message, "alert");
    go({}, { replace: true });
  }

  takeDropsAndPastes(
    element.parentElement,
    (files) => busy(element, () => searchFromFiles(files)),
    signal,
  );
  onAddressChange(route, signal);
  return route();
}
