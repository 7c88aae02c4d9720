// Put a screen's script into Streamlit's component, below the collection's notices.

import { Refusal, useCollection } from "./api.js";
import { showDialogsIn, toast } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { repairFrame } from "./frame.js";
import { guardInput } from "./leaving.js";
import { notices } from "./notices.js";
import { fixButton, follow } from "./status.js";

const mounted = new WeakMap();

window.addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  toast(event.reason.message, "alert", fixButton(event.reason));
});

/** Streamlit calls this again when the data or the theme changes, and the result when the view closes. */
export function mount({ parentElement, data: shown }) {
  const signature = JSON.stringify(shown);
  const last = mounted.get(parentElement);
  if (last?.signature === signature) return last.close;
  last?.close();
  const closing = new AbortController();
  const root = parentElement.appendChild(h(".cbir.stack"));
  const close = () => {
    closing.abort();
    root.remove();
    mounted.delete(parentElement);
  };
  mounted.set(parentElement, { signature, close });
  start(root, shown, closing.signal);
  return close;
}

async function start(root, { script, data, collection }, signal) {
  useCollection(collection);
  showDialogsIn(root);
  guardInput(root, signal);
  repairFrame(signal);
  const [{ show }] = await Promise.all([import(`./${script}.js`), follow(signal)]);
  // The user may have gone on to another view meanwhile.
  if (signal.aborted) return;
  const element = h(".screen.stack");
  fill(root, notices(signal), element);
  await show(element, data, signal);
}
