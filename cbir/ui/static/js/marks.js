// Marks show at once, and reach the server in order, in the background.

import { send, url } from "./api.js";
import { deliver } from "./deliver.js";
import { toast } from "./dialogs.js";

const ROLES = ["relevant", "irrelevant"];

// Identical files share the first part of their ids, and so they share a mark.
const contentOf = (id) => id.split("-")[0];

/** Marks that stay in the page. */
export class Marks {
  held = new Map();

  constructor(changed) {
    this.changed = changed;
  }

  of(picture) {
    return this.held.get(contentOf(picture.id))?.role;
  }

  ids(role) {
    return [...this.held.values()]
      .filter((each) => each.role === role)
      .flatMap((each) => [...each.ids]);
  }

  toggle(picture, role) {
    this.set([picture], this.of(picture) === role ? null : role);
  }

  /** One step to undo. A role of null unmarks. A folded tile stands for all its copies. */
  set(pictures, role) {
    const ids = pictures.flatMap((each) => [each, ...(each.copies ?? [])]).map((each) => each.id);
    const marked = ids.flatMap((id) => [...(this.held.get(contentOf(id))?.ids ?? [])]);
    const step = { role: role ?? "cleared", ids: role ? ids : marked };
    if (!step.ids.length) return;
    this.apply(step);
    this.record(step);
    this.changed();
  }

  record() {}

  apply({ role, ids }) {
    for (const id of ids) {
      const key = contentOf(id);
      if (role === "cleared") this.held.delete(key);
      else this.held.set(key, { role, ids: new Set(this.held.get(key)?.ids).add(id) });
    }
  }
}

/**
 * A search's marks. A step stays in the tab's storage until the server has it, so neither a reload
 * nor a restart loses one. The server ignores a step that it has already.
 */
export class SearchMarks extends Marks {
  // Counts changes, so that others can tell whether a ranking is out of date.
  version = 0;
  // Steps taken in this tab, less those undone.
  depth = 0;
  canUndo = false;

  constructor(searchId, changed, signal) {
    super(changed);
    this.route = (name) => url(`/api/searches/${encodeURIComponent(searchId)}/${name}`);
    this.storageKey = `cbir-unsent-${searchId}`;
    this.unsent = JSON.parse(sessionStorage.getItem(this.storageKey) ?? "[]");
    window.addEventListener("pagehide", () => this.sendAllAtOnce(), { signal });
  }

  record(step) {
    this.unsent.push(step);
    this.version += 1;
    this.depth += 1;
    this.canUndo = true;
    this.store();
    this.flush();
  }

  /** Take the server's word, with the steps on top that it has yet to hear of. */
  adopt(standing) {
    this.held.clear();
    for (const role of ROLES) this.apply({ role, ids: standing[role] });
    for (const step of this.unsent) this.apply(step);
    this.canUndo = standing.can_undo || this.unsent.length > 0;
    this.changed();
  }

  flush() {
    if (this.unsent.length) this.sending ??= this.drain();
    return this.sending;
  }

  async drain() {
    while (this.unsent.length) {
      const [step] = this.unsent;
      const post = () => send("POST", this.route("marks"), { [step.role]: step.ids }, { keepalive: step.ids.length < 1000 });
      const standing = await deliver(post, "marks").catch(() => send("GET", this.route("marks")).catch(() => null));
      this.unsent = this.unsent.filter((each) => each !== step);
      this.store();
      if (standing?.missing.length) toast("That picture is no longer in the collection.");
      if (standing) this.adopt(standing);
    }
    this.sending = null;
  }

  async undo() {
    while (this.flush()) await this.sending;
    const undone = send("POST", this.route("undo"));
    // A click meanwhile waits its turn, or it would be the one undone.
    this.sending = undone.catch(() => {}).then(() => this.drain());
    const standing = await undone;
    this.version += 1;
    this.depth -= 1;
    this.adopt(standing);
  }

  /** A closing tab has time for one request. */
  sendAllAtOnce() {
    const last = new Map(this.unsent.flatMap(({ role, ids }) => ids.map((id) => [id, role])));
    if (!last.size) return;
    const changes = {};
    for (const [id, role] of last) (changes[role] ??= []).push(id);
    this.unsent = Object.entries(changes).map(([role, ids]) => ({ role, ids }));
    this.store();
    send("POST", this.route("marks"), changes, { keepalive: true }).catch(() => {});
  }

  store() {
    if (this.unsent.length) sessionStorage.setItem(this.storageKey, JSON.stringify(this.unsent));
    else sessionStorage.removeItem(this.storageKey);
  }
}
