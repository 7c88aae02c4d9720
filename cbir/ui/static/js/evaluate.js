// The head of the Evaluate view. Streamlit's widgets follow it.

import { fill, h } from "./dom.js";

export function show(element) {
  const about =
    "A simulated user searches for each query's class and marks pictures. Classes are the sub-folders, unless you give a file of labels.";
  fill(element, h(".heading", h("h1", "Evaluate")), h("p.faint", about));
}
