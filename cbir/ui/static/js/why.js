// "Why this match?": the regions that ranked a picture, each beside the one that it matched.

import { button, fill, h, svg } from "./dom.js";
import { percent } from "./words.js";

const PAIRS = 6;

/** Darken all of a picture but one region. `regions` is a square grid of region numbers. */
function shade(regions, region) {
  const cells = regions.flatMap((row, y) =>
    row.map((each, x) => (each === region ? "" : `M${x} ${y}h1v1h-1z`)),
  );
  return svg(
    { viewBox: `0 0 ${regions.length} ${regions.length}`, preserveAspectRatio: "none" },
    cells.join(""),
  );
}

function side(source, caption) {
  const image = h("img", { src: source, alt: caption });
  const overlaid = h(".overlaid", image);
  const element = h("figure", overlaid, h("figcaption.faint", caption));
  image.onload = () =>
    element.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
  return Object.assign(element, {
    light: (regions, region) => fill(overlaid, image, shade(regions, region)),
  });
}

export async function explanation(ask, picture) {
  const found = await ask(`explain/${picture.id}`);
  const [example, match] = [
    side(found.example.thumbnail, "What you showed it"),
    side(picture.thumbnail, "This picture"),
  ];
  // Of the largest pairs, the most alike come first.
  const flows = found.flows.slice(0, PAIRS).sort((a, b) => a.cost - b.cost);

  function light(place) {
    example.light(found.example_regions, flows[place].query_region);
    match.light(found.picture_regions, flows[place].hit_region);
    pairs.forEach((each, other) => (each.ariaPressed = `${other === place}`));
  }

  const pairs = flows.map((flow, place) =>
    button(`Pair ${place + 1} · ${percent(flow.mass)}`, () => light(place), {
      onpointerenter: () => light(place),
    }),
  );
  light(0);
  const by = found.kind === "subject" ? "what they show" : "colour and texture";
  const about = `Regions paired by ${by}, the most alike first, with the share that each pair has in the match.`;
  return h(
    ".why.stack",
    h(".pair", example, match),
    h(".row.centre", pairs),
    h("p.faint.small", about),
  );
}
