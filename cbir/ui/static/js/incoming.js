// Pictures dropped on the page or pasted into it.

import { h } from "./dom.js";

export function takeDropsAndPastes(root, take, signal) {
  const target = h(".dropping", { hidden: true }, "Drop to search by these pictures");
  root.append(target);
  const on = (type, handle) => window.addEventListener(type, handle, { signal, capture: true });
  const receive = (event, { files }) => {
    if (!files.length) return;
    event.preventDefault();
    return take([...files]);
  };
  on("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    target.hidden = false;
  });
  on("dragleave", (event) => (target.hidden ||= !event.relatedTarget));
  on("drop", (event) => {
    target.hidden = true;
    return receive(event, event.dataTransfer);
  });
  on("paste", (event) => receive(event, event.clipboardData));
}
