// Two repairs to what Streamlit draws around the screens.

import { collection } from "./api.js";

/** Its links to the views leave the collection out, so a new tab would show the first one. */
function keepCollectionInLinks() {
  for (const link of document.querySelectorAll("a[data-testid$=NavLink]")) {
    const address = new URL(link.href);
    address.search = new URLSearchParams({ collection });
    if (address.href !== link.href) link.href = address;
  }
}

/** It blames the internet for a stopped server, and blocks the page. `notices.js` says what is so. */
function closeConnectionError() {
  const dialog = document.querySelector("[data-testid=stDialog]");
  if (dialog?.querySelector("h2")?.textContent === "Connection error")
    dialog.querySelector("[aria-label=Close]")?.click();
}

export function repairFrame(signal) {
  const observer = new MutationObserver(() => (keepCollectionInLinks(), closeConnectionError()));
  observer.observe(document.body, { childList: true, subtree: true, attributeFilter: ["href"] });
  signal.addEventListener("abort", () => observer.disconnect());
  keepCollectionInLinks();
}
