// Undo and redo for all that was done in this tab: steps of marks, and changes of options.

import { button } from "./dom.js";

export class History {
  // What takes each undone action forward again, latest last.
  #undone = [];
  #queue = Promise.resolve();
  #isRedoing = false;
  // How many changes of options are under way.
  applying = 0;

  /** `apply(options)` sets options. The list of actions outlives a reload. */
  constructor(marks, apply) {
    Object.assign(this, { marks, apply, key: `${marks.address} actions` });
    this.done = JSON.parse(sessionStorage.getItem(this.key) ?? "[]");
    marks.onstep = () => this.#isRedoing || this.note({});
  }

  get canUndo() {
    return this.marks.canUndo || this.done.some((action) => action.before);
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /** An action is {before, after} for options, and empty for marks, which the server remembers. */
  note(action) {
    this.#undone = [];
    this.#keep([...this.done, action]);
  }

  change(before, after) {
    this.note({ before, after });
    return this.#applyInTurn(after);
  }

  /** Gives the step of marks that it took back, if that is what it was. */
  async undo() {
    if (!this.canUndo) return;
    const action = this.done.at(-1) ?? {};
    this.#keep(this.done.slice(0, -1));
    const undoing = action.before ? this.#applyInTurn(action.before) : this.marks.undo();
    this.#undone.push({ action, undoing });
    return undoing;
  }

  async redo() {
    if (!this.canRedo) return;
    const { action, undoing } = this.#undone.pop();
    this.#keep([...this.done, action]);
    if (action.after) return this.#applyInTurn(action.after);
    const step = await undoing;
    this.#isRedoing = true;
    if (Object.keys(step).length) this.marks.record(step);
    this.#isRedoing = false;
    this.marks.changed();
    return step;
  }

  async #applyInTurn(options) {
    const apply = () => this.apply(options).finally(() => (this.applying -= 1));
    this.applying += 1;
    await (this.#queue = this.#queue.then(apply, apply));
  }

  #keep(actions) {
    this.done = actions;
    sessionStorage.setItem(this.key, JSON.stringify(actions));
  }
}

/** Every press counts, so these are never busy. */
export const historyButtons = ({ undo, redo }) =>
  [
    ["Undo", "undo", "quiet", "Undo (Z)", undo],
    ["Redo", "redo", "quiet bare", "Redo (Shift+Z)", redo],
  ].map(([label, icon, kind, title, action]) =>
    button(label, null, { kind, icon, title, disabled: true, "data-repeats": true, onclick: () => action() }),
  );

/** "undo" for Z, and "redo" for Shift+Z and Ctrl+Y. */
export function historyKey({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  if (altKey) return null;
  if (key.toLowerCase() === "z") return shiftKey ? "redo" : "undo";
  return key.toLowerCase() === "y" && (ctrlKey || metaKey) ? "redo" : null;
}
