// Corrections show at once, and wait in the tab's storage until the server has them.

import { collection, send, url } from "./api.js";
import { deliver } from "./deliver.js";

export class Corrections {
  storageKey = `cbir-unsent-labels-${collection}`;
  route = url("/ui/tags/corrections");
  // For each picture's id its label, or null to take a correction back.
  unsent = JSON.parse(sessionStorage.getItem(this.storageKey) ?? "{}");

  /** `settled(wasRefused)` is called whenever the server has caught up. */
  constructor(settled, signal) {
    this.settled = settled;
    window.addEventListener("pagehide", () => this.sending && this.post(this.unsent).catch(() => {}), { signal });
  }

  set(id, label) {
    this.unsent[id] = label;
    this.store();
    this.flush();
  }

  flush() {
    if (Object.keys(this.unsent).length) this.sending ??= this.drain();
    return this.sending;
  }

  async drain() {
    let wasRefused = false;
    while (Object.keys(this.unsent).length) {
      const labels = { ...this.unsent };
      await deliver(() => this.post(labels), "labels").catch(() => (wasRefused = true));
      // A picture that was answered again meanwhile goes with the next request.
      for (const [id, label] of Object.entries(labels)) if (this.unsent[id] === label) delete this.unsent[id];
      this.store();
    }
    this.sending = null;
    this.settled(wasRefused);
  }

  post(labels) {
    return send("POST", this.route, { labels }, { keepalive: true });
  }

  store() {
    sessionStorage.setItem(this.storageKey, JSON.stringify(this.unsent));
  }
}
