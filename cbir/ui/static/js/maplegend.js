// Sort a map's points into groups, each with a colour and a shape or size of its own.

import { svg } from "./dom.js";
import { percent } from "./words.js";

// Outlines about the origin, of radius near 1.
const SHAPES = {
  circle: "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
  square: "M-.9-.9h1.8v1.8h-1.8z",
  up: "M0-1.2L1.2 1h-2.4z",
  diamond: "M0-1.3L1.3 0 0 1.3-1.3 0z",
  plus: "M-.4-1.2h.8v.8h.8v.8h-.8v.8h-.8v-.8h-.8v-.8h.8z",
  down: "M0 1.2L1.2-1h-2.4z",
  star: "M0-1.4L.4-.5 1.35-.4.63.25.83 1.2 0 .7-.83 1.2-.63.25-1.35-.4-.4-.5z",
  cross: "M-.6-1.1L0-.5.6-1.1 1.1-.6.5 0 1.1.6.6 1.1 0 .5-.6 1.1-1.1.6-.5 0-1.1-.6z",
  bar: "M-1.3-.55h2.6v1.1h-2.6z",
  post: "M-.55-1.3h1.1v2.6h-1.1z",
};
// Each shows on a light and on a dark ground. Eleven colours and ten shapes make 110 pairs.
const COLOURS = ["#3d7fe8", "#e8890c", "#1aa37a", "#d9549b", "#8f6be0", "#b5a300", "#dc4b3e", "#25b0cf", "#a8703f", "#6fae2e", "#6c86a3"];
const GREY = "#8b8d92";
// The share of the results that a band reaches down to, its name, its colour and its radius.
const BANDS = [
  [0.02, "Best 2% by score", "#f2560d", 7],
  [0.1, "Next 8%", "#eb9b1c", 5.5],
  [0.25, "Next 15%", "#45a89a", 4.2],
  [0.5, "Next 25%", "#5585cc", 3.2],
  [1, "Lower half", "#7d84a0", 2.2],
];

const group = (name, colour, shape, radius, points) => ({ name, colour, radius, points, outline: SHAPES[shape] });

/** Each of these returns the groups that have points. */
export const plain = (points) => [group("", GREY, "circle", 3, points)];

export function byTag(points) {
  const labelled = Map.groupBy(points, (each) => each.group);
  const names = [...labelled.keys()].filter((name) => name != null).sort();
  const shapes = Object.keys(SHAPES);
  for (const each of points) each.note = `${each.group ?? "Unlabelled"} · ${percent(each.score)}`;
  return [
    ...names.map((name, index) => group(name, COLOURS[index % COLOURS.length], shapes[index % shapes.length], 4.5, labelled.get(name))),
    group("Unlabelled", GREY, "circle", 2.2, labelled.get(null) ?? []),
  ].filter((each) => each.points.length);
}

export function byScore(points) {
  const part = (name) => points.filter((each) => each.group === name);
  const ranked = part("result").sort((a, b) => b.score - a.score);
  ranked.forEach((each, place) => (each.note = `No. ${place + 1} on the map · score ${each.score.toFixed(2)}`));
  const bands = BANDS.map(([share, name, colour, radius], index) => {
    const band = ranked.slice(Math.ceil((BANDS[index - 1]?.[0] ?? 0) * ranked.length), Math.ceil(share * ranked.length));
    return group(name, colour, "circle", radius, band);
  });
  return [
    group("Examples and marked right", "#1fa055", "star", 7, part("right")),
    ...bands,
    group("Marked wrong", "#dc4b3e", "cross", 4, part("wrong")),
    group("Not ranked", GREY, "bar", 2.2, part(null)),
  ].filter((each) => each.points.length);
}

export function symbol({ outline, colour, radius }) {
  const reach = 8 / radius;
  return svg({ class: "symbol", viewBox: `${-reach} ${-reach} ${2 * reach} ${2 * reach}`, fill: colour }, outline);
}
