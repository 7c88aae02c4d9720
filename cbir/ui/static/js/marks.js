// Marks and labels show at once, and reach the server in order, in the background.

import { send, url } from "./api.js";
import { toast } from "./dialogs.js";

const RETRY_MILLISECONDS = 1000;
const MOST_FAILURES = 5;
// No answer, or a restarted server that wants its new token.
const AWAY = [0, 401];
// A step holds the box of a picture under its id with this before it.
const BOX = "box ";

/** An answer for each picture, in the page alone. A step is {id: answer}, with null to clear. */
export class Marks {
  held = {};
  // What the server says that the copies of marked pictures have.
  copies = {};

  constructor(changed) {
    this.changed = changed;
  }

  of({ id }) {
    return (id in this.held ? this.held[id] : this.copies[id]) ?? undefined;
  }

  /** The box that the user drew, while the picture is marked. */
  boxOf(picture) {
    return this.of(picture) && this.held[BOX + picture.id];
  }

  /** "This one, here." */
  point({ id }, box) {
    this.record({ [id]: "relevant", [BOX + id]: box });
    this.changed();
  }

  count(answer) {
    return Object.values(this.held).filter((each) => each === answer).length;
  }

  toggle(picture, answer) {
    this.set([picture], this.of(picture) === answer ? null : answer);
  }

  /** One step to undo. `answer` may be a function of the picture. A tile stands for its copies. */
  set(pictures, answer) {
    const step = pictures
      .flatMap((each) => [each, ...(each.copies ?? [])])
      .map((each) => [each, answer instanceof Function ? answer(each) : answer])
      .filter(([each, given]) => given !== (this.of(each) ?? null));
    if (!step.length) return;
    this.record(Object.fromEntries(step.map(([{ id }, given]) => [id, given])));
    this.changed();
  }

  record(step) {
    Object.assign(this.held, step);
  }
}

function stepBetween(from, to) {
  const stateIn = (held, id) => JSON.stringify([held[id] ?? null, held[BOX + id] ?? null]);
  const step = {};
  for (const id of Object.keys({ ...from, ...to })) {
    if (id.startsWith(BOX) || stateIn(from, id) === stateIn(to, id)) continue;
    step[id] = to[id] ?? null;
    if (step[id] && to[BOX + id]) step[BOX + id] = to[BOX + id];
  }
  return step;
}

export const SEARCH_MARKS = {
  name: "marks",
  encode(step) {
    const changes = { boxes: {} };
    for (const [key, value] of Object.entries(step)) {
      if (key.startsWith(BOX)) changes.boxes[key.slice(BOX.length)] = value;
      else (changes[value ?? "cleared"] ??= []).push(key);
    }
    return changes;
  },
  decode: (standing) =>
    Object.fromEntries([
      ...["relevant", "irrelevant"].flatMap((answer) => standing[answer].map((id) => [id, answer])),
      ...Object.entries(standing.boxes).map(([id, box]) => [BOX + id, box]),
    ]),
};

// The correction "none of these". No label can hold this character.
export const NONE = "\0";

export const TAG_CORRECTIONS = {
  name: "corrections",
  encode: (step) => ({
    labels: Object.fromEntries(Object.entries(step).filter(([, label]) => label !== NONE)),
    rejected: Object.keys(step).filter((id) => step[id] === NONE),
  }),
  decode: ({ labels, rejected }) => ({ ...labels, ...Object.fromEntries(rejected.map((id) => [id, NONE])) }),
};

/**
 * Marks that the server keeps below `route`. A step stays in the tab's storage until the server has
 * it, so neither a reload nor a restart loses one. The server ignores a step that it has already.
 */
export class StoredMarks extends Marks {
  // Counts changes, so that others can tell whether a ranking is out of date.
  version = 0;
  // Steps taken in this tab, less those undone.
  depth = 0;
  canUndo = false;

  constructor(route, kind, changed, signal) {
    super(changed);
    Object.assign(this, { kind, address: url(`${route}/${kind.name}`), undoing: url(`${route}/undo`) });
    this.unsent = JSON.parse(sessionStorage.getItem(this.address) ?? "[]");
    window.addEventListener("pagehide", () => this.sendAllAtOnce(), { signal });
  }

  record(step) {
    super.record(step);
    this.version += 1;
    this.depth += 1;
    this.canUndo = true;
    this.onstep?.();
    this.wait([...this.unsent, step]);
    this.flush();
  }

  /** Take the server's word, unless something changes while it is being asked. */
  async load() {
    await this.flush();
    const version = this.version;
    const standing = await send("GET", this.address);
    if (version === this.version) this.adopt(standing);
  }

  adopt(standing) {
    this.standing = standing;
    this.held = Object.assign(this.kind.decode(standing), ...this.unsent);
    this.copies = standing.copies ?? {};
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
      const standing = await this.deliver(step);
      this.wait(this.unsent.filter((each) => each !== step));
      if (standing?.missing.length) toast("That picture is no longer in the collection.");
      if (standing) this.adopt(standing);
    }
    this.sending = null;
  }

  /** Repeat the request while the server is away. A refusal is shown. */
  async deliver(step) {
    for (let failures = 0; ; ) {
      try {
        return await this.post(step);
      } catch (error) {
        const willRetry =
          AWAY.includes(error.status) || (error.status >= 500 && ++failures < MOST_FAILURES);
        const waiting = willRetry ? ` Your latest ${this.kind.name} wait in this tab.` : "";
        toast(error.message + waiting, "alert");
        if (!willRetry) return send("GET", this.address).catch(() => null);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
  }

  /** Gives the step that would do it again. */
  async undo() {
    // A step that waits behind the one being sent need never leave the tab.
    const isWaiting = this.unsent.length > 1;
    if (isWaiting) this.wait(this.unsent.slice(0, -1));
    const standing = isWaiting ? this.standing : await this.undoStored();
    this.version += 1;
    this.depth -= 1;
    const before = this.held;
    this.adopt(standing);
    return stepBetween(this.held, before);
  }

  async undoStored() {
    while (this.flush()) await this.sending;
    const undone = send("POST", this.undoing);
    // A click meanwhile waits its turn, or it would be the one undone.
    this.sending = undone.catch(() => {}).then(() => this.drain());
    return undone;
  }

  /** A closing tab has time for one request. */
  sendAllAtOnce() {
    if (!this.unsent.length) return;
    this.wait([Object.assign({}, ...this.unsent)]);
    this.post(this.unsent[0]).catch(() => {});
  }

  post(step) {
    const keepalive = Object.keys(step).length < 1000;
    return send("POST", this.address, this.kind.encode(step), { keepalive });
  }

  wait(steps) {
    this.unsent = steps;
    if (steps.length) sessionStorage.setItem(this.address, JSON.stringify(steps));
    else sessionStorage.removeItem(this.address);
  }
}
